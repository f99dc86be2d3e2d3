#include "lib/Model/ModelConfig.h"

#include "dialect/MLA/Shapes.h"
#include "lib/Support/Source.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

#include <cmath>

using namespace llvm;

namespace mlac::model {

constexpr int64_t kMaxCount = 1 << 20;

namespace {

/// An object's fields, of which a null is absent. The first that is missing or
/// wrong is noted in `fault`, and reads as 1.
class Fields {
public:
  Fields(const json::Object &object, std::string path, std::string &fault)
      : object(object), path(std::move(path)), fault(fault) {}

  bool has(StringRef key) const {
    const json::Value *value = object.get(key);
    return value && !value->getAsNull();
  }

  std::optional<Fields> getSection(StringRef key) const {
    if (const json::Object *section = object.getObject(key))
      return Fields(*section, path + key.str() + ".", fault);
    if (has(key))
      reject(key, "an object");
    return std::nullopt;
  }

  int64_t getCount(StringRef key, int64_t least = 1) const {
    std::optional<int64_t> count = object.getInteger(key);
    if (count && *count >= least && *count <= kMaxCount)
      return *count;
    reject(key, formatv("a whole number from {0} to {1}", least, kMaxCount));
    return 1;
  }

  int64_t getCountOr(StringRef key, int64_t absent) const {
    return has(key) ? getCount(key, 0) : absent;
  }

  double getNumberOr(StringRef key, double absent) const {
    if (has(key) && !object.getNumber(key))
      reject(key, "a number");
    return object.getNumber(key).value_or(absent);
  }

  /// Of the first of `keys` that holds text.
  StringRef getText(ArrayRef<StringRef> keys) const {
    for (StringRef key : keys)
      if (std::optional<StringRef> text = object.getString(key))
        return *text;
    return "";
  }

  /// The sum of some fields, as the width of a row.
  int64_t getWidth(ArrayRef<StringRef> keys) const {
    int64_t width = 0;
    for (StringRef key : keys)
      width += getCount(key, key == keys.front());
    if (fault.empty() && !mla::isValidWidth(width))
      fault = formatv(
          "'{0}{1}' is {2}, but rows must be a multiple of {3} wide, up to {4}",
          path, join(keys, "' + '"), width, mla::kWidthGranule, mla::kMaxWidth);
    return width;
  }

private:
  void reject(StringRef key, const Twine &expected) const {
    if (!fault.empty())
      return;
    fault = "'" + path + key.str() + "' ";
    fault += has(key)
                 ? formatv("must be {0}, found {1}", expected, *object.get(key))
                       .str()
                 : "is missing";
  }

  const json::Object &object;
  std::string path;
  std::string &fault;
};

} // namespace

/// What YaRN multiplies a latent model's softmax scale by.
static double getYarnCorrection(const Fields &fields) {
  std::optional<Fields> rope = fields.getSection(
      fields.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
  if (!rope || !rope->getText({"rope_type", "type"}).contains("yarn"))
    return 1;
  double factor = std::max(rope->getNumberOr("factor", 1), 1.0);
  return std::pow(
      0.1 * rope->getNumberOr("mscale_all_dim", 0) * std::log(factor) + 1, 2);
}

static Indexer readTokenIndexer(const Fields &fields) {
  return {fields.getCount("index_n_heads"), fields.getWidth({"index_head_dim"}),
          fields.getCount("index_topk")};
}

static void readLatent(const Fields &fields, ModelConfig &model) {
  model.kind = ModelConfig::Kind::Latent;
  model.valueWidth = fields.getWidth({"kv_lora_rank"});
  model.width = fields.getWidth({"kv_lora_rank", "qk_rope_head_dim"});
  model.prefillWidth =
      fields.getWidth({"qk_nope_head_dim", "qk_rope_head_dim"});
  model.prefillValueWidth = fields.getWidth({"v_head_dim"});
  model.softmaxScale =
      getYarnCorrection(fields) / std::sqrt(model.prefillWidth);
  if (fields.has("index_topk") || fields.has("index_n_heads"))
    model.indexer = readTokenIndexer(fields);
}

static void readCompressed(const Fields &fields, ModelConfig &model) {
  model.kind = ModelConfig::Kind::Compressed;
  model.width = model.valueWidth = fields.getWidth({"head_dim"});
  model.softmaxScale = 1 / std::sqrt(model.width);
  model.indexer = readTokenIndexer(fields);
}

static void readBlocks(const Fields &fields, ModelConfig &model) {
  model.kind = ModelConfig::Kind::Blocks;
  model.kvHeads = fields.getCount("num_key_value_heads");
  model.width = model.valueWidth = fields.getWidth({"head_dim"});
  model.prefillWidth = model.prefillValueWidth = model.width;
  model.softmaxScale = 1 / std::sqrt(model.width);
  if (std::optional<Fields> sparse =
          fields.getSection("sparse_attention_config"))
    model.indexer = {sparse->getCount("sparse_num_index_heads"),
                     sparse->getWidth({"sparse_index_dim"}),
                     sparse->getCount("sparse_topk_blocks"),
                     sparse->getCount("sparse_block_size"),
                     sparse->getCountOr("sparse_init_block", 0),
                     sparse->getCountOr("sparse_local_block", 0)};
  else // As Hugging Face's transformers saves it.
    model.indexer = {fields.getCount("index_n_heads"),
                     fields.getWidth({"index_head_dim"}),
                     fields.getCount("index_topk_blocks"),
                     fields.getCount("index_block_size"),
                     0,
                     fields.getCountOr("index_local_blocks", 0)};
}

using Reader = void (*)(const Fields &, ModelConfig &);

/// Fine-tunes rename their model, so fields decide. A known name counts too, so
/// that a field that is missing gets named.
static Reader chooseReader(const Fields &fields, StringRef name) {
  if (name == "deepseek_v4" || fields.has("compress_ratios") ||
      fields.has("compress_rates"))
    return readCompressed;
  if (name.starts_with("minimax_m3") || fields.has("sparse_attention_config") ||
      fields.has("index_block_size"))
    return readBlocks;
  if (name.starts_with("deepseek_v") || fields.has("kv_lora_rank") ||
      fields.has("qk_nope_head_dim"))
    return readLatent;
  return nullptr;
}

static Expected<ModelConfig> interpret(const json::Value &document) {
  if (!document.getAsObject())
    return createStringError("it must hold a JSON object");
  std::string fault;
  Fields outer(*document.getAsObject(), "", fault);
  Fields fields = outer.getSection("text_config").value_or(outer);

  auto getText = [&](ArrayRef<StringRef> keys) {
    return (outer.getText(keys).empty() ? fields : outer).getText(keys);
  };
  ModelConfig model{getText({"model_type"}).str()};
  if (model.name.empty())
    model.name = "unnamed";
  Reader read = chooseReader(fields, model.name);
  if (!read && fault.empty())
    return createStringError(
        "model '" + model.name +
        "' is not supported: it has none of "
        "'kv_lora_rank' (DeepSeek V3 and V3.2, GLM-5, Kimi), 'compress_ratios' "
        "(DeepSeek V4) and 'sparse_attention_config' (MiniMax M3)");
  model.element =
      getText({"dtype", "torch_dtype"}) == "float16" ? "f16" : "bf16";
  model.heads = fields.getCount("num_attention_heads");
  if (read)
    read(fields, model);
  if (!model.indexer &&
      is_contained({"deepseek_v32", "glm_moe_dsa"}, model.name))
    model.indexer = readTokenIndexer(fields);
  if (fault.empty() && model.heads % model.kvHeads)
    fault = "'num_key_value_heads' must divide 'num_attention_heads'";
  if (fault.empty() && !std::isfinite(static_cast<float>(model.softmaxScale)))
    fault = "YaRN's 'factor' and 'mscale_all_dim' give a softmax scale that is "
            "not a finite f32";
  if (!fault.empty())
    return createStringError(fault);
  return model;
}

/// Python writes NaN and Infinity, which JSON lacks. Each becomes a null.
static std::string dropNonFinite(StringRef text) {
  Regex word("[[:space:]:,[](NaN|-?Infinity)[][:space:],}]");
  std::string kept;
  for (SmallVector<StringRef, 2> match; word.match(text, &match);) {
    kept += text.take_front(match[1].begin() - text.begin()).str() + "null";
    text = text.drop_front(match[1].end() - text.begin());
  }
  return kept + text.str();
}

Expected<ModelConfig> ModelConfig::read(StringRef path) {
  SmallString<128> file = path;
  if (sys::fs::is_directory(path))
    sys::path::append(file, "config.json");
  Expected<std::unique_ptr<MemoryBuffer>> text = readSource(file);
  if (!text)
    return text.takeError();
  Expected<json::Value> document =
      json::parse(dropNonFinite((*text)->getBuffer()));
  if (!document)
    return createStringError(
        "'" + file + "' is not JSON: " + toString(document.takeError()));
  Expected<ModelConfig> model = interpret(*document);
  if (!model)
    return createFileError(file, model.takeError());
  return model;
}

Error ModelConfig::shard(int64_t gpus) {
  if (gpus < 1 || heads % gpus || (kvHeads % gpus && gpus % kvHeads))
    return createStringError(formatv("{0} GPUs cannot share the model's {1} "
                                     "heads and {2} KV heads evenly",
                                     gpus, heads, kvHeads)
                                 .str());
  heads /= gpus;
  kvHeads = std::max<int64_t>(kvHeads / gpus, 1);
  // A block indexer has a head for each KV head. Others are not shared out.
  if (kind == Kind::Blocks && indexer)
    indexer->heads = std::max<int64_t>(indexer->heads / gpus, 1);
  return Error::success();
}

std::string ModelConfig::describe() const {
  std::string text =
      formatv("{0}: heads {1}, KV heads {2}, keys {3}, values {4}, {5}, "
              "softmax scale {6:f7}",
              name, heads, kvHeads, width, valueWidth, element, softmaxScale);
  if (indexer)
    text += formatv(", index heads {0}, top {1} {2}", indexer->heads,
                    indexer->chosen, indexer->block ? "blocks" : "tokens");
  return text;
}

} // namespace mlac::model
