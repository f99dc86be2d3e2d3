// Exchanges between the lanes of a warp: shfl, vote, redux, elect and bar.warp.

#include "runtime/Simulator/Model.h"

namespace mlac::sim::nvidia {
namespace {

enum class Shuffle : std::uint8_t { Up, Down, Butterfly, Index };

/// The lane that `lane` reads. `bounds` packs a clamp and a segment mask; a
/// source outside them is replaced by the lane itself.
int findSource(Shuffle mode, int lane, std::uint32_t operand,
               std::uint32_t bounds) {
  int b = static_cast<int>(operand & 31);
  int clamp = static_cast<int>(bounds & 31);
  int segment = static_cast<int>(bounds >> 8 & 31);
  int limit = (lane & segment) | (clamp & ~segment);
  if (mode == Shuffle::Up)
    return lane - b >= limit ? lane - b : lane;

  int source = (lane & segment) | (b & ~segment);
  if (mode != Shuffle::Index)
    source = mode == Shuffle::Down ? lane + b : lane ^ b;
  return source <= limit ? source : lane;
}

/// Operands: result, members, value, lane or offset, bounds.
auto shuffle(Shuffle mode) {
  return always([mode](Thread &thread, Operands operands) {
    Warp &warp = thread.getWarp();
    LaneMask members = operands.get(1);
    thread.meet(members, [&] {
      warp.forEachLane(members, [&](const Thread &reader) {
        Operands own = reader.getOperands();
        int source = findSource(mode, static_cast<int>(reader.getLane()),
                                own.get(3), own.get(4));
        bool present = (members & warp.alive) >> source & 1;
        own.set(0, present ? warp.lanes[source].getOperands().get(2) : kPoison);
      });
    });
  });
}

/// Operands: result, members, predicate. `tally` takes the lanes that vote true
/// and those that vote at all.
auto vote(std::uint32_t (*tally)(LaneMask, LaneMask)) {
  return always([tally](Thread &thread, Operands operands) {
    Warp &warp = thread.getWarp();
    LaneMask members = operands.get(1);
    thread.meet(members, [&] {
      LaneMask ayes = 0;
      warp.forEachLane(members, [&](const Thread &voter) {
        ayes |= voter.getOperands().get(2) ? voter.getLaneBit() : 0;
      });
      warp.forEachLane(members, [&](const Thread &voter) {
        voter.getOperands().set(0, tally(ayes, members & warp.alive));
      });
    });
  });
}

/// Operands: result, value, members.
void sum(Thread &thread, Operands operands) {
  Warp &warp = thread.getWarp();
  LaneMask members = operands.get(2);
  thread.meet(members, [&] {
    std::uint32_t total = 0;
    warp.forEachLane(members, [&](const Thread &member) {
      total += member.getOperands().get(1);
    });
    warp.forEachLane(members, [&](const Thread &member) {
      member.getOperands().set(0, total);
    });
  });
}

/// Operands: the leader's lane, whether this thread is it, members.
void elect(Thread &thread, Operands operands) {
  Warp &warp = thread.getWarp();
  LaneMask members = operands.get(2);
  thread.meet(members, [&] {
    auto leader = static_cast<unsigned>(std::countr_zero(members & warp.alive));
    warp.forEachLane(members, [&](const Thread &member) {
      member.getOperands().set(0, leader);
      member.getOperands().set(1, member.getLane() == leader);
    });
  });
}

void synchronize(Thread &thread, Operands operands) {
  // The tick orders the lanes' accesses to global memory.
  thread.meet(operands.get(0), [&] { thread.getWarp().tick(); });
}

} // namespace

Models getWarpModels() {
  using Tally = std::uint32_t;
  return {
      {"llvm.nvvm.shfl.sync.up.[fi]32", shuffle(Shuffle::Up)},
      {"llvm.nvvm.shfl.sync.down.[fi]32", shuffle(Shuffle::Down)},
      {"llvm.nvvm.shfl.sync.bfly.[fi]32", shuffle(Shuffle::Butterfly)},
      {"llvm.nvvm.shfl.sync.idx.[fi]32", shuffle(Shuffle::Index)},
      {"llvm.nvvm.vote.ballot.sync",
       vote([](LaneMask ayes, LaneMask) -> Tally { return ayes; })},
      {"llvm.nvvm.vote.any.sync",
       vote([](LaneMask ayes, LaneMask) -> Tally { return ayes != 0; })},
      {"llvm.nvvm.vote.all.sync",
       vote([](LaneMask ayes, LaneMask all) -> Tally { return ayes == all; })},
      {"llvm.nvvm.vote.uni.sync",
       vote([](LaneMask ayes, LaneMask all) -> Tally {
         return !ayes || ayes == all;
       })},
      {"llvm.nvvm.redux.sync.add", always(sum)},
      {"llvm.nvvm.elect.sync", always(elect), kFromSm90},
      {"(?:llvm.nvvm.)?bar.warp.sync", always(synchronize)},
  };
}

} // namespace mlac::sim::nvidia
