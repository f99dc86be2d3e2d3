#include "dialect/Tile/Tile.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mlac::tile {

LogicalResult PlanWorkOp::verify() {
  if (getMerged() && !getMaySplit())
    return emitOpError("expects 'may_split' with 'merged'");
  if (getSorted() && (!getEqualRows() || getEqualLengths() || getMustBalance()))
    return emitOpError("expects 'equal_rows' with 'sorted', and neither "
                       "'equal_lengths' nor 'must_balance'");
  if (getPartsOf() &&
      (!getMerged() || !getEqualRows() || getSorted() || getMustBalance()))
    return emitOpError("expects 'merged' and 'equal_rows' with 'parts_of', and "
                       "neither 'sorted' nor 'must_balance'");
  return getSchedule().verifyComplete([&] { return emitOpError(); });
}

SmallVector<Type> ForEachItemOp::getItemTypes(MLIRContext *context) {
  Type i32 = IntegerType::get(context, 32), i1 = IntegerType::get(context, 1);
  return {i32, i32, i32, i32, i32, i1, i32};
}

void ForEachItemOp::getAsmBlockArgumentNames(Region &region,
                                             OpAsmSetValueNameFn setName) {
  constexpr StringRef kNames[] = {"sequence",   "first_row", "last_row",
                                  "begin",      "end",       "is_whole",
                                  "partial_row"};
  for (auto [argument, name] : llvm::zip(region.getArguments(), kNames))
    setName(argument, name);
}

LogicalResult ForEachItemOp::verifyRegions() {
  Type i32 = getSequences().getType();
  Block &measure = getMeasure().front(), &item = getItem().front();
  if (!llvm::equal(measure.getArgumentTypes(), ArrayRef(i32)) ||
      !llvm::equal(measure.getTerminator()->getOperandTypes(),
                   ArrayRef({i32, i32})))
    return emitOpError("expects 'measure' to take one i32, and to yield two");
  SmallVector<Type> types = getItemTypes(getContext());
  if (!llvm::equal(item.getArgumentTypes(), types) ||
      item.getTerminator()->getNumOperands() != 0)
    return emitOpError("expects its body to take (")
           << types << "), and to yield nothing";
  return success();
}

LogicalResult AttemptOp::verify() {
  auto kernel = (*this)->getParentOfType<KernelOp>();
  if (kernel && (kernel.getClusterSize() > 1) != bool(getMailbox()))
    return emitOpError("expects 'through' if, and only if, it is in a cluster");
  return success();
}

LogicalResult AllGatherOp::verify() {
  auto kernel = (*this)->getParentOfType<KernelOp>();
  int64_t blocks = getNumResults();
  if (blocks < 2 || (kernel && kernel.getClusterSize() != blocks))
    return emitOpError(
        "expects a cluster, and a result for each of its blocks");
  auto table = getTable().getDefiningOp<TableOp>();
  if (!table || int64_t(table.getSize()) < countEntries(blocks, 1))
    return emitOpError("expects an 'mla_tile.table' of at least ")
           << countEntries(blocks, 1) << " entries";
  return success();
}

/// Whether a plan's `held` can stand for a program's `value`.
static bool fits(Type held, Type value) {
  if (!isa<MemRefType>(held))
    return held == value;
  return isa<RankedTensorType>(value) &&
         succeeded(verifyCompatibleShape(held, value)) &&
         getElementTypeOrSelf(held) == getElementTypeOrSelf(value);
}

LogicalResult MergeSplitsOp::verifyRegions() {
  if (!llvm::equal(getInputs().getTypes(), getBody()->getArgumentTypes(), fits))
    return emitOpError("expects its region to take each input, as a tensor");
  if (!llvm::equal(getOutputs().getTypes(),
                   getBody()->getTerminator()->getOperandTypes(), fits))
    return emitOpError("expects its region to yield a tensor for each output");
  return success();
}

} // namespace mlac::tile
