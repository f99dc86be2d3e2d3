#include "lib/Model/ModelKernels.h"

#include "lib/Model/Formats.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace mlac::model {

using Kind = ModelConfig::Kind;
using Formats = SmallVector<std::string>;

namespace {

class KernelList {
public:
  explicit KernelList(const ModelConfig &model) : model(model) {}

  void addAttention(StringRef format);
  void addPrefill();
  void addTokenIndexer(const Indexer &indexer, StringRef format);
  void addBlockIndexer(const Indexer &indexer, StringRef format);
  void addWriters(StringRef format, int64_t width);

  std::vector<StockKernel> kernels;

private:
  /// Adds a kernel for each way to choose among the `{a,b}` of `pattern`.
  void add(const Twine &pattern, int64_t typicalHeads = 0);
  void attend(StringRef format, const Twine &options);

  const ModelConfig &model;
};

} // namespace

void KernelList::add(const Twine &pattern, int64_t typicalHeads) {
  std::string text = pattern.str();
  auto [before, rest] = StringRef(text).split('{');
  if (rest.empty()) {
    kernels.push_back({cantFail(KernelName::parse(text)), typicalHeads});
    return;
  }
  auto [choices, after] = rest.split('}');
  for (StringRef choice : split(choices, ','))
    add(before + choice + after, typicalHeads);
}

void KernelList::attend(StringRef format, const Twine &options) {
  add(formatv("attention.cache={0}.q={1}.width={2}.d_v={3}{4}", format,
              model.element, model.width, model.valueWidth, options),
      model.heads / model.kvHeads);
}

void KernelList::addAttention(StringRef format) {
  StringRef scale = format.starts_with("fp8") ? "{,.tensor_scale}" : "";
  if (model.kind == Kind::Blocks) {
    // Values have no format, only a type.
    if (!scale.empty())
      format = format == "fp8" ? "e4m3" : "e4m3_fnuz";
    std::string paged =
        (".values.paged.table.causal{.batched,.query_offsets}" + scale).str();
    attend(format, paged + ".lengths");
    attend(format,
           paged + ".indices.offset.block=" + Twine(model.indexer->block));
  } else if (model.kind == Kind::Compressed) {
    std::string window = ".batched.paged.one_head.indices.sink";
    std::string extra =
        (".extra.extra_paged.extra_one_head.extra_indices.extra_cache=" +
         format)
            .str();
    attend(format, window + "{,.empty_positive}{,.lengths}");
    attend(format,
           window + extra +
               "{.empty_positive,.empty_positive.lengths}{,.extra_lengths}");
    attend(format, window + extra + "{,.lengths.extra_lengths}");
  } else if (model.indexer) {
    attend(format, ".batched.paged.one_head.indices{,.empty_positive,.empty_"
                   "positive.lengths}" +
                       scale);
    attend(format, ".indices{,.paged.one_head}" + scale);
  } else {
    attend(format, ".batched.paged.table.lengths{.causal,.causal.empty_"
                   "positive,.empty_positive}" +
                       scale);
    attend(format, ".one_head.offsets.query_offsets.causal" + scale);
  }
}

/// From rows that are not yet quantised, whatever the cache's format.
void KernelList::addPrefill() {
  if (model.kind != Kind::Blocks && model.indexer)
    attend(model.element,
           Twine(".indices.empty_positive.max_logits{,.lengths}") +
               (model.kind == Kind::Compressed ? ".sink" : ""));
  if (!model.prefillWidth)
    return;
  // Earlier chunks of a prompt are attended to with no mask, and then merged.
  add(formatv("attention.cache={0}.q={0}.width={1}.d_v={2}", model.element,
              model.prefillWidth, model.prefillValueWidth) +
          ".values.offsets.query_offsets{,.causal}",
      model.kind == Kind::Blocks ? model.heads / model.kvHeads : 1);
  add(formatv("merge.outs={0}.d_v={1}", model.element,
              model.prefillValueWidth));
}

void KernelList::addTokenIndexer(const Indexer &indexer, StringRef format) {
  StringRef fnuz = format.ends_with("_fnuz") ? "_fnuz" : "";
  std::string scores = formatv("scores.weights.one_head.width={0}.q=e4m3{1}",
                               indexer.width, fnuz);
  std::string blockwise = formatv("fp8_by_{0}", indexer.width);
  add(scores + ".batched.paged.table{,.clean}{.ends,.lengths.causal}.cache=" +
          format,
      indexer.heads);
  add(scores + ".cache=" + blockwise + fnuz +
          "{.batched.by_request,.starts.ends}",
      indexer.heads);
  add(scores + ".cache=" + blockwise + fnuz +
          ".starts.ends{.clean,.relative,.clean.relative}",
      indexer.heads);
  add("topk.scores=f32.rank=2.lengths{,.starts}{,.table,.keep_hidden}");
  add("quantize.rows=" + model.element + ".width=" + Twine(indexer.width) +
      ".format=" + blockwise + "{,_pow2}" + fnuz);
}

void KernelList::addBlockIndexer(const Indexer &indexer, StringRef format) {
  std::string scores = formatv("scores.paged.table.score_block={0}.width={1}",
                               indexer.block, indexer.width);
  if (format.contains("fp4")) {
    scores += formatv(".page_size=128.offsets.lengths.cumulative.query_offsets."
                      "clean.q={0}.cache={0}",
                      format);
    add(scores + "{,_interleaved.q_interleaved}{,.causal,.causal.offset}",
        indexer.heads);
    add("interleave{,.paged}.count=" +
        Twine(NamedFormat::find(format, indexer.width)->scalesApart));
    add(formatv("quantize.rows={0}.width={1}.format={2}", model.element,
                indexer.width, format));
  } else {
    add(scores + ".causal.offset.clean{.batched,.query_offsets}.q=" +
            model.element + ".cache=" + format,
        indexer.heads);
  }
  std::string topk = "topk.scores=f32.lengths{.rank=3,.rank=4.window_rank=2}";
  for (auto [key, count] :
       {std::pair(".first=", indexer.first), {".last=", indexer.last}})
    if (count)
      topk += key + std::to_string(count);
  add(topk);
}

void KernelList::addWriters(StringRef format, int64_t width) {
  StringRef fnuz = format.consume_back("_fnuz") ? "_fnuz" : "";
  StringRef rounding = format == "deepseek_v32"  ? "{,_unrounded}"
                       : format == "indexer_fp8" ? "{,_pow2}"
                                                 : "";
  std::string rows = formatv(".rows={0}.width={1}", model.element, width);
  std::string cache = rows + ".paged{.slots=i32,.slots=i64}" +
                      (format == "fp8" ? "{,.tensor_scale}" : "") +
                      ".cache=" + format.str();
  add("store" + cache + rounding + fnuz);
  add("gather" + cache + fnuz);
  if (format == "deepseek_v32")
    add("quantize" + rows + ".format=" + format + rounding + fnuz);
}

/// Of attention, or else of the indexer. The usual ones come first.
static std::pair<Formats, size_t> listFormats(const ModelConfig &model,
                                              bool ofIndexer) {
  if (ofIndexer && !model.indexer)
    return {};
  if (ofIndexer && model.kind == Kind::Blocks)
    return {{"indexer_" + model.element, "indexer_mxfp4", "indexer_nvfp4"}, 2};
  if (ofIndexer)
    return {{"indexer_fp8", "indexer_fp8_fnuz", "indexer_mxfp4"}, 1};
  if (model.kind == Kind::Blocks)
    return {{model.element, "fp8", "fp8_fnuz"}, 1};

  Formats formats{model.element, "fp8", "fp8_fnuz", "mxfp4", "nvfp4"};
  std::string own =
      model.kind == Kind::Compressed ? "deepseek_v4" : "deepseek_v32";
  if (model.element != "bf16" || !NamedFormat::find(own, model.width))
    return {formats, 1};
  formats.insert(formats.begin() + (model.kind != Kind::Compressed), own);
  formats.push_back(own + "_fnuz");
  return {formats, model.kind == Kind::Latent && model.indexer ? 2 : 1};
}

static Formats choose(const std::pair<Formats, size_t> &known,
                      ArrayRef<std::string> wanted) {
  Formats chosen = filter_to_vector(known.first, [&](StringRef format) {
    return is_contained(wanted, format);
  });
  return chosen.empty()
             ? Formats(ArrayRef(known.first).take_front(known.second))
             : chosen;
}

Expected<std::vector<StockKernel>> listKernels(const ModelConfig &model,
                                               ArrayRef<std::string> formats) {
  auto ofAttention = listFormats(model, false),
       ofIndexer = listFormats(model, true);
  Formats known = ofAttention.first;
  known.append(ofIndexer.first);
  for (StringRef format : formats)
    if (!is_contained(known, format))
      return createStringError("model '" + model.name +
                               "' has no cache format '" + format + "', only " +
                               join(known, ", "));
  if (!model.cacheQuantizationField.empty() &&
      std::ranges::find_first_of(formats, ofAttention.first) == formats.end())
    return createStringError(model.cacheQuantizationField +
                             " declares a quantised KV cache; name its format "
                             "with --cache-format, as one of " +
                             join(ofAttention.first, ", "));

  KernelList list(model);
  list.addPrefill();
  for (StringRef format : choose(ofAttention, formats)) {
    list.addAttention(format);
    list.addWriters(format, model.width);
  }
  for (StringRef format : choose(ofIndexer, formats)) {
    const Indexer &indexer = *model.indexer;
    if (indexer.block && format.consume_front("indexer_"))
      list.addBlockIndexer(indexer, format);
    else
      list.addTokenIndexer(indexer, format);
    list.addWriters(format, indexer.width);
  }
  return std::move(list.kernels);
}

} // namespace mlac::model
