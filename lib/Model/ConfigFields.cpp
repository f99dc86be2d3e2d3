#include "lib/Model/ConfigFields.h"

#include "dialect/MLA/Shapes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace mlac::model {

bool isAbsent(const json::Value &value) {
  const json::Array *list = value.getAsArray();
  const json::Object *section = value.getAsObject();
  return value.getAsNull() || (list && list->empty()) ||
         (section && section->empty());
}

static std::string print(const json::Value &value) {
  constexpr size_t kMaxLength = 60;
  std::string text = formatv("{0}", value);
  return text.size() > kMaxLength ? text.substr(0, kMaxLength) + "..." : text;
}

const json::Value *Fields::find(StringRef key) const {
  const json::Value *value = object.get(key);
  return value && !isAbsent(*value) ? value : nullptr;
}

const json::Value *Fields::read(StringRef key) const {
  const json::Value *value = find(key);
  if (value)
    state.understood.insert(value);
  return value;
}

std::string Fields::getName(const Twine &key) const {
  return ("'" + path + key + "'").str();
}

std::optional<Fields> Fields::getSection(StringRef key) const {
  const json::Value *value = find(key);
  if (value && value->getAsObject())
    return Fields(*value->getAsObject(), path + key.str() + ".", state);
  if (value)
    refuseValue(key, "an object", read(key));
  return std::nullopt;
}

int64_t Fields::getCount(StringRef key, int64_t least, int64_t most) const {
  std::optional<int64_t> count = object.getInteger(key);
  const json::Value *value = read(key);
  if (count && *count >= least && *count <= most)
    return *count;
  refuseValue(key, formatv("a whole number from {0} to {1}", least, most),
              value);
  return 1;
}

double Fields::getNumberOr(StringRef key, double absent) const {
  if (const json::Value *value = read(key); value && !value->getAsNumber())
    refuseValue(key, "a number", value);
  return object.getNumber(key).value_or(absent);
}

StringRef Fields::getText(StringRef key) const {
  if (const json::Value *value = read(key); value && !value->getAsString())
    refuseValue(key, "text", value);
  return object.getString(key).value_or("");
}

int64_t Fields::getWidth(StringRef key, int64_t more) const {
  int64_t width = getCount(key) + more;
  if (state.errors.empty() && !mla::isValidWidth(width))
    refuse(key, formatv("gives rows of {0}, but they must be a multiple of {1} "
                        "wide, up to {2}",
                        width, mla::kWidthStep, mla::kMaxWidth));
  return width;
}

std::optional<Fields> Fields::getNumberedSection(size_t number) const {
  for (StringRef key : make_first_range(object))
    if (size_t own = 0; to_integer(key, own, 10) && own == number)
      return getSection(key);
  return std::nullopt;
}

void Fields::allow(ArrayRef<StringRef> keys) const {
  for (StringRef key : keys)
    read(key);
}

void Fields::allowCopiesOf(const Fields &other, bool onlyIfRead) const {
  for (const auto &[key, value] : object)
    if (const json::Value *original = other.find(key);
        original && *original == value &&
        (!onlyIfRead || state.understood.contains(original)))
      read(key);
}

bool Fields::expectValue(const Twine &key, const json::Value &found,
                         ArrayRef<json::Value> values) const {
  if (is_contained(values, found))
    return true;
  refuseValue(key, join(map_to_vector(values, print), " or "), &found);
  return false;
}

void Fields::expect(StringRef key, ArrayRef<json::Value> values) const {
  if (const json::Value *value = read(key))
    expectValue(key, *value, values);
}

void Fields::expectEach(StringRef key, ArrayRef<json::Value> values) const {
  const json::Value *value = read(key);
  if (!value)
    return;
  if (!value->getAsArray())
    return refuseValue(key, "a list", value);
  for (auto [index, entry] : enumerate(*value->getAsArray()))
    if (!expectValue(key + "[" + Twine(index) + "]", entry, values))
      return;
}

void Fields::refuse(const Twine &key, const Twine &reason) const {
  std::string error = (getName(key) + " " + reason).str();
  if (!is_contained(state.errors, error))
    state.errors.push_back(error);
}

void Fields::refuseValue(const Twine &key, const Twine &expected,
                         const json::Value *found) const {
  if (found)
    refuse(key, "must be " + expected + ", found " + print(*found));
  else
    refuse(key, "is missing");
}

} // namespace mlac::model
