#include "lib/Model/CacheDeclaration.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace mlac::model {

/// As vLLM's `kv_cache_dtype` and ModelOpt's `kv_cache_quant_algo` spell them.
static StringRef findFormatOfName(StringRef name) {
  return StringSwitch<StringRef>(name)
      .Cases({"fp8", "fp8_e4m3", "float8_e4m3fn"}, "fp8")
      .Case("fp8_ds_mla", "deepseek_v32")
      .Case("nvfp4", "nvfp4")
      .Case("mxfp4", "mxfp4")
      .Default("");
}

/// For the `kv_cache_scheme` of compressed-tensors and of ModelOpt.
static StringRef findFormatOfScheme(const json::Object &scheme) {
  if (scheme.getString("type") != "float" ||
      !scheme.getBoolean("symmetric").value_or(true))
    return "";
  std::optional<int64_t> bits = scheme.getInteger("num_bits"),
                         group = scheme.getInteger("group_size");
  if (bits == 4)
    return group == 16 ? "nvfp4" : group == 32 ? "mxfp4" : "";
  bool hasOneScale =
      !group && scheme.getString("strategy").value_or("tensor") == "tensor";
  return bits == 8 && hasOneScale ? "fp8" : "";
}

std::optional<CacheDeclaration>
CacheDeclaration::read(const std::string &path, const json::Value &value) {
  std::string name = value.getAsString().value_or("").lower();
  if (value == false ||
      is_contained({"auto", "none", "bfloat16", "bf16", "float16", "fp16"},
                   name))
    return std::nullopt;
  const json::Object *scheme = value.getAsObject();
  return CacheDeclaration{
      "'" + path + "'",
      (scheme ? findFormatOfScheme(*scheme) : findFormatOfName(name)).str()};
}

} // namespace mlac::model
