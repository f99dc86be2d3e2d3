#include "lib/Model/ModelConfig.h"

#include "lib/Model/ModelReaders.h"
#include "lib/Model/UnreadFields.h"
#include "lib/Support/Source.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

#include <cmath>

using namespace llvm;

namespace mlac::model {

/// The activations' type, on which all fields that name one must agree.
static std::string readDtype(const Fields &outer, const Fields &inner) {
  std::string element, source;
  for (const Fields *fields : {&outer, &inner})
    for (StringRef key : {"dtype", "torch_dtype"}) {
      StringRef type = fields->getText(key);
      type.consume_front("torch.");
      if (type.empty())
        continue;
      StringRef own = StringSwitch<StringRef>(type)
                          .Cases({"bfloat16", "bf16"}, "bf16")
                          .Cases({"float16", "fp16", "half"}, "f16")
                          .Default("");
      if (own.empty()) {
        fields->expect(key, {"bfloat16", "float16"});
      } else if (element.empty()) {
        element = own;
        source = fields->getName(key);
      } else if (own != element) {
        fields->refuse(key, "contradicts " + source);
      }
    }
  return element.empty() ? "bf16" : element;
}

static std::string describeUnknown(ArrayRef<std::string> names) {
  constexpr size_t kMaxShown = 20;
  std::string text = join(names.take_front(kMaxShown), ", ");
  if (names.size() > kMaxShown)
    text += formatv(" and {0} more", names.size() - kMaxShown);
  return text +
         (names.size() == 1
              ? " bears on attention or selection, and is not understood"
              : " bear on attention or selection, and are not understood");
}

static Expected<ModelConfig> interpret(const json::Value &document) {
  if (!document.getAsObject())
    return createStringError("it must hold a JSON object");
  ReadState state;
  std::vector<std::string> &errors = state.errors;
  Fields outer(*document.getAsObject(), "", state);
  std::optional<Fields> text = outer.getSection("text_config");
  const Fields &fields = text ? *text : outer;

  ModelConfig model{
      (outer.has("model_type") ? outer : fields).getText("model_type").str()};
  if (model.name.empty())
    model.name = "unnamed";
  Reader read = chooseReader(fields, model.name);
  if (!read)
    return createStringError(
        !errors.empty()
            ? errors.front()
            : "model '" + model.name +
                  "' is not supported: it has none of 'kv_lora_rank' (DeepSeek "
                  "V3 and V3.2, GLM-5, Kimi), 'compress_ratios' (DeepSeek V4), "
                  "'indexer_budget' (Qwen 4), 'index_pool_size' (Kolibri) "
                  "and 'sparse_attention_config' (MiniMax M3)");
  model.heads = fields.getCount("num_attention_heads");
  read(fields, model);
  model.dtype = readDtype(outer, fields);
  for (ModelConfig &window : model.windowLayers) {
    window.name = model.name;
    window.dtype = model.dtype;
  }
  readCommon(fields);
  if (text) {
    readCommon(outer);
    outer.allowCopiesOf(*text);
  }
  if (errors.empty() && model.heads % model.kvHeads)
    fields.refuse("num_key_value_heads", "must divide 'num_attention_heads'");
  if (errors.empty() && !std::isfinite(static_cast<float>(model.softmaxScale)))
    errors.emplace_back("YaRN's 'factor' and 'mscale_all_dim' give a softmax "
                        "scale that is not a finite f32");

  UnreadFields unread = findUnreadFields(document, state);
  if (!unread.ofAttention.empty())
    errors.push_back(describeUnknown(unread.ofAttention));
  if (!errors.empty())
    return createStringError(join(errors, "; "));
  model.cacheDeclarations = unread.ofCacheQuantization;
  return model;
}

/// Python writes NaN and Infinity, which JSON lacks. Each becomes a number
/// that overflows, which no field that is read accepts.
static std::string replaceNonFinite(StringRef text) {
  Regex word("[[:space:]:,[](NaN|-?Infinity)[][:space:],}]");
  std::string kept;
  for (SmallVector<StringRef, 2> match; word.match(text, &match);) {
    kept += text.take_front(match[1].begin() - text.begin()).str() + "1e999";
    text = text.drop_front(match[1].end() - text.begin());
  }
  return kept + text.str();
}

std::string ModelConfig::findFile(StringRef path) {
  SmallString<128> file = path;
  if (sys::fs::is_directory(path))
    sys::path::append(file, "config.json");
  return file.str().str();
}

static Expected<json::Value> readJson(const std::string &file) {
  Expected<std::unique_ptr<MemoryBuffer>> text = readSource(file);
  if (!text)
    return text.takeError();
  Expected<json::Value> document =
      json::parse(replaceNonFinite((*text)->getBuffer()));
  if (!document)
    return createStringError(
        "'" + file + "' is not JSON: " + toString(document.takeError()));
  return document;
}

Expected<ModelConfig> ModelConfig::read(StringRef path) {
  std::string file = findFile(path);
  Expected<json::Value> document = readJson(file);
  if (!document)
    return document.takeError();
  Expected<ModelConfig> model = interpret(*document);
  if (!model)
    return createFileError(file, model.takeError());

  // ModelOpt keeps its settings in a file of their own.
  SmallString<128> settings = sys::path::parent_path(file);
  sys::path::append(settings, "hf_quant_config.json");
  if (sys::path::filename(file) != "config.json" || !sys::fs::exists(settings))
    return model;
  document = readJson(settings.str().str());
  if (!document)
    return document.takeError();
  for (CacheDeclaration own :
       findUnreadFields(*document, ReadState()).ofCacheQuantization) {
    own.field += " of hf_quant_config.json";
    model->cacheDeclarations.push_back(own);
  }
  return model;
}

Error ModelConfig::shard(int64_t gpus) {
  if (gpus < 1 || heads % gpus || (kvHeads % gpus && gpus % kvHeads))
    return createStringError(formatv("{0} GPUs cannot share the model's {1} "
                                     "heads and {2} KV heads evenly",
                                     gpus, heads, kvHeads)
                                 .str());
  for (ModelConfig &window : windowLayers)
    if (Error error = window.shard(gpus))
      return error;
  heads /= gpus;
  kvHeads = std::max<int64_t>(kvHeads / gpus, 1);
  // A block indexer has a head for each KV head. A token indexer is not
  // sharded.
  if (hasBlockIndexer())
    indexer->heads = std::max<int64_t>(indexer->heads / gpus, 1);
  return Error::success();
}

std::string ModelConfig::describe() const {
  std::string text =
      formatv("{0}: heads {1}, KV heads {2}, keys {3}, values {4}, {5}, "
              "softmax scale {6:f7}",
              window ? formatv("window of {0}", window).str() : name, heads,
              kvHeads, width, valueWidth, dtype, softmaxScale);
  if (indexer)
    text += formatv(
        ", index heads {0}, top {1} {2}", indexer->heads, indexer->topK,
        indexer->block      ? "blocks"
        : indexer->pool > 1 ? formatv("pools of {0}", indexer->pool).str()
                            : "tokens");
  for (const ModelConfig &own : windowLayers)
    text += "; " + own.describe();
  return text;
}

} // namespace mlac::model
