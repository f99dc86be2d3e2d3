#include "lib/Model/CacheDeclaration.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace mlac::model {

/// For the `kv_cache_scheme` of compressed-tensors and of ModelOpt.
static std::string spellScheme(const json::Object &scheme) {
  if (!scheme.getBoolean("symmetric").value_or(true))
    return "";
  std::optional<int64_t> group = scheme.getInteger("group_size");
  return formatv("{0} {1} per {2}", scheme.getString("type").value_or(""),
                 scheme.getInteger("num_bits").value_or(0),
                 group ? std::to_string(*group)
                       : scheme.getString("strategy").value_or("tensor").str());
}

std::optional<CacheDeclaration>
CacheDeclaration::read(const std::string &path, const json::Value &value) {
  std::string name = value.getAsString().value_or("").lower();
  if (value == false ||
      is_contained({"auto", "none", "bfloat16", "bf16", "float16", "fp16"},
                   name))
    return std::nullopt;
  const json::Object *scheme = value.getAsObject();
  return CacheDeclaration{"'" + path + "'",
                          scheme ? spellScheme(*scheme) : name};
}

} // namespace mlac::model
