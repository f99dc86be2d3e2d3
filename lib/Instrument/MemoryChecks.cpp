#include "lib/Instrument/MemoryChecks.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"

using namespace llvm;

namespace mlac::sim {
namespace {

/// NVPTX and AMDGPU agree on the number.
constexpr unsigned kSharedSpace = 3;
constexpr unsigned kTensorMemorySpace = 6;

/// The host computes with 64 bits where the chip wraps at 32.
Value *getSharedAddress(IRBuilderBase &b, Value *pointer) {
  return b.CreateAnd(b.CreatePtrToInt(pointer, b.getInt64Ty()), UINT32_MAX);
}

Value *makeGeneric(IRBuilderBase &b, Value *pointer) {
  if (!isShared(pointer))
    return pointer;
  return b.CreateIntToPtr(
      b.CreateOr(getSharedAddress(b, pointer), kSharedWindow), b.getPtrTy());
}

void check(SiteBuilder &b, Use &pointer, AccessKind kind, Value *size,
           Align alignment) {
  if (isPrivate(pointer))
    return;
  auto *user = cast<Instruction>(pointer.getUser());
  auto *call = dyn_cast<CallInst>(user);
  Value *host = b.emitAccess(call ? call->getCalledFunction()->getName()
                                  : user->getOpcodeName(),
                             kind, makeGeneric(b, pointer), size, alignment);
  // An intrinsic's name fixes the address spaces of its operands.
  pointer.set(call ? b.CreateAddrSpaceCast(host, pointer->getType()) : host);
}

template <typename Access>
void check(SiteBuilder &b, Access &access, AccessKind kind, Type *type) {
  check(b, access.getOperandUse(Access::getPointerOperandIndex()), kind,
        b.getInt64(access.getDataLayout().getTypeStoreSize(type)),
        access.getAlign());
}

Value *convertSharedPointer(IRBuilderBase &b, Instruction &cast) {
  if (!isa<AddrSpaceCastInst, PtrToIntInst>(cast) ||
      !isShared(cast.getOperand(0)))
    return nullptr;
  if (isa<AddrSpaceCastInst>(cast))
    return b.CreateAddrSpaceCast(makeGeneric(b, cast.getOperand(0)),
                                 cast.getType());
  return b.CreateZExtOrTrunc(getSharedAddress(b, cast.getOperand(0)),
                             cast.getType());
}

bool isTensorAddress(const Type *type) {
  return type->isPointerTy() &&
         type->getPointerAddressSpace() == kTensorMemorySpace;
}

/// An address in tensor memory has 32 bits, where a host's pointer has 64.
void narrowTensorAddress(IRBuilderBase &b, Instruction &access) {
  if (auto *store = dyn_cast<StoreInst>(&access)) {
    if (Value *value = store->getValueOperand();
        isTensorAddress(value->getType()))
      store->setOperand(0, b.CreatePtrToInt(value, b.getInt32Ty()));
  } else if (isa<LoadInst>(access) && isTensorAddress(access.getType())) {
    auto *address = new IntToPtrInst(b.getInt32(0), access.getType(), "",
                                     std::next(access.getIterator()));
    access.replaceAllUsesWith(address);
    access.mutateType(b.getInt32Ty());
    access.dropUnknownNonDebugMetadata();
    address->setOperand(0, &access);
  }
}

} // namespace

bool isShared(const Value *value) {
  return value->getType()->isPointerTy() &&
         value->getType()->getPointerAddressSpace() == kSharedSpace;
}

bool isPrivate(const Value *pointer) {
  SmallVector<const Value *> objects;
  getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  return all_of(objects, IsaPred<AllocaInst, GlobalVariable>);
}

Error placeSharedMemory(Module &module) {
  for (GlobalVariable &global : make_early_inc_range(module.globals())) {
    if (!isShared(&global))
      continue;
    if (!global.isDeclaration())
      return createStringError("the simulator has no model of static shared "
                               "memory, such as '" +
                               global.getName() + "'");
    convertUsersOfConstantsToInstructions(&global);
    global.replaceAllUsesWith(ConstantExpr::getIntToPtr(
        ConstantInt::get(Type::getInt64Ty(module.getContext()), kSharedBase),
        global.getType()));
    global.eraseFromParent();
  }
  return Error::success();
}

bool rewriteMemoryUse(SiteBuilder &b, Instruction &instruction) {
  narrowTensorAddress(b, instruction);
  if (auto *load = dyn_cast<LoadInst>(&instruction)) {
    check(b, *load, load->isAtomic() ? AccessKind::Atomic : AccessKind::Read,
          load->getType());
  } else if (auto *store = dyn_cast<StoreInst>(&instruction)) {
    check(b, *store, store->isAtomic() ? AccessKind::Atomic : AccessKind::Write,
          store->getValueOperand()->getType());
  } else if (auto *update = dyn_cast<AtomicRMWInst>(&instruction)) {
    check(b, *update, AccessKind::Atomic, update->getType());
  } else if (auto *swap = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
    check(b, *swap, AccessKind::Atomic, swap->getNewValOperand()->getType());
  } else if (auto *fill = dyn_cast<MemIntrinsic>(&instruction)) {
    if (auto *copy = dyn_cast<MemTransferInst>(fill))
      check(b, copy->getRawSourceUse(), AccessKind::Read, copy->getLength(),
            copy->getSourceAlign().valueOrOne());
    check(b, fill->getRawDestUse(), AccessKind::Write, fill->getLength(),
          fill->getDestAlign().valueOrOne());
  } else if (Value *converted = convertSharedPointer(b, instruction)) {
    instruction.replaceAllUsesWith(converted);
    instruction.eraseFromParent();
  } else {
    return false;
  }
  return true;
}

} // namespace mlac::sim
