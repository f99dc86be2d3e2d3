#include "passes/Prepare/Presets.h"

#include "lib/Support/Source.h"
#include "lib/Target/GpuTarget.h"
#include "mlir/Parser/Parser.h"
#include "passes/Prepare/Factors.h"
#include "passes/Support/StoredRows.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// The files in presets/, which the build embeds.
static constexpr std::pair<StringRef, StringRef> kBuiltIn[] = {
#include "passes/Presets.inc"
};

void Presets::takeFrom(Block &block) {
  for (PresetOp preset : llvm::to_vector(block.getOps<PresetOp>())) {
    if (!preset.getEach()) {
      preset->moveBefore(&presets, presets.end());
      continue;
    }
    // The verifier has seen that this succeeds.
    (void)preset.expandInto(presets);
    preset.erase();
  }
}

LogicalResult Presets::addFile(StringRef path, MLIRContext *context) {
  llvm::SourceMgr sources;
  if (llvm::Error error = openSource(path, sources))
    return emitError(FileLineColLoc::get(context, path, 0, 0),
                     llvm::toString(std::move(error)));
  OwningOpRef<ModuleOp> module = parseSource(sources, *context);
  if (!module)
    return failure();
  takeFrom(*module->getBody());
  for (Operation &op : *module->getBody())
    return op.emitOpError("is not allowed in a file of presets");
  return success();
}

LogicalResult Presets::addBuiltIn(MLIRContext *context) {
  Block parsed;
  for (auto [name, text] : kBuiltIn)
    if (failed(parseSourceString(text, &parsed, context, name)))
      return failure();
  takeFrom(parsed);
  return success();
}

static bool isMeasured(PresetOp preset, const Target &target) {
  return llvm::is_contained(preset.getNeeds().getAsValueRange<StringAttr>(),
                            target.getName());
}

bool suitsTarget(PresetOp preset, const Target &target) {
  const GpuTarget *gpu = target.asGpu();
  if (gpu && preset.getMinSharedBytes().value_or(0) >
                 uint64_t(gpu->getLimits().sharedBytesPerBlock))
    return false;
  return llvm::all_of(
      preset.getNeeds().getAsValueRange<StringAttr>(), [&](StringRef feature) {
        return feature == target.getName() || target.hasFeature(feature);
      });
}

Purpose getPurpose(mla::ReaderOp op) {
  using enum mla::Computation::Kind;
  mla::Computation::Kind kind = op.getComputation().kind;
  return kind == Reduction  ? Purpose::Attention
         : kind == HeadSums ? Purpose::TokenScores
                            : Purpose::BlockScores;
}

OpKind::OpKind(mla::ReaderOp op, const Target &target)
    : purpose(getPurpose(op)) {
  mla::Computation computation = op.getComputation();
  FloatType element = getProductType(op, target);
  keyBytes =
      mla::padWidth(op.getView().getType().getWidth()) * element.getWidth() / 8;
  valueWidth = mla::padWidth(computation.valueWidth);
  isLossy = computation.lossy.has_value();
  isPlainSoftmax = computation.isPlainSoftmax;
  isEncoded = computation.scalesRows;
  auto keys = cast_if_present<mla::FormatAttr>(computation.keyFormat);
  for (mla::GatherKVOp view : mla::getGathers(op.getView())) {
    isEncoded |= keys ? !isStoredAs(keys, element) : !view.isPlain();
    hasValues |= view.getValues() != nullptr;
    hasRuns &= !view.getIndices() || view.getBlockSize() > 1;
  }
  rowBytes = keyBytes + (hasValues ? valueWidth * element.getWidth() / 8 : 0);
  // Parts that differ pass through registers, where they are added up.
  hasRuns &= isEncoded || areAlike(mla::getGathers(op.getView()));
}

/// The first of `preset`'s conditions that an op of `kind` fails; empty if
/// none.
static std::string findUnmet(PresetOp preset, const OpKind &kind,
                             bool mustBeExact) {
  uint64_t width = kind.valueWidth, row = kind.rowBytes,
           keyBytes = preset.getMaxKeyBytes().value_or(kind.keyBytes);
  auto meets = [&](uint64_t larger, uint64_t smaller) {
    return mustBeExact ? larger == smaller : larger >= smaller;
  };
  std::pair<bool, StringRef> conditions[] = {
      {width >= preset.getMinValueWidth().value_or(width), "min_value_width"},
      {width <= preset.getMaxValueWidth().value_or(width), "max_value_width"},
      {meets(keyBytes, kind.keyBytes), "max_key_bytes"},
      {row >= preset.getMinRowBytes().value_or(row), "min_row_bytes"},
      {row <= preset.getMaxRowBytes().value_or(row), "max_row_bytes"},
      {meets(kind.isEncoded, preset.getEncoded()), "encoded"},
      // Plain runs are what boxes can copy.
      {!preset.getRuns() || kind.isEncoded == preset.getEncoded(), "runs"},
      {meets(kind.hasValues, preset.getOwnValues()), "own_values"},
      {meets(kind.hasRuns, preset.getRuns()), "runs"},
      {meets(kind.isLossy, preset.getLossy()), "lossy"},
      {kind.isPlainSoftmax || kind.purpose != Purpose::Attention ||
           !preset.getSchedule().getSlack(),
       "slack"}};
  for (auto [isMet, name] : conditions)
    if (!isMet)
      return name.str();
  return "";
}

/// The same for a preset that suits the op's purpose and its target.
static std::string findUnmet(PresetOp preset, mla::ReaderOp user,
                             const OpKind &kind, const Target &target) {
  std::optional<Factors> factors = preset.getSchedule().getFactors();
  if (factors && !findObstacle(*factors, user, target).empty())
    return "factors";
  return findUnmet(preset, kind, isMeasured(preset, target));
}

SmallVector<PresetOp> Presets::list(const Target &target, mla::ReaderOp user,
                                    bool areGrouped) {
  OpKind kind(user, target);
  return llvm::filter_to_vector(getAll(), [&](PresetOp preset) {
    return preset.getPurpose() == kind.purpose && suitsTarget(preset, target) &&
           preset.getSchedule().getMaxUnion().has_value() == areGrouped &&
           findUnmet(preset, user, kind, target).empty();
  });
}

bool mayGroup(mla::ReaderOp op) {
  SmallVector<mla::GatherKVOp> views = mla::getGathers(op.getView());
  return getPurpose(op) == Purpose::Attention && !views.empty() &&
         views.front().getIndices();
}

VariantAttr Presets::selectGrouped(StringRef name, const Target &target,
                                   mla::ReaderOp user) {
  if (!mayGroup(user) || user.getComputation().isBatchInvariant)
    return nullptr;
  for (PresetOp preset : list(target, user, /*areGrouped=*/true))
    if (name.empty() || preset.getName() == name)
      return VariantAttr::get(user->getContext(), preset.getName(),
                              std::nullopt, std::nullopt, preset.getSchedule());
  return nullptr;
}

static std::string describe(const OpKind &kind) {
  std::string text = stringifyPurpose(kind.purpose).str();
  text += llvm::formatv(" with keys of {0} bytes", kind.keyBytes);
  if (kind.purpose == Purpose::Attention)
    text += llvm::formatv(", values {0} wide", kind.valueWidth);
  for (auto [holds, name] : {std::pair(kind.isEncoded, "encoded"),
                             {kind.hasValues, "own_values"},
                             {kind.hasRuns, "runs"},
                             {kind.isLossy, "lossy"}})
    if (holds)
      text += llvm::formatv(", {0}", name);
  return text;
}

static std::string describe(PresetOp preset) {
  auto place = preset.getLoc()->findInstanceOf<FileLineColLoc>();
  return !place
             ? llvm::formatv("'{0}'", preset.getName()).str()
             : llvm::formatv("'{0}' ({1}:{2})", preset.getName(),
                             place.getFilename().getValue(), place.getLine());
}

std::string Presets::explain(ArrayRef<VariantAttr> variants, StringRef name,
                             const Target &target, mla::ReaderOp user) {
  OpKind kind(user, target);
  std::string text =
      llvm::formatv("on {0}, the op is {1}", target.getName(), describe(kind));
  if (!name.empty())
    text += llvm::formatv(", and asks for '{0}'", name);
  bool isOnly = llvm::all_of(variants, [](VariantAttr variant) {
    return describeLimits(variant).empty();
  });
  // For each condition, the presets since the last chosen one that fail it.
  llvm::MapVector<std::string, SetVector<StringRef>,
                  std::map<std::string, unsigned>>
      passed;
  for (PresetOp preset : getAll()) {
    if (preset.getPurpose() != kind.purpose || !suitsTarget(preset, target) ||
        preset.getSchedule().getMaxUnion() ||
        (!name.empty() && preset.getName() != name))
      continue;
    if (std::string unmet = findUnmet(preset, user, kind, target);
        !unmet.empty()) {
      passed[unmet].insert(preset.getName());
      continue;
    }
    const auto *variant = llvm::find_if(variants, [&](VariantAttr own) {
      return own.getName() == preset.getName() &&
             own.getSchedule() == preset.getSchedule();
    });
    if (variant == variants.end())
      continue;
    for (auto &[unmet, names] : passed)
      text += llvm::formatv("\npassed over for '{0}': {1}", unmet,
                            llvm::join(names, ", "));
    passed.clear();
    std::string limits = describeLimits(*variant);
    text += llvm::formatv("\n{0} is the first that applies to {1}",
                          describe(preset),
                          !limits.empty() ? "calls of up to " + limits
                          : isOnly        ? "any call"
                                          : "all other calls");
  }
  for (PresetOp preset : list(target, user, /*areGrouped=*/true))
    if (preset.getSchedule() == variants.front().getSchedule())
      return text + "\n" + describe(preset) +
             " is the first that applies to groups of queries in long calls";
  return text;
}

std::string describeLimits(VariantAttr variant) {
  SmallVector<std::string, 2> limits;
  if (std::optional<int64_t> heads = variant.getMaxHeads())
    limits.push_back(llvm::formatv("{0} heads", *heads));
  if (std::optional<int64_t> queries = variant.getMaxQueries())
    limits.push_back(llvm::formatv("{0} queries", *queries));
  return llvm::join(limits, ", ");
}

/// Whether `earlier` serves every call that `later` would.
static bool shadows(PresetOp earlier, PresetOp later) {
  return earlier.getMaxHeads().value_or(UINT64_MAX) >=
             later.getMaxHeads().value_or(UINT64_MAX) &&
         earlier.getMaxQueries().value_or(UINT64_MAX) >=
             later.getMaxQueries().value_or(UINT64_MAX);
}

/// Puts `measured` before the preset that would serve a call at its limits, so
/// that those for smaller calls keep them.
static void insertMeasured(SmallVectorImpl<PresetOp> &presets,
                           PresetOp measured) {
  if (presets.empty())
    return presets.push_back(measured);
  // The last serves all other calls, whatever its own limits.
  PresetOp last = presets.back();
  auto *place = llvm::find_if(presets, [&](PresetOp preset) {
    return preset == last || shadows(preset, measured);
  });
  bool hasLimit = measured.getMaxHeads() || measured.getMaxQueries();
  place = presets.insert(place, measured);
  presets.erase(std::remove_if(place + 1, presets.end(),
                               [&](PresetOp later) {
                                 return later == last
                                            ? !hasLimit
                                            : shadows(measured, later);
                               }),
                presets.end());
}

/// Keeps the presets that calls with `heads` to a KV head can reach.
static void keepReachable(SmallVectorImpl<PresetOp> &presets, uint64_t heads,
                          mla::ReaderOp op) {
  PresetOp last = presets.back();
  llvm::erase_if(presets, [&](PresetOp preset) {
    return preset != last && preset.getMaxHeads().value_or(heads) < heads;
  });
  // Otherwise a request's queries count towards `max_heads`.
  if (getPurpose(op) != Purpose::TokenScores &&
      !mla::getGathers(op.getView()).front().getIndices())
    return;
  auto *sure = llvm::find_if(presets, [&](PresetOp preset) {
    return preset == last || !preset.getMaxQueries();
  });
  // A tile of scores has room for only so many heads, and the last for most.
  bool keepsLast = getPurpose(op) != Purpose::Attention && *sure != last;
  presets.erase(sure + 1, presets.end() - keepsLast);
}

FailureOr<SmallVector<VariantAttr>>
Presets::select(StringRef name, const Target &target, mla::ReaderOp user) {
  SmallVector<PresetOp> chosen, measured;
  llvm::SetVector<StringRef> others;
  for (PresetOp preset : list(target, user)) {
    others.insert(preset.getName());
    if (!name.empty() && preset.getName() != name)
      continue;
    if (isMeasured(preset, target))
      measured.push_back(preset);
    else if (llvm::none_of(chosen, [&](PresetOp earlier) {
               return shadows(earlier, preset);
             }))
      chosen.push_back(preset);
  }
  // Of two with the same limits, the one inserted later stays.
  for (PresetOp preset : llvm::reverse(measured))
    insertMeasured(chosen, preset);
  if (auto heads = user.getTypicalHeads(); heads && !chosen.empty())
    keepReachable(chosen, *heads, user);
  if (!chosen.empty())
    return llvm::map_to_vector(chosen, [&](PresetOp preset) {
      auto limit = [&](std::optional<int64_t> own) {
        return preset == chosen.back() ? std::nullopt : own;
      };
      return VariantAttr::get(
          user->getContext(), preset.getName(), limit(preset.getMaxHeads()),
          limit(preset.getMaxQueries()), preset.getSchedule());
    });

  OpKind kind(user, target);
  InFlightDiagnostic error = emitError(user->getLoc(), "no preset ");
  if (!name.empty())
    error << "named '" << name << "' ";
  error << "applies to target '" << target.getName() << "' ";
  if (kind.purpose == Purpose::Attention)
    error << "with values of width " << kind.valueWidth;
  else
    error << "for " << stringifyPurpose(kind.purpose) << " with keys "
          << user.getView().getType().getWidth()
          << " wide, which its products take as " << kind.keyBytes << " bytes";
  if (!others.empty())
    error << "; these do: " << others.getArrayRef();
  return error;
}

NameLoc Presets::locate(VariantAttr variant, const Target &target,
                        mla::ReaderOp user) {
  bool isGrouped = variant.getSchedule().getMaxUnion().has_value();
  PresetOp source =
      *llvm::find_if(list(target, user, isGrouped), [&](PresetOp preset) {
        return preset.getName() == variant.getName() &&
               preset.getSchedule() == variant.getSchedule();
      });
  return NameLoc::get(source.getNameAttr(), source.getLoc());
}

void recordPresets(mla::ReaderOp op, ArrayRef<NameLoc> presets) {
  MLIRContext *context = op->getContext();
  op->setLoc(FusedLoc::get(
      context, op->getLoc(),
      ArrayAttr::get(context, llvm::to_vector_of<Attribute>(presets))));
}

Location getWrittenLoc(mla::ReaderOp op) {
  auto fused = dyn_cast<FusedLocWith<ArrayAttr>>(op->getLoc());
  return fused ? fused.getLocations().front() : op->getLoc();
}

SmallVector<NameLoc> takeRecordedPresets(mla::ReaderOp op) {
  auto fused = dyn_cast<FusedLocWith<ArrayAttr>>(op->getLoc());
  if (!fused || !llvm::all_of(fused.getMetadata(), llvm::IsaPred<NameLoc>))
    return {};
  op->setLoc(fused.getLocations().front());
  return llvm::to_vector(fused.getMetadata().getAsRange<NameLoc>());
}

SmallVector<PresetOp> Presets::getNamed(StringRef name) {
  return llvm::filter_to_vector(
      getAll(), [&](PresetOp preset) { return preset.getName() == name; });
}

bool Presets::areAllGrouped(StringRef name) {
  SmallVector<PresetOp> named = getNamed(name);
  return !named.empty() && llvm::all_of(named, [](PresetOp preset) {
    return preset.getSchedule().getMaxUnion().has_value();
  });
}

bool Presets::areForOthers(StringRef name, mla::ReaderOp user) {
  SmallVector<PresetOp> named = getNamed(name);
  return !named.empty() && llvm::none_of(named, [&](PresetOp preset) {
    return preset.getPurpose() == getPurpose(user);
  });
}

bool isVariantList(Attribute attr) {
  auto list = dyn_cast_if_present<ArrayAttr>(attr);
  if (!list || list.empty() || !llvm::all_of(list, llvm::IsaPred<VariantAttr>))
    return false;
  auto last = cast<VariantAttr>(list.getValue().back());
  return !last.getMaxHeads() && !last.getMaxQueries();
}

} // namespace mlac
