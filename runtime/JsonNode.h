// Typed access to a manifest's JSON, with errors that say where.

#ifndef MLAC_RUNTIME_JSONNODE_H
#define MLAC_RUNTIME_JSONNODE_H

#include "runtime/Error.h"

#include <nlohmann/json.hpp>

namespace mlac::runtime {

class JsonNode {
public:
  JsonNode(const nlohmann::json &json, std::string path)
      : json(&json), path(std::move(path)) {}

  template <typename... Parts>
  [[noreturn]] void reject(const Parts &...parts) const {
    fail(MLAC_ERROR_BUNDLE, path, " ", parts...);
  }

  bool isNull() const { return json->is_null(); }
  bool isList() const { return json->is_array(); }
  bool has(const char *key) const { return json->contains(key); }

  JsonNode operator[](const char *key) const {
    if (!has(key))
      reject("has no '", key, "'");
    return {json->at(key), path + "." + key};
  }

  std::vector<JsonNode> asList() const {
    expect(isList(), "a list");
    std::vector<JsonNode> items;
    for (const nlohmann::json &item : *json)
      items.emplace_back(item, path + "[" + std::to_string(items.size()) + "]");
    return items;
  }

  std::string asString() const {
    expect(json->is_string(), "a string");
    auto text = json->get<std::string>();
    if (text.find('\0') != std::string::npos)
      reject("holds a null character");
    return text;
  }

  bool asBool() const {
    expect(json->is_boolean(), "true or false");
    return json->get<bool>();
  }

  /// An optional field, which is false if it is absent.
  bool hasFlag(const char *key) const {
    return has(key) && (*this)[key].asBool();
  }

  int64_t asInteger(int64_t min = INT64_MIN, int64_t max = INT64_MAX) const {
    expect(json->is_number_integer(), "an integer");
    auto value = json->get<int64_t>();
    bool wrapped = json->is_number_unsigned() && value < 0;
    if (wrapped || value < min || value > max)
      reject("must be from ", min, " to ", max, ", found ", json->dump());
    return value;
  }

  /// A position in a list of `count` things.
  size_t asIndex(size_t count, const char *thing) const {
    auto index = static_cast<size_t>(asInteger(0));
    if (index >= count)
      reject("names ", thing, " ", index, ", but there are ", count);
    return index;
  }

  /// The entry of `table` that this string names.
  template <typename Table, typename GetName = std::identity>
  const auto &asOneOf(const Table &table, GetName getName = {}) const {
    std::string text = asString();
    std::string names;
    for (const auto &entry : table) {
      if (text == std::invoke(getName, entry))
        return entry;
      appendItem(names, std::invoke(getName, entry));
    }
    reject("must be one of ", names, "; found '", text, "'");
  }

private:
  void expect(bool holds, const char *expected) const {
    if (!holds)
      reject("must be ", expected, ", found ", json->type_name());
  }

  const nlohmann::json *json;
  std::string path;
};

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_JSONNODE_H
