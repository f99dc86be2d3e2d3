#include "dialect/Runtime/Runtime.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"
#include "runtime/Types.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

#include "dialect/Runtime/Dialect.cpp.inc"

#define GET_OP_CLASSES
#include "dialect/Runtime/Ops.cpp.inc"

namespace mlac::rt {

void RuntimeDialect::initialize() { addOperations<CallOp>(); }

std::optional<int32_t> getTypeCode(Type type) {
  std::string name = llvm::formatv("{0}", getElementTypeOrSelf(type));
  for (const runtime::TypeInfo &info : runtime::kTypes)
    if (name == info.name)
      return info.type;
  return std::nullopt;
}

bool isPassable(Type type) {
  if (type.isF32() || type.isSignlessInteger(32) || type.isSignlessInteger(64))
    return true;
  auto tensor = dyn_cast<RankedTensorType>(type);
  auto buffer = dyn_cast<MemRefType>(type);
  return ((tensor && !tensor.getEncoding()) ||
          (buffer && buffer.isStrided())) &&
         cast<ShapedType>(type).getRank() <= MLAC_MAX_RANK && getTypeCode(type);
}

LogicalResult CallOp::verify() {
  for (Type type : llvm::concat<Type>(getOperandTypes(), getResultTypes()))
    if (!isPassable(type))
      return emitOpError()
             << "expects up to " << int(MLAC_MAX_RANK)
             << " axes of bf16, f16, f32, f8E4M3FN, f8E4M3FNUZ or "
                "signless integers, with no encoding, but found "
             << type;
  for (Type type : getResultTypes())
    if (auto buffer = dyn_cast<MemRefType>(type);
        buffer && (!buffer.getLayout().isIdentity() || buffer.getMemorySpace()))
      return emitOpError(
                 "expects a result with no layout or memory space, but found ")
             << type;
  return success();
}

void CallOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &input : getInputsMutable())
    if (isa<MemRefType>(input.get().getType()))
      effects.emplace_back(MemoryEffects::Read::get(), &input);
  for (OpOperand &cache : getWrittenMutable())
    effects.emplace_back(MemoryEffects::Write::get(), &cache);
  for (OpResult result : getResults())
    if (isa<MemRefType>(result.getType()))
      effects.emplace_back(MemoryEffects::Allocate::get(), result);
}

} // namespace mlac::rt
