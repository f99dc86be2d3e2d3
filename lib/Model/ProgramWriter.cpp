#include "lib/Model/ProgramWriter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace mlac::model {

constexpr StringLiteral kContinuation = "\n      ";

std::string makeTensor(int64_t dynamicAxes, const Twine &tail) {
  std::string type = "tensor<";
  for (int64_t axis = 0; axis < dynamicAxes; ++axis)
    type += "?x";
  return type + tail.str() + ">";
}

const std::string *ProgramWriter::find(const Twine &key) {
  asked.insert(key.str());
  auto found = name.options.find(key.str());
  return found == name.options.end() ? nullptr : &found->second;
}

void ProgramWriter::reject(const Twine &reason) {
  if (fault.empty())
    fault = reason.str();
}

bool ProgramWriter::has(const Twine &flag) {
  const std::string *value = find(flag);
  if (value && !value->empty())
    reject("gives '" + flag + "' a value, but it takes none");
  return value != nullptr;
}

int64_t ProgramWriter::getNumber(const Twine &key,
                                 std::optional<int64_t> absent) {
  const std::string *value = find(key);
  int32_t number = 0;
  if (!value && absent)
    return *absent;
  if (!value || !to_integer(*value, number, 10))
    reject("needs '" + key + "=' and a number");
  return number;
}

std::string ProgramWriter::getElement(const Twine &key, StringRef absent) {
  const std::string *value = find(key);
  StringRef element = value ? findElement(*value) : absent;
  if (element.empty())
    reject("needs '" + key + "=' and a type, such as bf16 or e4m3");
  return element.str();
}

NamedFormat ProgramWriter::getFormat(const Twine &key, int64_t width) {
  const std::string *value = find(key);
  std::optional<NamedFormat> format =
      NamedFormat::find(value ? *value : "", width);
  if (!format)
    reject("needs '" + key + "=' and a format whose rows can be " +
           Twine(width) + " wide");
  return format.value_or(NamedFormat());
}

std::string ProgramWriter::argument(const Twine &argumentName,
                                    const Twine &type) {
  std::string value = "%" + argumentName.str();
  if (types.try_emplace(value, type.str()).second)
    arguments.push_back(value + ": " + type.str());
  return value;
}

std::string ProgramWriter::clause(StringRef keyword, const Twine &argumentName,
                                  const Twine &type) {
  return formatv("{0}({1} : {2})", keyword, argument(argumentName, type), type);
}

std::string ProgramWriter::optionalClause(StringRef keyword,
                                          const Twine &argumentName,
                                          const Twine &type, StringRef scalar) {
  if (const std::string *value = find(argumentName);
      value && *value == "number" && !scalar.empty())
    return clause(keyword, argumentName, scalar);
  return has(argumentName) ? clause(keyword, argumentName, type) : "";
}

std::string ProgramWriter::flag(StringRef keyword, StringRef prefix) {
  return has(prefix + keyword) ? keyword.str() : "";
}

std::string ProgramWriter::count(StringRef keyword, StringRef prefix) {
  if (!find(prefix + keyword))
    return "";
  return formatv("{0}({1})", keyword, getNumber(prefix + keyword));
}

std::string ProgramWriter::choice(StringRef keyword,
                                  ArrayRef<StringRef> words) {
  const std::string *word = find(keyword);
  if (!word)
    return "";
  if (!is_contained(words, *word))
    reject("needs '" + keyword + "=' and one of " + join(words, ", "));
  return (keyword + "(" + *word + ")").str();
}

std::string ProgramWriter::formatClause(StringRef keyword,
                                        const NamedFormat &format) {
  if (format.attribute.empty())
    return "";
  return formatv("{0}({1})", keyword,
                 join(to_vector(split(format.attribute, '\n')), kContinuation));
}

std::string ProgramWriter::listTypes(ArrayRef<std::string> values) const {
  return join(
      map_range(values, [&](StringRef value) { return types.lookup(value); }),
      ", ");
}

void ProgramWriter::addOp(ArrayRef<Result> results, StringRef op,
                          ArrayRef<std::string> parts,
                          ArrayRef<std::string> typed) {
  SmallVector<std::string> values;
  for (const Result &result : results)
    types[values.emplace_back(result.name)] = result.type;
  auto lines =
      filter_to_vector(parts, [](StringRef part) { return !part.empty(); });
  StringRef arrow = typed.empty() || values.empty() ? "" : " -> ";
  lines.push_back(
      formatv(": {0}{1}{2}", listTypes(typed), arrow, listTypes(values)));
  body += formatv("  {0}{1}mla.{2} {3}\n", join(values, ", "),
                  values.empty() ? "" : " = ", op, join(lines, kContinuation));
}

Expected<std::string> ProgramWriter::finish(ArrayRef<std::string> returned) {
  for (StringRef key : make_first_range(name.options))
    if (!asked.contains(key))
      reject("has no use for '" + key + "'");
  if (!fault.empty())
    return createStringError("kernel '" + name.str() + "' " + fault);
  auto results = map_to_vector(returned, [&](StringRef value) -> std::string {
    return formatv("{0} {{mla.name = \"{1}\"}", types.lookup(value),
                   value.drop_front());
  });
  std::string exit = returned.empty() ? ""
                                      : " " + join(returned, ", ") + " : " +
                                            listTypes(returned);
  return formatv(
      "func.func @\"{0}\"(\n    {1})\n    -> ({2}) {{\n{3}  return{4}\n}\n",
      name.str(), join(arguments, ",\n    "), join(results, ",\n        "),
      body, exit);
}

} // namespace mlac::model
