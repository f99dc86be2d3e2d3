#include "dialect/Tile/Tile.h"

using namespace mlir;

namespace mlac::tile {

void RingOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getRing(), (getName() + ".ring").str());
}

LogicalResult RingOp::verify() {
  SharedType slot = getType().getSlot();
  if (!getInTensorMemory())
    return getAtom() || getSwapped()
               ? emitOpError("has an 'atom' only in tensor memory")
               : success();
  if (slot.getRank() != 2 || !slot.getElementType().isF32() ||
      slot.getOffsets())
    return emitOpError("expects tensor memory to hold 2D tiles of f32 with no "
                       "offsets, but found ")
           << slot;
  return success();
}

RingOp getTensorRing(Value slot) {
  auto op = slot.getDefiningOp<SlotOp>();
  RingOp ring = op ? op.getRingOp() : nullptr;
  return ring && ring.getInTensorMemory() ? ring : nullptr;
}

void ChannelOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getChannel(), (getName() + ".channel").str());
}

LogicalResult SlotOp::verify() {
  if (!getRingOp())
    return emitOpError("expects its ring to come from 'mla_tile.ring'");
  if (getRingOp().getInTensorMemory())
    for (OpOperand &use : getSlot().getUses()) {
      auto issue = dyn_cast<IssueOp>(use.getOwner());
      if (issue ? &use != &issue.getSlotMutable()
                : !isa<ReadOp, RescaleOp>(use.getOwner()))
        return emitOpError("is in tensor memory, so can only be issued to, "
                           "rescaled and read");
    }
  return success();
}

/// The roles in which an op of one of the types `OpTs` signals on `channel`.
template <typename... OpTs>
static SmallVector<RoleOp> findRoles(ChannelOp channel) {
  SmallPtrSet<Operation *, 4> found;
  for (Operation *user : channel->getUsers())
    if (isa<OpTs...>(user))
      found.insert(user->getParentOfType<RoleOp>());
  return llvm::filter_to_vector(
      channel->getBlock()->getOps<RoleOp>(),
      [&](RoleOp role) { return found.contains(role); });
}

RoleOp ChannelOp::getWriter() {
  SmallVector<RoleOp> writers = findRoles<AcquireOp, CommitOp>(*this);
  return writers.empty() ? RoleOp() : writers.front();
}

SmallVector<RoleOp, 2> ChannelOp::getReaders() {
  return findRoles<WaitOp, ReleaseOp>(*this);
}

SmallVector<Operation *> ChannelOp::getAccesses() {
  SmallVector<Operation *> accesses;
  for (Value ring : getRings())
    for (Operation *user : ring.getUsers())
      if (isa<SlotOp>(user))
        llvm::append_range(accesses, user->getUsers());
  return accesses;
}

LogicalResult ChannelOp::verify() {
  if (getRings().empty())
    return emitOpError("expects at least one ring");
  for (Type ring : getRings().getTypes())
    if (cast<RingType>(ring).getDepth() != getDepth())
      return emitOpError() << "expects rings of one depth, but found "
                           << getDepth() << " and "
                           << cast<RingType>(ring).getDepth();
  SmallVector<RoleOp> writers = findRoles<AcquireOp, CommitOp>(*this);
  if (writers.size() > 1)
    return emitOpError() << "expects one writer, but found '"
                         << writers[0].getName() << "' and '"
                         << writers[1].getName() << "'";
  return success();
}

LogicalResult verifySignal(Operation *op) {
  if (!op->getOperand(0).getDefiningOp<ChannelOp>())
    return op->emitOpError(
        "expects its channel to come from 'mla_tile.channel'");
  // A stage has yet to be given its role.
  if (!op->getParentOfType<RoleOp>() && !op->getParentOfType<StageOp>())
    return op->emitOpError("expects to be inside a role");
  return success();
}

} // namespace mlac::tile
