#include "lib/Instrument/Atomics.h"

#include "lib/Instrument/MemoryChecks.h"

#include "llvm/Analysis/MemoryLocation.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MemoryModelRelaxationAnnotations.h"

using namespace llvm;

namespace mlac::sim {
namespace {

bool isAtomicAccess(const Instruction &instruction) {
  return instruction.isAtomic() && !isa<FenceInst>(instruction);
}

bool isSharedAtomic(const Instruction &instruction) {
  return isAtomicAccess(instruction) &&
         isShared(MemoryLocation::get(&instruction).Ptr);
}

AtomicOrdering getOrdering(const Instruction &access) {
  if (const auto *load = dyn_cast<LoadInst>(&access))
    return load->getOrdering();
  if (const auto *store = dyn_cast<StoreInst>(&access))
    return store->getOrdering();
  if (const auto *update = dyn_cast<AtomicRMWInst>(&access))
    return update->getOrdering();
  return cast<AtomicCmpXchgInst>(access).getMergedOrdering();
}

SyncScope::ID getScope(const Instruction &atomic) {
  return getAtomicSyncScopeID(&atomic).value_or(SyncScope::System);
}

std::string getScopeName(const Instruction &atomic) {
  StringRef name =
      atomic.getContext().getSyncScopeName(getScope(atomic)).value_or("");
  return name.empty() ? "system" : name.str();
}

/// The address spaces that `fence` is limited to, if any.
SmallVector<StringRef> getSpaces(const FenceInst &fence) {
  SmallVector<StringRef> spaces;
  for (auto [prefix, space] : MMRAMetadata(fence))
    if (prefix == "amdgpu-synchronize-as")
      spaces.push_back(space);
  return spaces;
}

bool ordersDevice(const FenceInst &fence) {
  SmallVector<StringRef> spaces = getSpaces(fence);
  return is_contained({"agent", "device", "system"}, getScopeName(fence)) &&
         (spaces.empty() || is_contained(spaces, "global"));
}

} // namespace

void separateFences(Function &function) {
  for (Instruction &access : instructions(function)) {
    if (!isAtomicAccess(access))
      continue;
    IRBuilder<> b(&access);
    if (access.hasAtomicStore() && isReleaseOrStronger(getOrdering(access)))
      b.CreateFence(AtomicOrdering::Release, getScope(access));
    b.SetInsertPoint(access.getParent(), std::next(access.getIterator()));
    b.SetCurrentDebugLocation(access.getDebugLoc());
    if (access.hasAtomicLoad() && isAcquireOrStronger(getOrdering(access)))
      b.CreateFence(AtomicOrdering::Acquire, getScope(access));
  }
}

void announceAtomic(SiteBuilder &b, Instruction &instruction) {
  std::string name = std::string(instruction.getOpcodeName()) + ".";
  if (auto *fence = dyn_cast<FenceInst>(&instruction)) {
    name += toIRString(fence->getOrdering()) + ("." + getScopeName(*fence));
    for (StringRef space : getSpaces(*fence))
      name += "." + space.str();
    b.emitModelCall({.instruction = name});
  } else if (isSharedAtomic(instruction)) {
    MemoryLocation location = MemoryLocation::get(&instruction);
    b.emitModelCall({.instruction = name + getScopeName(instruction),
                     .operands = {{const_cast<Value *>(location.Ptr)},
                                  {b.getInt32(location.Size.getValue())}}});
  }
}

bool rewriteGlobalAtomic(SiteBuilder &b, Instruction &instruction) {
  std::string name = std::string("global.") + instruction.getOpcodeName();
  if (auto *fence = dyn_cast<FenceInst>(&instruction);
      fence && ordersDevice(*fence)) {
    b.emitModelCall(
        {.instruction = name + "." + toIRString(fence->getOrdering())});
    return true;
  }
  if (!isAtomicAccess(instruction) || isSharedAtomic(instruction))
    return false;

  Use &pointer = instruction.getOperandUse(
      isa<StoreInst>(instruction) ? StoreInst::getPointerOperandIndex() : 0);
  if (isPrivate(pointer))
    return false;
  Value *size = b.getInt32(MemoryLocation::get(&instruction).Size.getValue());
  if (isa<AtomicRMWInst>(instruction) && instruction.use_empty())
    name += ".unused";
  pointer.set(b.emitModelCall({.instruction = name,
                               .operands = {{.resultType = b.getPtrTy()},
                                            {pointer.get()},
                                            {size}}})
                  .front());
  b.SetInsertPoint(instruction.getNextNode());
  b.emitModelCall({.instruction = "global.unlock"});
  return true;
}

} // namespace mlac::sim
