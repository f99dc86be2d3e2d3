#include "lib/Simulator/Atomics.h"

#include "lib/Simulator/MemoryChecks.h"

#include "llvm/Analysis/MemoryLocation.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MemoryModelRelaxationAnnotations.h"

using namespace llvm;

namespace mlac::sim {
namespace {

bool isSharedAtomic(const Instruction &instruction) {
  return instruction.isAtomic() && !isa<FenceInst>(instruction) &&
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

} // namespace

void separateFences(Function &function) {
  for (Instruction &access : instructions(function)) {
    if (!isSharedAtomic(access))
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
    for (auto [prefix, space] : MMRAMetadata(*fence))
      if (prefix == "amdgpu-synchronize-as")
        name += "." + space.str();
    b.emitModelCall({.instruction = name});
  } else if (isSharedAtomic(instruction)) {
    MemoryLocation location = MemoryLocation::get(&instruction);
    b.emitModelCall({.instruction = name + getScopeName(instruction),
                     .operands = {{const_cast<Value *>(location.Ptr)},
                                  {b.getInt32(location.Size.getValue())}}});
  }
}

} // namespace mlac::sim
