#include "passes/Tiling/Plan/RowRules.h"

#include "dialect/MLA/RowProgram.h"
#include "dialect/MLA/Scores.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace mlac {

bool needsAlignedRows(mla::RowOp op) {
  auto reduce = dyn_cast<mla::OnlineReduceOp>(op->getParentOp());
  if (!reduce || !op.hasFeatures())
    return false;
  Value row = reduce.getInitial(reduce.findInStep<mla::DotOp>().getRow());
  return op.getValue() == row ||
         (op.getTensor() == reduce.getQuery() &&
          mla::getWidth(op.getValue()) == mla::getWidth(row));
}

static Type getPackedFp8(Value rows, mla::FormatAttr format) {
  Type first = format.getSegments().front().getType();
  bool isPacked = getElementTypeOrSelf(rows).isInteger();
  return isPacked && first.getIntOrFloatBitWidth() == 8 ? first : Type();
}

static RowRule getRowRule(Value tensor, const mla::Cache &cache) {
  mla::FormatAttr format = cache.getFormat();
  // A page of several planes is one run of bytes.
  if (tensor == cache.rows)
    return {format.getPlanes().size() > 1 ? 3 : 1, mla::kRowAlignment,
            getPackedFp8(tensor, format)};
  if (tensor != cache.scales)
    return {};
  RowRule rule{.denseAxes = 1};
  for (mla::SegmentAttr segment : format.getSegments())
    if (mla::ScaleAttr scale = segment.getScale(); scale && scale.getApart())
      rule.alignment = std::max(rule.alignment, scale.getElementBytes());
  return rule;
}

static RowRule getRowRule(Value tensor, Operation *op) {
  return llvm::TypeSwitch<Operation *, RowRule>(op)
      .Case([&](mla::GatherKVOp view) {
        bool isOfValues =
            tensor == view.getValues() || tensor == view.getValueScales();
        return getRowRule(tensor, isOfValues ? view.getValueStorage()
                                             : view.getStorage());
      })
      .Case([&](mla::TopKOp top) {
        return RowRule{.denseAxes = tensor == top.getScores()};
      })
      .Case([&](mla::StoreKVOp store) {
        return getRowRule(tensor, store.getStorage());
      })
      .Case([&](mla::LoadKVOp load) {
        return tensor == load ? RowRule{.denseAxes = 1}
                              : getRowRule(tensor, load.getStorage());
      })
      .Case([&](mla::QuantizeOp quantize) {
        return RowRule{.denseAxes = tensor == quantize.getCodes()};
      })
      .Case([&](mla::RowOp row) {
        if (row.decodes())
          return getRowRule(tensor, row.getStorage());
        return RowRule{row.hasFeatures(),
                       needsAlignedRows(row) ? mla::kRowAlignment : 0};
      })
      .Case<mla::MapRowsOp, mla::OnlineReduceOp>([&](Operation *) {
        return RowRule{.denseAxes =
                           tensor.getDefiningOp() == op &&
                           !mla::ScoreOutput::of(op) &&
                           cast<ShapedType>(tensor.getType()).getRank() >
                               mla::getRowRank(op)};
      })
      .Case([&](bufferization::ToTensorOp alias) {
        return tensor == alias.getBuffer() ? getRowRule(alias) : RowRule();
      })
      .Default(RowRule());
}

RowRule getRowRule(Value tensor) {
  Operation *producer = tensor.getDefiningOp();
  RowRule strictest = producer ? getRowRule(tensor, producer) : RowRule();
  for (Operation *user : tensor.getUsers()) {
    RowRule rule = getRowRule(tensor, user);
    strictest = {std::max(strictest.denseAxes, rule.denseAxes),
                 std::max(strictest.alignment, rule.alignment),
                 rule.fp8 ? rule.fp8 : strictest.fp8};
  }
  return strictest;
}

} // namespace mlac
