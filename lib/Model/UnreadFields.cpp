#include "lib/Model/UnreadFields.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace mlac::model {

// Each list holds patterns for a name as `normalizeKey` gives it. An underscore
// matches a word's edge and a caret the name's start, so "_sink_" finds
// `learnable_sink_init` but not `hc_sinkhorn_iters`.

/// Another network, or a recipe for training or sampling. Such a field is never
/// about this attention, whatever else its name says.
constexpr StringLiteral kOtherOwners =
    "^_vision_ ^_visual_ ^_vit_ ^_vt_ ^_mm_ ^_image_ ^_img_ ^_video_ ^_audio_ "
    "^_speech_ ^_projector_ ^_tokenizer_ ^_processor_ ^_generation_ ^_train "
    "^_finetun ^_fine_tun ^_sft_ ^_dpo_ ^_lora_ ^_peft_ ^_freeze_ "
    "^_deepspeed_ ^_data ^_eval ^_auto_map_ ^_task_specific_ ^_id2label_ "
    "^_label2id_ _loss_ _lr_ dropout pdrop ^_optim_ ^_optimizer_";

/// Words that only attention and selection use.
constexpr StringLiteral kAttentionWords =
    "attention attn indexer ^_index_ _kv _qk _mla_ _gqa_ _mqa_ _mha_ _dsa_ "
    "_nsa_ _msa_ _csa_ _hca_ _swa_ _kda_ _moba_ window sliding _sink_ _sinks_ "
    "kpool causal bidirectional alibi _rope _mrope _nope_ rotary yarn mscale "
    "_logn_ ^_layer_type ^_layers_block_ _mtp_layer_type ^_hybrid_ ^_mamba_ "
    "^_ssm_ _prefix_lm_ _position_bias_ _rel_pos_";

/// Words that attention and selection share with the rest of a model.
constexpr StringLiteral kSharedWords =
    "_index _indices_ spars topk _top_k_ _top_p_ select candidate pool "
    "compress block chunk _local_ _global_ _head_ _heads_ _key_ _keys_ "
    "_query_ _queries_ _value_ _values_ _latent_ softmax softcap _cap_ "
    "_capping_ _scale_ _scaling_ _score_ _mask_ _stride_ dilat _span_ "
    "_budget_ _evict _retriev landmark _relative_ _linear_ ^_q_ ^_k_ ^_v_ "
    "_recent_ lookback neighbo";

/// Words that name another part of a model, and so outweigh a shared word.
constexpr StringLiteral kOtherParts =
    "moe expert _router_ _routed_ _routing_ _mlp_ _ffn_ _feed_forward_ swiglu "
    "_emb _residual_ _hc_ engram ngram _final_ _lm_head_ classif reward _mtp_ "
    "dspark medusa vision visual image video audio patch _token_id "
    "_token_index_ _mask_token_ train lora_ _grad checkpoint _args_ "
    "^_value_head_ _route_ ^_weight ^_activation_ _batch_size_ _global_step "
    "_local_rank_";

/// A section that says how weights are stored, and may say it of the cache.
constexpr StringLiteral kStorageSections =
    "quant ^_compression_config_ ^_sparsity_config_";

/// `sparseTopK` becomes "^_sparse_top_k_".
static std::string normalizeKey(StringRef key) {
  std::string name = "_" + convertToSnakeFromCamelCase(key) + "_";
  std::ranges::replace_if(name, std::not_fn(isAlnum), '_');
  return "^_" + StringRef(name).ltrim('_').str();
}

static bool matches(StringRef name, StringRef patterns) {
  return any_of(split(patterns, ' '),
                [&](StringRef pattern) { return name.contains(pattern); });
}

namespace {

/// What a field is about, which its own fields inherit.
enum class Topic : uint8_t { Unknown, Attention, OtherPart, Storage, Ignored };

} // namespace

static Topic findTopic(StringRef name, Topic section) {
  if (section == Topic::Attention || section == Topic::Storage)
    return section;
  if (matches(name, kOtherOwners))
    return Topic::Ignored;
  if (matches(name, kAttentionWords))
    return Topic::Attention;
  if (matches(name, kStorageSections))
    return Topic::Storage;
  if (section == Topic::OtherPart || matches(name, kOtherParts))
    return Topic::OtherPart;
  return matches(name, kSharedWords) ? Topic::Attention : Topic::Unknown;
}

static bool isAboutCacheType(StringRef name, Topic section) {
  // Storage sections also list weights, such as `self_attn.kv_b_proj`.
  if (!matches(name, "_kv _cache_") || name.contains("_proj"))
    return false;
  return matches(name, "quant dtype _bits_ _scheme_ _fp8_ _fp4_ _int8_") ||
         (section == Topic::Storage && matches(name, "_kv_cache_ _kvcache_"));
}

static void visit(const json::Value &value, const std::string &path,
                  Topic topic, const ReadState &state, UnreadFields &unread) {
  const json::Object *section = value.getAsObject();
  if (!section) {
    if (topic == Topic::Attention)
      unread.ofAttention.push_back("'" + path + "'");
    else if (const json::Array *list = value.getAsArray())
      for (auto [index, entry] : enumerate(*list))
        if (entry.getAsObject())
          visit(entry, path + "[" + utostr(index) + "]", topic, state, unread);
    return;
  }
  for (const auto &[key, field] : *section) {
    if (isAbsent(field) || state.understood.contains(&field))
      continue;
    std::string name = normalizeKey(key);
    std::string inner = path + (path.empty() ? "" : ".") + key.str();
    Topic own = findTopic(name, topic);
    if (own == Topic::Ignored)
      continue;
    if (topic == Topic::Attention || !isAboutCacheType(name, topic))
      visit(field, inner, own, state, unread);
    else if (auto declaration = CacheDeclaration::read(inner, field))
      unread.ofCacheQuantization.push_back(*declaration);
  }
}

UnreadFields findUnreadFields(const json::Value &config,
                              const ReadState &state) {
  UnreadFields unread;
  visit(config, "", Topic::Unknown, state, unread);
  sort(unread.ofAttention);
  std::ranges::sort(unread.ofCacheQuantization, {}, &CacheDeclaration::field);
  return unread;
}

} // namespace mlac::model
