#include "lib/Model/ModelReaders.h"

#include "dialect/MLA/Shapes.h"

#include <cmath>

using namespace llvm;

namespace mlac::model {

void readCommon(const Fields &fields) {
  // Projections, norms, rotations and gates are the caller's work.
  fields.allow({"q_lora_rank", "mla_scale_q_lora", "mla_scale_kv_lora",
                "attention_bias", "qkv_bias", "use_qkv_bias", "use_qk_norm",
                "qk_norm_type", "qk_layernorm", "rope_theta", "rope_interleave",
                "partial_rotary_factor", "rotary_dim", "attention_output_gate",
                "output_gate_type", "no_rope_layers"});
  // A layer that reads an earlier one's cache calls the same kernels.
  fields.allow({"kv_source_layers", "kv_source_layer_ids"});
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
        "use_bidirectional_attention"})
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
              "max_position_embeddings", "original_max_position_embeddings",
              "mrope_section", "mrope_interleaved"});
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

/// Layers of linear attention use none of these kernels.
static void allowLinearLayers(const Fields &fields) {
  fields.allow({"linear_attn_config", "linear_conv_kernel_dim",
                "linear_head_dim", "linear_key_head_dim", "linear_lower_bound",
                "linear_num_heads", "linear_num_key_heads",
                "linear_num_value_heads", "linear_value_head_dim",
                "full_attention_interval"});
  for (StringRef key : {"layer_types", "mtp_layer_types"})
    fields.expectEach(key, {"indexed_attention", "deepseek_sparse_attention",
                            "linear_attention"});
}

/// The indices of the layers of a type.
static SmallVector<size_t> findLayers(const Fields &fields, StringRef type) {
  const json::Value *types = fields.find("layer_types");
  if (!types || !types->getAsArray())
    return {};
  return filter_to_vector(seq(types->getAsArray()->size()), [&](size_t layer) {
    return (*types->getAsArray())[layer] == type;
  });
}

/// Has `indexer` choose pools of the field `size`, and as many tokens in all as
/// the field `budget` says.
static void readPools(const Fields &fields, StringRef size, StringRef budget,
                      Indexer &indexer) {
  constexpr int64_t kMaxPool = 128;
  indexer.pool = fields.getCount(size, 2, kMaxPool);
  indexer.topK =
      fields.getCount(budget, indexer.pool, indexer.pool * mla::kMaxTopK) /
      indexer.pool;
}

static Indexer readTokenIndexer(const Fields &fields) {
  // A layer that reuses an earlier one's choice just skips its indexer.
  fields.expectEach("indexer_types", {"full", "shared"});
  fields.allow({"index_topk_pattern", "index_topk_freq",
                "index_skip_topk_offset", "index_share_for_mtp_iteration",
                "indexer_rope_interleave"});
  constexpr int64_t kMaxHeads = 256;
  Indexer indexer{fields.getCount("index_n_heads", 1, kMaxHeads),
                  fields.getWidth("index_head_dim")};
  if (fields.has("index_kpool") && fields.has("kv_lora_rank"))
    readPools(fields, "index_kpool", "index_topk", indexer);
  else
    indexer.topK = fields.getCount("index_topk", 1, mla::kMaxTopK);
  return indexer;
}

/// `own` has the fields in which these layers differ from the model.
static void readLatentRows(const Fields &fields, const Fields &own,
                           ModelConfig &model) {
  auto from = [&](StringRef key) { return own.has(key) ? own : fields; };
  auto getWidth = [&](StringRef key, int64_t more = 0) {
    return from(key).getWidth(key, more);
  };
  int64_t rope = from("qk_rope_head_dim").getCount("qk_rope_head_dim", 0);
  model.isLatent = true;
  model.heads = from("num_attention_heads").getCount("num_attention_heads");
  model.valueWidth = getWidth("kv_lora_rank");
  model.width = getWidth("kv_lora_rank", rope);
  model.prefillWidth = getWidth("qk_nope_head_dim", rope);
  model.prefillValueWidth = getWidth("v_head_dim");
  model.softmaxScale =
      readRopes(fields, {"indexed_attention", "sliding_attention"}) /
      std::sqrt(model.prefillWidth);
  for (StringRef key : {"qk_head_dim", "q_head_dim"})
    own.expect(key, {model.prefillWidth});
  // Frameworks fill these in for their own caches and rotations.
  own.allow({"num_key_value_heads", "head_dim"});
  if (rope > 0)
    own.expect("mla_use_nope", {false});
  else
    own.allow({"mla_use_nope"});
}

/// Gives `model` layers that attend to a window, if it has any. They may have
/// fields of their own, which must be the same for all.
static void readLatentWindows(const Fields &fields, ModelConfig &model) {
  SmallVector<size_t> layers = findLayers(fields, "sliding_attention");
  if (layers.empty())
    return expectNoWindow(fields);
  ModelConfig &window = model.windowLayers.emplace_back(ModelConfig{
      .layer = "latent_window", .window = fields.getCount("sliding_window")});
  std::optional<Fields> overrides = fields.getSection("per_layer_config");
  auto findOwn = [&](size_t layer) {
    return overrides ? overrides->getNumberedSection(layer) : std::nullopt;
  };
  std::optional<Fields> first = findOwn(layers.front());
  readLatentRows(fields, first.value_or(fields), window);
  for (size_t layer : layers)
    if (std::optional<Fields> own = findOwn(layer);
        own && first && own->equals(*first))
      own->allowCopiesOf(*first, /*onlyIfRead=*/true);
    else if (own || first)
      fields.refuse("per_layer_config",
                    "must be the same for all layers with a window");
}

/// One latent row for each token, as in DeepSeek V3 and V3.2.
static void readLatent(const Fields &fields, ModelConfig &model) {
  readLatentRows(fields, fields, model);
  if (!fields.has("index_topk") && !fields.has("index_n_heads") &&
      !is_contained({"deepseek_v32", "glm_moe_dsa"}, model.name)) {
    model.layer = "deepseek_v3";
    fields.expectEach("layer_types", {"full_attention", "attention"});
    return expectNoWindow(fields);
  }
  model.indexer = readTokenIndexer(fields);
  if (model.indexer->pool > 1) {
    model.layer = "pooled_latent";
    fields.expect("index_kpool_always_select_tail", {false, true});
    const json::Value *tail = fields.find("index_kpool_always_select_tail");
    model.indexer->hasTail = !tail || *tail == true;
    // How a pool's key is made is the caller's work.
    fields.allow({"index_kpool_compress"});
    allowLinearLayers(fields);
    return expectNoWindow(fields);
  }
  model.layer = "deepseek_v32";
  model.hasSink = fields.has("learnable_sink_init");
  fields.allow({"learnable_sink_init"});
  fields.expectEach(
      "layer_types",
      {"indexed_attention", "deepseek_sparse_attention", "sliding_attention"});
  readLatentWindows(fields, model);
}

/// DeepSeek V4.1, in which one layer chooses blocks for the later ones.
static void readCandidates(const Fields &fields, ModelConfig &model) {
  model.layer = "deepseek_v41";
  fields.expectEach("compress_ratios", {0, 1, 2});
  fields.allow({"index_source_layer_ids"});
  // The kernels that choose and score candidates have a key for each token.
  const json::Value *ratios = fields.find("compress_ratios");
  size_t source = fields.getCount("candidate_source_layer_id", 0);
  if (const json::Array *list = ratios ? ratios->getAsArray() : nullptr)
    for (size_t layer = source; layer < list->size(); ++layer)
      if ((*list)[layer] == 2)
        fields.refuse("compress_ratios[" + Twine(layer) + "]",
                      "must be 0 or 1 from the candidates' source on, found 2");
  fields.getCount("candidate_topk_blocks", 1, mla::kMaxTopK);
  model.indexer->candidateBlock = fields.getCount("candidate_block_size");
}

/// A window and a compressed cache under one softmax, as in DeepSeek V4.
static void readCompressed(const Fields &fields, ModelConfig &model) {
  constexpr int kSparseRatio = 4, kHeavyRatio = 128;
  model.layer = "deepseek_v4";
  model.width = model.valueWidth = fields.getWidth("head_dim");
  model.softmaxScale = 1 / std::sqrt(model.width);
  model.indexer = readTokenIndexer(fields);
  fields.expect("num_key_value_heads", {1});
  fields.expect("v_head_dim", {model.valueWidth});
  fields.allow({"qk_rope_head_dim", "compress_rope_theta"});
  readRopes(fields, {"main", "compress"});
  // The window reaches the kernels as indices, so any size will do.
  if (fields.has("sliding_window"))
    fields.getCount("sliding_window");

  if (fields.has("candidate_topk_blocks"))
    return readCandidates(fields, model);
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
      .width = holder.getWidth(choose("sparse_index_dim", "index_head_dim")),
      .topK = holder.getCount(choose("sparse_topk_blocks", "index_topk_blocks"),
                              1, mla::kMaxTopK),
      .block = holder.getCount(block, 1, mla::kMaxBlock),
      .last = holder.getCount(
          choose("sparse_local_block", "index_local_blocks"), 0)};
  if (!isPowerOf2_64(indexer.block))
    holder.refuse(block,
                  "must be a power of two, found " + Twine(indexer.block));
  // Each index head chooses for one KV head.
  holder.expect(heads, {kvHeads});
  if (sparse) {
    if (sparse->has("sparse_init_block"))
      indexer.first = sparse->getCount("sparse_init_block", 0);
    sparse->expect("use_sparse_attention", {true});
    sparse->expect("sparse_score_type", {"max"});
    expectNoIndexValues(*sparse);
  }
  return indexer;
}

/// Keys and values of their own, which groups of heads share.
static void readGroupedRows(const Fields &fields, ModelConfig &model) {
  model.kvHeads = fields.getCount("num_key_value_heads");
  model.width = model.valueWidth = fields.getWidth("head_dim");
  model.prefillWidth = model.prefillValueWidth = model.width;
  model.softmaxScale = 1 / std::sqrt(model.width);
  fields.expect("v_head_dim", {model.valueWidth});
  readRopes(fields);
}

/// Grouped queries that attend to pools of keys, as in Qwen 4.
static void readGroupedPools(const Fields &fields, ModelConfig &model) {
  model.layer = "pooled_grouped";
  readGroupedRows(fields, model);
  Indexer &indexer = model.indexer.emplace(
      Indexer{.heads = fields.getCount("indexer_n_heads"),
              .width = fields.getWidth("indexer_head_dim"),
              .hasTail = true});
  readPools(fields, "indexer_compress_ratio", "indexer_budget", indexer);
  fields.expect("indexer_kv_heads", {1});
  allowLinearLayers(fields);
  expectNoWindow(fields);
}

/// Grouped queries whose first heads also choose tokens, among the candidates
/// that the means of blocks give, as in Kolibri 1.1.
static void readGroupedCandidates(const Fields &fields, ModelConfig &model) {
  readGroupedRows(fields, model);
  fields.expectEach("layer_types", {"indexed_attention", "sliding_attention"});
  if (findLayers(fields, "sliding_attention").empty()) {
    fields.allow({"sliding_window"});
  } else {
    ModelConfig window = model;
    window.layer = "grouped_window";
    window.window = fields.getCount("sliding_window");
    model.windowLayers.push_back(window);
  }
  model.layer = "grouped_candidates";
  Indexer &indexer = model.indexer.emplace(
      Indexer{.heads = fields.getCount("index_num_heads", 1, model.heads),
              .width = model.width,
              .first = fields.getCount("index_num_sink_tokens", 0),
              .last = fields.getCount("index_num_local_tokens", 0),
              .candidateBlock = fields.getCount("index_compression", 2)});
  int64_t forced = indexer.first + indexer.last;
  indexer.topK =
      forced + fields.getCount("index_topk", 1, mla::kMaxTopK - forced);
  fields.getCount("index_pool_size", 1, indexer.candidateBlock * mla::kMaxTopK);
  fields.allow({"index_layers"});
}

/// Grouped queries that attend to blocks of keys, as in MiniMax M3.
static void readBlocks(const Fields &fields, ModelConfig &model) {
  model.layer = "minimax_m3";
  readGroupedRows(fields, model);
  model.indexer = readBlockIndexer(fields, model.kvHeads);
  expectNoWindow(fields);
  fields.expectEach("layer_types", {"full_attention", "indexed_attention",
                                    "minimax_m3_sparse"});
}

Reader chooseReader(const Fields &fields, StringRef name) {
  if (name == "deepseek_v4" || fields.has("compress_ratios") ||
      fields.has("compress_rates"))
    return readCompressed;
  if (name.starts_with("minimax_m3") || fields.has("sparse_attention_config") ||
      fields.has("index_block_size"))
    return readBlocks;
  if (name.starts_with("qwen4") || fields.has("indexer_budget"))
    return readGroupedPools;
  if (fields.has("index_pool_size"))
    return readGroupedCandidates;
  if (name.starts_with("deepseek_v") || fields.has("kv_lora_rank") ||
      fields.has("qk_nope_head_dim"))
    return readLatent;
  return nullptr;
}

} // namespace mlac::model
