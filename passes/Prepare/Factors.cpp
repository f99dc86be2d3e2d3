#include "passes/Prepare/Factors.h"

#include "lib/Target/GpuTarget.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/Support/StoredRows.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

FloatType findCommonCodes(mla::FormatAttr queries, mla::FormatAttr keys,
                          const Target &target) {
  FloatType codes = queries ? queries.getPlainFp8() : nullptr;
  return codes && keys && isStoredAs(queries, codes) &&
                 isStoredAs(keys, codes) && target.asGpu() &&
                 target.asGpu()->multiplies(codes)
             ? codes
             : nullptr;
}

FloatType getProductType(mla::ReaderOp op, const Target &target) {
  mla::Computation computation = op.getComputation();
  FloatType codes = findCommonCodes(
      cast_if_present<mla::FormatAttr>(computation.queryFormat),
      cast_if_present<mla::FormatAttr>(computation.keyFormat), target);
  return codes ? codes
               : cast<FloatType>(op.getView().getType().getElementType());
}

/// Any other state than a softmax's may cancel in its merge or its epilogue,
/// which would magnify the rounding.
Type getPartialType(ScheduleAttr schedule, mla::ReaderOp op) {
  Type type = schedule.getPartials();
  return type && op.getComputation().isPlainSoftmax
             ? type
             : Float32Type::get(op.getContext());
}

bool roundsOperands(ScheduleAttr schedule) {
  return schedule.getFactors().value_or(Factors::Widened) != Factors::Widened;
}

bool areAlike(ArrayRef<mla::GatherKVOp> views) {
  auto describe = [](mla::GatherKVOp view) {
    auto getType = [](Value tensor) {
      return tensor ? tensor.getType() : Type();
    };
    auto getElement = [](Value tensor) {
      return tensor ? getElementTypeOrSelf(tensor) : Type();
    };
    // A fetch chooses among formats for each tile, but a prefetch cannot.
    bool isAnyFormat = view.getFormat() && view.getIndices();
    return std::tuple(isAnyFormat ? Type() : view.getCache().getType(),
                      isAnyFormat ? nullptr : view.getFormatAttr(),
                      view.getCache().getType().getRank(), view.getPaged(),
                      getElement(view.getIndices()),
                      getElement(view.getTable()), bool(view.getOffsets()),
                      view.getTensorScale(), view.getBlockSize(),
                      getType(view.getScales()), view.getValueFormatAttr(),
                      getType(view.getValueScales()));
  };
  return llvm::all_equal(llvm::map_range(views, describe));
}

/// Whether some instruction applies the scales of `format`, which is FP4 alone.
static bool appliesScales(const GpuTarget &gpu, mla::FormatAttr format) {
  mla::SegmentAttr segment = format.getScaledFp4();
  return segment &&
         llvm::any_of(gpu.getMatrixAtoms(), [&](const MatrixAtom *atom) {
           const auto &scaling = atom->getShape().scaling;
           return scaling && scaling->takes(segment.getScale().getType()) &&
                  scaling->group == segment.getScale().getGroup();
         });
}

static bool isReduction(mla::ReaderOp op) {
  return op.getComputation().kind == mla::Computation::Kind::Reduction;
}

static StringRef findObstacleToRounding(Factors factors, mla::ReaderOp op,
                                        const GpuTarget &gpu) {
  mla::FormatAttr format =
      mla::getGathers(op.getView()).front().getStorage().getFormat();
  if (!op.getComputation().lossy)
    return "the op is not 'lossy'";
  if (factors == Factors::Fp8)
    return format.getPlainFp8() && gpu.multiplies(format.getPlainFp8())
               ? ""
               : "the cache is not plain FP8 of a kind that the chip "
                 "multiplies";
  bool isMx = appliesScales(gpu, format) &&
              format.getScaledFp4().getScale().getGroup() == mla::kMxGroup;
  return isMx && gpu.narrowsTo(format.getScaledFp4().getType())
             ? ""
             : "the cache is not FP4 with a scale for each 32 elements, or the "
               "chip cannot attend to that";
}

static StringRef findObstacleToWidening(mla::ReaderOp op,
                                        const GpuTarget &gpu) {
  mla::GatherKVOp view = mla::getGathers(op.getView()).front();
  FloatType codes = view.getStorage().getFormat().getPlainFp8();
  auto widens = [&](const MatrixAtom *atom) {
    return atom->getShape().takesOperands(codes,
                                          view.getType().getElementType());
  };
  return codes && isReduction(op) && llvm::any_of(gpu.getMatrixAtoms(), widens)
             ? ""
             : "the op is not attention to plain FP8 that the chip's MMAs "
               "widen";
}

static StringRef findObstacleToScores(Factors factors, mla::ReaderOp op,
                                      const GpuTarget &gpu) {
  if (factors == Factors::Fp8)
    return "index scores multiply FP8 without that";
  mla::Computation computation = op.getComputation();
  auto keys = cast_if_present<mla::FormatAttr>(computation.keyFormat),
       queries = cast_if_present<mla::FormatAttr>(computation.queryFormat);
  if (!keys || !queries || !appliesScales(gpu, keys) ||
      !appliesScales(gpu, queries) ||
      keys.getScaledFp4().getScale().getType() !=
          queries.getScaledFp4().getScale().getType())
    return "the queries and keys are not FP4 with scales that the chip applies";
  // Chips move a row's scales a word at a time.
  return keys.getScaledFp4().getScaleBytes() % 4 == 0
             ? ""
             : "a row's scales are not whole words";
}

StringRef findObstacle(Factors factors, mla::ReaderOp op,
                       const Target &target) {
  if (!target.asGpu())
    return "the target has no matrix unit";
  if (mla::getGathers(op.getView()).size() > 1)
    return "the view has several parts";
  if (mla::getGathers(op.getView()).front().getValueFormat())
    return "the values have a format";
  if (op.isPadded())
    return "a row does not fill its tile";
  if (op.getComputation().scalesRows)
    return "the view's 'tensor_scale' must be applied to its rows";
  if (factors == Factors::Widened)
    return findObstacleToWidening(op, *target.asGpu());
  return isReduction(op) ? findObstacleToRounding(factors, op, *target.asGpu())
                         : findObstacleToScores(factors, op, *target.asGpu());
}

} // namespace mlac
