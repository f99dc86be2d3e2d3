#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace mlac::nvidia {

Value NvidiaTarget::getThreadId(Emitter &b) const {
  return NVVM::ThreadIdXOp::create(b, b.getI32Type());
}

Value NvidiaTarget::getLaneId(Emitter &b) const {
  return NVVM::LaneIdOp::create(b, b.getI32Type());
}

Value NvidiaTarget::getBlockId(Emitter &b) const {
  return NVVM::BlockIdXOp::create(b, b.getI32Type());
}

Value NvidiaTarget::getBlockCount(Emitter &b) const {
  return NVVM::GridDimXOp::create(b, b.getI32Type());
}

static Value shuffle(Emitter &b, NVVM::ShflKind kind, Value value, int lane) {
  Value allLanes = b.i32(-1), source = b.i32(lane), lastLane = b.i32(31);
  return NVVM::ShflOp::create(b, value.getType(), allLanes, value, source,
                              lastLane, kind, UnitAttr());
}

Value NvidiaTarget::makeUniform(Emitter &b, Value value) const {
  return shuffle(b, NVVM::ShflKind::idx, value, 0);
}

Value NvidiaTarget::shuffleXor(Emitter &b, Value value, int mask) const {
  return shuffle(b, NVVM::ShflKind::bfly, value, mask);
}

Value NvidiaTarget::sumLanes(Emitter &b, Value value) const {
  return NVVM::ReduxOp::create(b, value.getType(), value, NVVM::ReduxKind::ADD,
                               b.i32(-1));
}

Value NvidiaTarget::voteAll(Emitter &b, Value condition) const {
  return NVVM::VoteSyncOp::create(b, b.getI1Type(), b.i32(-1), condition,
                                  NVVM::VoteSyncKind::all);
}

Value NvidiaTarget::elect(Emitter &b) const {
  return NVVM::ElectSyncOp::create(b, b.getI1Type(), /*membermask=*/Value());
}

void NvidiaTarget::syncBlock(Emitter &b) const { NVVM::Barrier0Op::create(b); }

/// An aligned barrier must be one instruction for the whole block.
void NvidiaTarget::syncRoles(Emitter &b) const {
  b.call("llvm.nvvm.barrier.cta.sync.all", {b.i32(0)});
}

void NvidiaTarget::tradeRegisters(Emitter &b, int64_t from, int64_t to) const {
  using enum NVVM::SetMaxRegisterAction;
  NVVM::SetMaxRegisterOp::create(b, to, to > from ? increase : decrease);
}

void NvidiaTarget::awaitEarlierLaunch(Emitter &b) const {
  NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::wait);
  NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::launch_dependents);
}

} // namespace mlac::nvidia
