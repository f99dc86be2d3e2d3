#include "passes/Tiling/Presets.h"

#include "lib/Support/Source.h"
#include "lib/Target/GpuTarget.h"
#include "mlir/Parser/Parser.h"
#include "passes/Tiling/Factors.h"
#include "passes/Tiling/Keys.h"
#include "passes/Tiling/StoredRows.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// The files in presets/, which the build embeds.
static constexpr std::pair<StringRef, StringRef> kBuiltIn[] = {
#include "passes/Presets.inc"
};

void Presets::takeFrom(Block &block) {
  for (PresetOp preset : llvm::to_vector(block.getOps<PresetOp>()))
    preset->moveBefore(&presets, presets.end());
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
  for (auto [name, text] : kBuiltIn)
    if (failed(parseSourceString(text, &presets, context, name)))
      return failure();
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
  auto scores = dyn_cast<mla::IndexScoresOp>(*op);
  if (!scores)
    return Purpose::Attention;
  return scores.getBlock() ? Purpose::BlockScores : Purpose::TokenScores;
}

OpKind::OpKind(mla::ReaderOp op, const Target &target)
    : purpose(getPurpose(op)) {
  FloatType element = getProductType(op, target);
  keyBytes = op.getView().getType().getWidth() * element.getWidth() / 8;
  auto attention = dyn_cast<mla::AttentionOp>(*op);
  if (attention) {
    valueWidth = attention.getValueWidth();
    isLossy = attention.getLossy().has_value();
  }
  for (mla::GatherKVOp view : mla::getGathers(op.getView())) {
    isEncoded |= attention
                     ? !view.isPlain()
                     : !isStoredAs(view.getStorage().getFormat(), element);
    hasValues |= view.getValues() != nullptr;
    hasRuns &= !view.getIndices() || view.getBlockSize() > 1;
  }
  // Parts that differ pass through registers, where they are added up.
  hasRuns &= isEncoded || areAlike(mla::getGathers(op.getView()));
}

static bool suitsKind(PresetOp preset, const OpKind &kind, bool mustBeExact) {
  uint64_t width = kind.valueWidth,
           keyBytes = preset.getMaxKeyBytes().value_or(kind.keyBytes);
  auto meets = [&](uint64_t larger, uint64_t smaller) {
    return mustBeExact ? larger == smaller : larger >= smaller;
  };
  return preset.getPurpose() == kind.purpose &&
         width >= preset.getMinValueWidth().value_or(width) &&
         width <= preset.getMaxValueWidth().value_or(width) &&
         meets(keyBytes, kind.keyBytes) &&
         meets(kind.isEncoded, preset.getEncoded()) &&
         // Plain runs are what boxes can copy.
         (!preset.getRuns() || kind.isEncoded == preset.getEncoded()) &&
         meets(kind.hasValues, preset.getOwnValues()) &&
         meets(kind.hasRuns, preset.getRuns()) &&
         meets(kind.isLossy, preset.getLossy());
}

SmallVector<PresetOp> Presets::list(const Target &target, mla::ReaderOp user) {
  OpKind kind(user, target);
  return llvm::filter_to_vector(
      presets.getOps<PresetOp>(), [&](PresetOp preset) {
        std::optional<Factors> factors = preset.getSchedule().getFactors();
        return suitsTarget(preset, target) &&
               (!factors || findObstacle(*factors, user, target).empty()) &&
               suitsKind(preset, kind, isMeasured(preset, target));
      });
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
  PresetOp source = *llvm::find_if(list(target, user), [&](PresetOp preset) {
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

SmallVector<NameLoc> takeRecordedPresets(mla::ReaderOp op) {
  auto fused = dyn_cast<FusedLocWith<ArrayAttr>>(op->getLoc());
  if (!fused || !llvm::all_of(fused.getMetadata(), llvm::IsaPred<NameLoc>))
    return {};
  op->setLoc(fused.getLocations().front());
  return llvm::to_vector(fused.getMetadata().getAsRange<NameLoc>());
}

bool Presets::areForOthers(StringRef name, mla::ReaderOp user) {
  auto named =
      llvm::filter_to_vector(presets.getOps<PresetOp>(), [&](PresetOp preset) {
        return preset.getName() == name;
      });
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
