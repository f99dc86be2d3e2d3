#include "lib/Model/ModelConfig.h"

#include "dialect/MLA/Shapes.h"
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

/// Checks the fields that any model may have, none of which selects a kernel.
static void readCommon(const Fields &fields) {
  // Projections, norms, rotations and gates are the caller's work.
  fields.allow({"q_lora_rank", "mla_scale_q_lora", "mla_scale_kv_lora",
                "attention_bias", "qkv_bias", "use_qkv_bias", "use_qk_norm",
                "qk_norm_type", "qk_layernorm", "rope_theta", "rope_interleave",
                "partial_rotary_factor", "rotary_dim",
                "attention_output_gate"});
  // These choose a framework's code, and not what it computes.
  fields.allow({"attn_implementation", "_attn_implementation",
                "_attn_implementation_autoset", "_attn_implementation_internal",
                "_flash_attn_2_enabled", "use_flash_attn",
                "use_flash_attention", "use_flash_attention_2",
                "output_attentions"});
  // These have names like attention's fields, but do not affect attention.
  fields.allow({"topk_group", "topk_method", "norm_topk_prob", "top_k", "top_p",
                "ignore_index", "context_window", "logit_scale",
                "logits_scaling", "scale_depth", "decoder_sparse_step",
                "remove_invalid_values"});
  for (StringRef feature :
       {"add_cross_attention", "is_encoder_decoder", "alibi", "use_alibi",
        "use_bidirectional_attention", "mla_use_nope"})
    fields.expect(feature, {false});
  fields.expect("is_causal", {true});
  fields.expect("position_embedding_type", {"rope", "rotary"});
}

static void expectNoWindow(const Fields &fields) {
  fields.expect("use_sliding_window", {false});
  if (fields.has("use_sliding_window"))
    fields.allow({"max_window_layers"});
  else if (fields.has("sliding_window"))
    fields.refuse("sliding_window",
                  "is set, but this model's kernels have no window");
  fields.allow({"sliding_window"});
}

/// Returns what YaRN multiplies a latent model's softmax scale by. Its other
/// fields, and the other types here, only change the caller's rotation.
static double readRope(const Fields &rope) {
  for (StringRef key : {"rope_type", "type"})
    rope.expect(key, {"default", "yarn", "deepseek_yarn", "linear", "dynamic",
                      "llama3"});
  rope.allow({"rope_theta", "partial_rotary_factor", "beta_fast", "beta_slow",
              "mscale", "truncate", "low_freq_factor", "high_freq_factor",
              "max_position_embeddings", "original_max_position_embeddings"});
  rope.expect("attention_factor", {1});
  auto isYarn = [&](StringRef key) {
    const json::Value *type = rope.find(key);
    return type && type->getAsString().value_or("").ends_with("yarn");
  };
  if (rope.has("rope_type") && rope.has("type") &&
      isYarn("rope_type") != isYarn("type"))
    rope.refuse("type", "contradicts " + rope.getName("rope_type"));

  double factor = std::max(rope.getNumberOr("factor", 1), 1.0);
  double weight = rope.getNumberOr("mscale_all_dim", 0);
  if (weight == 0)
    return 1;
  if (!isYarn("rope_type") && !isYarn("type"))
    rope.refuse("mscale_all_dim", "is understood only under YaRN");
  else if (!rope.has("factor"))
    rope.refuse("factor", "is missing");
  return std::pow(0.1 * weight * std::log(factor) + 1, 2);
}

/// Applies `readRope` to `rope_scaling` and `rope_parameters`. `parts` name the
/// subsections that may hold RoPE parameters of their own.
static double readRopes(const Fields &fields, ArrayRef<StringRef> parts = {}) {
  std::optional<double> correction;
  for (StringRef key : {"rope_scaling", "rope_parameters"}) {
    std::optional<Fields> rope = fields.getSection(key);
    if (!rope)
      continue;
    double own = readRope(*rope);
    if (correction && own != 1 && own != *correction)
      fields.refuse(key, "contradicts " + fields.getName("rope_scaling"));
    correction = correction.value_or(own);
    for (StringRef name : parts)
      if (std::optional<Fields> part = rope->getSection(name))
        readRope(*part);
  }
  return correction.value_or(1);
}

static Indexer readTokenIndexer(const Fields &fields) {
  // A layer that reuses an earlier one's choice just skips its indexer.
  fields.expectEach("indexer_types", {"full", "shared"});
  fields.allow({"index_topk_pattern", "index_topk_freq",
                "index_skip_topk_offset", "index_share_for_mtp_iteration",
                "indexer_rope_interleave"});
  return {fields.getCount("index_n_heads"), fields.getWidth({"index_head_dim"}),
          fields.getCount("index_topk", 1, mla::kMaxTopK)};
}

/// One latent row for each token, as in DeepSeek V3 and V3.2.
static void readLatent(const Fields &fields, ModelConfig &model) {
  model.valueWidth = fields.getWidth({"kv_lora_rank"});
  model.width = fields.getWidth({"kv_lora_rank", "qk_rope_head_dim"});
  model.prefillWidth =
      fields.getWidth({"qk_nope_head_dim", "qk_rope_head_dim"});
  model.prefillValueWidth = fields.getWidth({"v_head_dim"});
  model.softmaxScale = readRopes(fields) / std::sqrt(model.prefillWidth);
  for (StringRef key : {"qk_head_dim", "q_head_dim"})
    fields.expect(key, {model.prefillWidth});
  // Frameworks fill these in for their own caches and rotations.
  fields.allow({"num_key_value_heads", "head_dim"});
  expectNoWindow(fields);

  if (fields.has("index_topk") || fields.has("index_n_heads") ||
      is_contained({"deepseek_v32", "glm_moe_dsa"}, model.name)) {
    model.layer = "deepseek_v32";
    model.indexer = readTokenIndexer(fields);
    fields.expectEach("layer_types",
                      {"indexed_attention", "deepseek_sparse_attention"});
  } else {
    model.layer = "deepseek_v3";
    fields.expectEach("layer_types", {"full_attention", "attention"});
  }
}

/// A window and a compressed cache under one softmax, as in DeepSeek V4.
static void readCompressed(const Fields &fields, ModelConfig &model) {
  constexpr int kSparseRatio = 4, kHeavyRatio = 128;
  model.layer = "deepseek_v4";
  model.width = model.valueWidth = fields.getWidth({"head_dim"});
  model.softmaxScale = 1 / std::sqrt(model.width);
  model.indexer = readTokenIndexer(fields);
  fields.expect("num_key_value_heads", {1});
  fields.expect("v_head_dim", {model.valueWidth});
  fields.allow({"qk_rope_head_dim", "compress_rope_theta"});
  readRopes(fields, {"main", "compress"});
  // The window reaches the kernels as indices, so any size will do.
  if (fields.has("sliding_window"))
    fields.getCount("sliding_window");

  fields.expectEach("compress_ratios", {0, kSparseRatio, kHeavyRatio});
  fields.expect("compress_rate_csa", {kSparseRatio});
  fields.expect("compress_rate_hca", {kHeavyRatio});
  if (std::optional<Fields> rates = fields.getSection("compress_rates")) {
    rates->expect("compressed_sparse_attention", {kSparseRatio});
    rates->expect("heavily_compressed_attention", {kHeavyRatio});
  }
  fields.expectEach("layer_types",
                    {"sliding_attention", "compressed_sparse_attention",
                     "heavily_compressed_attention"});
}

/// An indexer with values also computes attention, which the kernels do not.
static void expectNoIndexValues(const Fields &sparse) {
  StringRef key = "sparse_disable_index_value";
  sparse.expectEach("sparse_attention_freq", {0, 1, false, true});
  sparse.expectEach(key, {0, 1, false, true});
  auto isOff = [&](StringRef name, size_t layer) {
    const json::Value *value = sparse.find(name);
    const json::Array *list = value ? value->getAsArray() : nullptr;
    return list && layer < list->size() &&
           ((*list)[layer] == 0 || (*list)[layer] == false);
  };
  const json::Value *disabled = sparse.find(key);
  if (!disabled || !disabled->getAsArray())
    return;
  for (size_t layer : seq(disabled->getAsArray()->size()))
    if (isOff(key, layer) && !isOff("sparse_attention_freq", layer))
      return sparse.refuse(key + "[" + Twine(layer) + "]",
                           "must be 1 in a sparse layer, found 0");
}

static Indexer readBlockIndexer(const Fields &fields, int64_t kvHeads) {
  std::optional<Fields> sparse = fields.getSection("sparse_attention_config");
  const Fields &holder = sparse ? *sparse : fields;
  // Hugging Face's transformers saves the section's fields under flat names.
  auto choose = [&](StringRef nested, StringRef flat) {
    if (const json::Value *value = sparse ? sparse->find(nested) : nullptr)
      fields.expect(flat, *value);
    return sparse ? nested : flat;
  };
  StringRef heads = choose("sparse_num_index_heads", "index_n_heads");
  StringRef block = choose("sparse_block_size", "index_block_size");
  Indexer indexer{
      .heads = holder.getCount(heads),
      .width = holder.getWidth({choose("sparse_index_dim", "index_head_dim")}),
      .topK = holder.getCount(choose("sparse_topk_blocks", "index_topk_blocks"),
                              1, mla::kMaxTopK),
      .block = holder.getCount(block, 1, mla::kMaxBlock),
      .lastBlocks = holder.getCount(
          choose("sparse_local_block", "index_local_blocks"), 0)};
  if (!isPowerOf2_64(indexer.block))
    holder.refuse(block,
                  "must be a power of two, found " + Twine(indexer.block));
  // Each index head chooses for one KV head.
  holder.expect(heads, {kvHeads});
  if (sparse) {
    if (sparse->has("sparse_init_block"))
      indexer.firstBlocks = sparse->getCount("sparse_init_block", 0);
    sparse->expect("use_sparse_attention", {true});
    sparse->expect("sparse_score_type", {"max"});
    expectNoIndexValues(*sparse);
  }
  return indexer;
}

/// Grouped queries that attend to blocks of keys, as in MiniMax M3.
static void readBlocks(const Fields &fields, ModelConfig &model) {
  model.layer = "minimax_m3";
  model.kvHeads = fields.getCount("num_key_value_heads");
  model.width = model.valueWidth = fields.getWidth({"head_dim"});
  model.prefillWidth = model.prefillValueWidth = model.width;
  model.softmaxScale = 1 / std::sqrt(model.width);
  model.indexer = readBlockIndexer(fields, model.kvHeads);
  fields.expect("v_head_dim", {model.valueWidth});
  readRopes(fields);
  expectNoWindow(fields);
  fields.expectEach("layer_types", {"full_attention", "indexed_attention",
                                    "minimax_m3_sparse"});
}

using Reader = void (*)(const Fields &, ModelConfig &);

/// Fine-tunes rename their model, so its fields select the reader. A known
/// model name selects one too, so that the error can name a field that is
/// missing.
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
                  "V3 and V3.2, GLM-5, Kimi), 'compress_ratios' (DeepSeek V4) "
                  "and 'sparse_attention_config' (MiniMax M3)");
  model.heads = fields.getCount("num_attention_heads");
  read(fields, model);
  model.dtype = readDtype(outer, fields);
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
  if (!unread.ofCacheQuantization.empty())
    model.cacheQuantizationField = unread.ofCacheQuantization.front();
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

Expected<ModelConfig> ModelConfig::read(StringRef path) {
  std::string file = findFile(path);
  Expected<std::unique_ptr<MemoryBuffer>> text = readSource(file);
  if (!text)
    return text.takeError();
  Expected<json::Value> document =
      json::parse(replaceNonFinite((*text)->getBuffer()));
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
              name, heads, kvHeads, width, valueWidth, dtype, softmaxScale);
  if (indexer)
    text += formatv(", index heads {0}, top {1} {2}", indexer->heads,
                    indexer->topK, indexer->block ? "blocks" : "tokens");
  return text;
}

} // namespace mlac::model
