#include "lib/Model/ModelKernels.h"

#include "lib/Model/KernelSets.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;
using std::to_string;

namespace mlac::model {

namespace {

/// A format that one of the model's caches can have.
struct CacheFormat {
  /// Its name for `--cache-format`.
  std::string option;
  bool isDefault;
  /// The cache's set of kernels, and the variables to expand it with.
  Attribute kernels;
  Variables variables;
};

using CacheFormats = std::vector<CacheFormat>;

} // namespace

static Variables getVariables(const ModelConfig &model) {
  // An option whose value is empty is left out of a kernel's name.
  auto unlessZero = [](int64_t n) { return n ? to_string(n) : ""; };
  auto asFlag = [](bool isSet) { return isSet ? kFlagValue.str() : ""; };
  Variables variables{
      {"sink", asFlag(model.hasSink)},
      {"window", unlessZero(model.window)},
      {"dtype", model.dtype},
      {"width", to_string(model.width)},
      {"value_width", to_string(model.valueWidth)},
      {"prefill_width", to_string(model.prefillWidth)},
      {"prefill_value_width", to_string(model.prefillValueWidth)},
      {"heads_per_kv_head", to_string(model.heads / model.kvHeads)}};
  if (const std::optional<Indexer> &indexer = model.indexer) {
    variables["index_heads"] = to_string(indexer->heads);
    variables["block"] = unlessZero(indexer->block);
    variables["first"] = unlessZero(indexer->first);
    variables["last"] = unlessZero(indexer->last);
    variables["pool"] = to_string(indexer->pool);
    variables["tail"] = asFlag(indexer->hasTail);
    variables["candidate_block"] = unlessZero(indexer->candidateBlock);
  }
  return variables;
}

/// Whether any 16-bit elements of the format have the activations' type.
static bool suitsActivations(const RowStorage &storage, Type activations) {
  return !storage.format ||
         llvm::all_of(storage.format.getSegments(), [&](mla::SegmentAttr s) {
           return s.getType().getWidth() != 16 || s.getType() == activations;
         });
}

/// Lists those of the cache's `formats` that suit the model's width and type.
static Expected<CacheFormats> listCacheFormats(Attribute description,
                                               int64_t width,
                                               const ModelConfig &model,
                                               const FormatTable &table) {
  auto cache = dyn_cast_if_present<DictionaryAttr>(description);
  auto entries = cache ? cache.getAs<ArrayAttr>("formats") : nullptr;
  if (!entries)
    return refuseAttribute("a cache, with an array of 'formats'", description);
  auto prefix = cache.getAs<StringAttr>("prefix");
  Type activations = findElementType(model.dtype, table.getContext());
  Variables variables = getVariables(model);
  variables["width"] = to_string(width);

  CacheFormats formats;
  for (Attribute entry : entries) {
    auto marked = dyn_cast<DictionaryAttr>(entry);
    auto text = marked ? marked.getAs<StringAttr>("default")
                       : dyn_cast<StringAttr>(entry);
    if (!text)
      return refuseAttribute(R"("format" or {default = "format"})", entry);
    Expected<std::string> name = substitute(text, variables);
    if (!name)
      return name.takeError();
    auto storage = llvm::expectedToOptional(table.find(*name, width));
    if (!storage || !suitsActivations(*storage, activations))
      continue;
    CacheFormat format{(prefix ? prefix.str() : "") + *name, bool(marked),
                       cache.get("kernels"), variables};
    format.variables["format"] = *name;
    format.variables["fnuz"] = name->ends_with(kFnuzSuffix) ? kFnuzSuffix : "";
    format.variables["scales_per_row"] = to_string(storage->scalesPerRow);
    formats.push_back(std::move(format));
  }
  return formats;
}

/// The requested formats; failing those, the defaults; failing those, the
/// first.
static CacheFormats chooseFormats(CacheFormats formats,
                                  ArrayRef<std::string> requested) {
  auto isRequested = [&](const CacheFormat &format) {
    return llvm::is_contained(requested, format.option);
  };
  auto isDefault = [](const CacheFormat &format) { return format.isDefault; };
  if (llvm::any_of(formats, isRequested))
    std::erase_if(formats, std::not_fn(isRequested));
  else if (llvm::any_of(formats, isDefault))
    std::erase_if(formats, std::not_fn(isDefault));
  else if (!formats.empty())
    formats.resize(1);
  return formats;
}

static SmallVector<StringRef> listOptions(const CacheFormats &formats) {
  return llvm::map_to_vector(formats, [](const CacheFormat &format) {
    return StringRef(format.option);
  });
}

static Error checkRequested(const ModelConfig &model,
                            ArrayRef<std::string> requested,
                            const CacheFormats &ofAttention,
                            const CacheFormats &ofIndexer) {
  SmallVector<StringRef> known = listOptions(ofAttention);
  known.append(listOptions(ofIndexer));
  for (StringRef format : requested)
    if (!llvm::is_contained(known, format))
      return llvm::createStringError("model '" + model.name +
                                     "' has no cache format '" + format +
                                     "', only " + llvm::join(known, ", "));
  return Error::success();
}

/// Adds the format that the checkpoint declares, unless one of attention's is
/// `requested`.
static Error addDeclared(const ModelConfig &model, const KernelSets &sets,
                         const CacheFormats &ofAttention,
                         std::vector<std::string> &requested) {
  SmallVector<StringRef> known = listOptions(ofAttention);
  if (std::ranges::find_first_of(requested, known) != requested.end())
    return Error::success();
  auto table = cast<DictionaryAttr>(sets.lookup("declared_formats"));
  auto findFormat = [&](StringRef spelling) {
    auto format = table.getAs<StringAttr>(spelling);
    return format ? format.str() : "";
  };
  for (const auto &[field, spelling] : model.cacheDeclarations) {
    std::string format = findFormat(spelling);
    if (!llvm::is_contained(known, format) ||
        format != findFormat(model.cacheDeclarations.front().spelling))
      return llvm::createStringError(
          field +
          " declares a quantised KV cache; name its format with "
          "--cache-format, as one of " +
          llvm::join(known, ", "));
    requested.push_back(format);
  }
  return Error::success();
}

static Error addKernels(const ModelConfig &model, const KernelSets &sets,
                        const FormatTable &formats,
                        std::vector<std::string> requested,
                        std::vector<StockKernel> &kernels) {
  auto layer = dyn_cast_if_present<DictionaryAttr>(sets.lookup(model.layer));
  if (!layer)
    return refuseAttribute("the layer '" + model.layer + "'",
                           sets.lookup(model.layer));

  CacheFormats ofAttention, ofIndexer;
  auto readCache = [&](StringRef key, int64_t width, CacheFormats &result) {
    return listCacheFormats(sets.resolve(layer.get(key)), width, model, formats)
        .moveInto(result);
  };
  if (Error error = readCache("attention", model.width, ofAttention))
    return error;
  if (model.indexer)
    if (Error error = readCache("indexer", model.indexer->width, ofIndexer))
      return error;
  // Layers with a window take those of the model's formats that they have.
  if (!model.window)
    if (Error error = checkRequested(model, requested, ofAttention, ofIndexer))
      return error;
  if (Error error = addDeclared(model, sets, ofAttention, requested))
    return error;

  if (Error error =
          sets.expand(layer.get("prefill"), getVariables(model), kernels))
    return error;
  for (const CacheFormats *cache : {&ofAttention, &ofIndexer})
    for (const CacheFormat &format : chooseFormats(*cache, requested))
      if (Error error = sets.expand(format.kernels, format.variables, kernels))
        return error;
  for (const ModelConfig &window : model.windowLayers)
    if (Error error = addKernels(window, sets, formats, requested, kernels))
      return error;
  return Error::success();
}

Expected<std::vector<StockKernel>> listKernels(const ModelConfig &model,
                                               ArrayRef<std::string> requested,
                                               const FormatTable &formats) {
  std::vector<DataFile> files{
#include "lib/Model/Models.inc"
  };
  auto definitions = parseDefinitions(files, formats.getContext());
  if (!definitions)
    return definitions.takeError();
  std::vector<StockKernel> kernels;
  if (Error error = addKernels(model, KernelSets(std::move(*definitions)),
                               formats, requested, kernels))
    return error;
  return kernels;
}

} // namespace mlac::model
