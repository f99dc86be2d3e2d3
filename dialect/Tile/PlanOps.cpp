#include "dialect/Tile/Tile.h"

using namespace mlir;

namespace mlac::tile {

LogicalResult PresetOp::verify() {
  // A misspelt condition would otherwise be ignored in silence.
  for (NamedAttribute attr : (*this)->getDiscardableAttrs())
    return emitOpError("has the unknown condition ") << attr.getName();
  return success();
}

template <typename OpT>
static LogicalResult verifySizes(OpT op) {
  if (int64_t(op.getSizes().size()) != op.getType().getRank())
    return op.emitOpError() << "expects " << op.getType().getRank()
                            << " sizes, but found " << op.getSizes().size();
  return success();
}

LogicalResult OutputOp::verify() { return verifySizes(*this); }

LogicalResult WorkspaceOp::verify() {
  if (!getType().getLayout().isIdentity() ||
      !getType().getElementType().isIntOrFloat())
    return emitOpError("expects a row-major tensor of numbers, but found ")
           << getType();
  return verifySizes(*this);
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  auto function = symbolTable.lookupNearestSymbolFrom<FunctionOpInterface>(
      *this, getKernelAttr());
  if (!function)
    return emitOpError("names no kernel: ") << getKernelAttr();
  // Lowering turns a kernel's arguments into the machine's parameters.
  if (isa<KernelOp>(*function) &&
      !llvm::equal(function.getArgumentTypes(), getArguments().getTypes()))
    return emitOpError("passes (")
           << getArguments().getTypes() << "), but the kernel takes ("
           << function.getArgumentTypes() << ")";
  return success();
}

} // namespace mlac::tile
