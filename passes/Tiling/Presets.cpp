#include "passes/Tiling/Presets.h"

#include "lib/Support/Source.h"
#include "lib/Target/GpuTarget.h"
#include "mlir/Parser/Parser.h"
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
    return emitError(UnknownLoc::get(context),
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

static bool suitsTarget(PresetOp preset, const Target &target) {
  const GpuTarget *gpu = target.asGpu();
  if (gpu && preset.getMinSharedBytes().value_or(0) >
                 uint64_t(gpu->getLimits().sharedBytesPerBlock))
    return false;
  return llvm::all_of(
      preset.getNeeds().getAsValueRange<StringAttr>(),
      [&](StringRef feature) { return target.hasFeature(feature); });
}

static bool suitsWidth(PresetOp preset, uint64_t width) {
  return width >= preset.getMinValueWidth().value_or(width) &&
         width <= preset.getMaxValueWidth().value_or(width);
}

static bool isEncoded(mla::AttentionOp op) {
  return !llvm::all_of(mla::getGathers(op.getView()),
                       std::mem_fn(&mla::GatherKVOp::isPlain));
}

FailureOr<SmallVector<VariantAttr>>
Presets::select(StringRef name, const Target &target, mla::AttentionOp user) {
  int64_t valueWidth = user.getValueWidth();
  SmallVector<PresetOp> chosen;
  llvm::SetVector<StringRef> others;
  uint64_t served = 0;
  for (PresetOp preset : presets.getOps<PresetOp>()) {
    if (!suitsTarget(preset, target) || !suitsWidth(preset, valueWidth) ||
        (preset.getEncoded() && !isEncoded(user)))
      continue;
    others.insert(preset.getName());
    uint64_t heads = preset.getMaxHeads().value_or(UINT64_MAX);
    if ((name.empty() || preset.getName() == name) && heads > served) {
      chosen.push_back(preset);
      served = heads;
    }
  }
  if (!chosen.empty())
    return llvm::map_to_vector(chosen, [&](PresetOp preset) {
      std::optional<int64_t> heads =
          preset == chosen.back() ? std::nullopt : preset.getMaxHeads();
      return VariantAttr::get(user->getContext(), preset.getName(), heads,
                              preset.getSchedule());
    });

  InFlightDiagnostic error = emitError(user->getLoc(), "no preset ");
  if (!name.empty())
    error << "named '" << name << "' ";
  error << "applies to target '" << target.getName()
        << "' with values of width " << valueWidth;
  if (!others.empty())
    error << "; these do: " << others.getArrayRef();
  return error;
}

bool isVariantList(Attribute attr) {
  auto list = dyn_cast_if_present<ArrayAttr>(attr);
  return list && !list.empty() &&
         llvm::all_of(list, llvm::IsaPred<VariantAttr>) &&
         !cast<VariantAttr>(list.getValue().back()).getMaxHeads();
}

} // namespace mlac
