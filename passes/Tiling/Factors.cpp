#include "passes/Tiling/Factors.h"

#include "lib/Target/GpuTarget.h"
#include "passes/Tiling/StoredRows.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

FloatType getProductType(mla::ReaderOp op, const Target &target) {
  if (auto scores = dyn_cast<mla::IndexScoresOp>(*op);
      scores && target.asGpu()) {
    mla::FormatAttr queries = scores.getStorage().getFormat();
    FloatType stored = queries.getSegments().front().getType();
    if (target.asGpu()->multiplies(stored) && isStoredAs(queries, stored) &&
        llvm::all_of(mla::getGathers(op.getView()), [&](mla::GatherKVOp view) {
          return isStoredAs(view.getStorage().getFormat(), stored);
        }))
      return stored;
  }
  return cast<FloatType>(op.getView().getType().getElementType());
}

bool hasShortSums(Type codes, ScheduleAttr schedule, const Target &target) {
  auto isShort = [&](const MatrixAtom *atom) {
    const MatrixAtom::Shape &shape = atom->getShape();
    return shape.hasShortSums && shape.takes(codes) &&
           shape.isIssued != schedule.getIssue().empty();
  };
  return target.asGpu() &&
         llvm::any_of(target.asGpu()->getMatrixAtoms(), isShort);
}

static mla::FormatAttr getKeyFormat(mla::ReaderOp op) {
  return mla::getGathers(op.getView()).front().getStorage().getFormat();
}

FloatType getWeightCodes(mla::AttentionOp op) {
  FloatType stored = getKeyFormat(op).getPlainFp8();
  return stored ? stored : Float8E4M3FNType::get(op.getContext());
}

Type getQueryCodes(mla::AttentionOp op) {
  if (op.getLossy() == mla::Lossy::Fp4 && getKeyFormat(op).getScaledFp4())
    return IntegerType::get(op.getContext(), 8);
  return getWeightCodes(op);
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

static StringRef findObstacle(Factors factors, mla::AttentionOp op,
                              const GpuTarget &gpu) {
  mla::FormatAttr format = getKeyFormat(op);
  if (!op.getLossy())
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

static StringRef findObstacle(Factors factors, mla::IndexScoresOp op,
                              const GpuTarget &gpu) {
  if (factors == Factors::Fp8)
    return "index scores multiply FP8 without that";
  mla::FormatAttr keys = getKeyFormat(op),
                  queries = op.getStorage().getFormat();
  if (!appliesScales(gpu, keys) || !appliesScales(gpu, queries) ||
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
  if (auto attention = dyn_cast<mla::AttentionOp>(*op))
    return findObstacle(factors, attention, *target.asGpu());
  return findObstacle(factors, cast<mla::IndexScoresOp>(*op), *target.asGpu());
}

} // namespace mlac
