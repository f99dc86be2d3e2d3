#include "passes/Tiling/Work/Workload.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

PlanWorkOp Workload::plan() const {
  return PlanWorkOp::create(
      b, sequences, typicalRows, maxLength, rowsPerKey, schedule, haveEqualRows,
      haveEqualLengths, fitsOneCluster, maySplit, isMerged, mustBalance,
      isSorted, partLength ? b.getI64IntegerAttr(*partLength) : nullptr);
}

void Workload::forEachItem(PlanWorkOp planned, Value work, Value splits,
                           Value round,
                           function_ref<void(const Item &)> emitItem) const {
  auto op = ForEachItemOp::create(b, work, sequences, maxLength, splits,
                                  splits ? unpaddedRequests : Value(), round);
  OpBuilder::InsertionGuard guard(b);
  auto addBlock = [&](Region &region, TypeRange types) {
    return b
        .createBlock(&region, {}, types, SmallVector(types.size(), b.getLoc()))
        ->getArguments();
  };
  auto [length, rows] = measure(addBlock(op.getMeasure(), b.getI32Type())[0]);
  YieldOp::create(b, ValueRange{length, rows});

  ValueRange own =
      addBlock(op.getItem(), ForEachItemOp::getItemTypes(b.getContext()));
  Item item{own[0], own[1], own[2], own[3],
            own[4], own[5], own[6], planned.getOneCluster()};
  if (!maySplit) {
    item.begin = b.i32(0);
    item.end = item.isWhole = item.partialRow = nullptr;
  }
  emitItem(item);
  YieldOp::create(b);
}

} // namespace mlac
