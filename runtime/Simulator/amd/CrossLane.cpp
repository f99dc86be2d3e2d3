// Exchanges between the lanes of a wave.

#include "runtime/Simulator/amd/Wave.h"

namespace mlac::sim::amd {
namespace {

constexpr unsigned kQuadSize = 4;
constexpr unsigned kNoLane = kWaveSize;

/// The active lanes of a wave, as the sources of an exchange.
struct Sources {
  /// What `lane` passes as `operand`, if it is active.
  std::optional<Slot> read(unsigned lane, unsigned operand) const {
    if (lane == kNoLane || !(active >> lane & 1))
      return std::nullopt;
    return lanes[lane].getOperands().get<Slot>(operand);
  }

  std::span<Thread> lanes;
  LaneMask active;
};

/// Gives each active lane the result `pick(lane, its operands, sources)`.
auto exchange(Slot (*pick)(unsigned, Operands, const Sources &)) {
  return always(inStep([pick](Thread &thread, LaneMask active) {
    Warp &wave = thread.getWarp();
    wave.forEachLane(active, [&](const Thread &reader) {
      Operands own = reader.getOperands();
      own.set(0, pick(reader.getLane(), own, {wave.lanes, active}));
    });
  }));
}

/// Operands: result, value.
Slot readFirstLane(unsigned, Operands, const Sources &sources) {
  return sources.lanes[std::countr_zero(sources.active)]
      .getOperands()
      .get<Slot>(1);
}

/// Operands: result, value, lane. The chip reads an inactive lane's register
/// too, but that holds some other value.
Slot readLane(unsigned, Operands own, const Sources &sources) {
  return sources.read(own.get(2) % kWaveSize, 1).value_or(kPoison);
}

/// Operands: result, four times the lane, value.
Slot permuteBackward(unsigned, Operands own, const Sources &sources) {
  return sources.read(own.get(1) / 4 % kWaveSize, 2).value_or(0);
}

/// Operands: result, value, and three masks of five bits: and, or, xor. They
/// act within each half of the wave.
Slot swizzle(unsigned lane, Operands own, const Sources &sources) {
  std::uint32_t masks = own.get(2);
  if (masks >> 15)
    violate("the simulator has no model of the swizzle 0x", std::hex, masks);
  unsigned source = ((lane & masks) | masks >> 5) ^ masks >> 10;
  return sources.read((lane & 32) | (source & 31), 1).value_or(0);
}

/// The lane that a DPP control makes `lane` read.
unsigned findDppSource(unsigned lane, std::uint32_t control) {
  enum : std::uint16_t {
    kShiftLeft = 0x100,
    kShiftRight = 0x110,
    kRotateRight = 0x120,
    kMirror = 0x140,
    kHalfMirror = 0x141
  };
  unsigned inQuad = lane % kQuadSize, inRow = lane % kRowSize;
  unsigned distance = control % kRowSize;
  if (control < kShiftLeft)
    return lane - inQuad + (control >> 2 * inQuad & 3);
  if (control == kMirror)
    return lane ^ (kRowSize - 1);
  if (control == kHalfMirror)
    return lane ^ (kRowSize / 2 - 1);
  if (distance && control - distance == kShiftLeft)
    return inRow + distance < kRowSize ? lane + distance : kNoLane;
  if (distance && control - distance == kShiftRight)
    return inRow >= distance ? lane - distance : kNoLane;
  if (distance && control - distance == kRotateRight)
    return lane - inRow + (inRow - distance) % kRowSize;
  violate("the simulator has no model of the control 0x", std::hex, control);
}

/// Operands: result, its old value, value, control, the rows to write, the
/// quads of each row to write, and whether a missing source reads as zero.
Slot updateDpp(unsigned lane, Operands own, const Sources &sources) {
  auto old = own.get<Slot>(1);
  unsigned source = findDppSource(lane, own.get(3));
  if (!(own.get(4) >> lane / kRowSize & 1) ||
      !(own.get(5) >> lane % kRowSize / kQuadSize & 1))
    return old;
  return sources.read(source, 2).value_or(own.get(6) ? 0 : old);
}

/// Operands: two results, then the two registers. Of each two runs of lanes,
/// the first register's upper run trades places with the second's lower.
Behavior decodeSwap(const Qualifiers &qualifiers) {
  unsigned run = std::stoul(qualifiers[0]);
  return onWholeWave([run](Thread &, std::span<Thread> lanes) {
    for (unsigned lane = 0; lane < kWaveSize; ++lane) {
      Operands own = lanes[lane].getOperands();
      Operands other = lanes[lane ^ run].getOperands();
      own.set(0, lane & run ? other.get(3) : own.get(2));
      own.set(1, lane & run ? own.get(3) : other.get(2));
    }
  });
}

/// Operands: result, predicate.
void ballot(Thread &thread, LaneMask active) {
  LaneMask ayes = 0;
  thread.getWarp().forEachLane(active, [&](const Thread &voter) {
    ayes |= voter.getOperands().get(1) ? voter.getLaneBit() : 0;
  });
  thread.getWarp().forEachLane(
      active, [&](const Thread &voter) { voter.getOperands().set(0, ayes); });
}

} // namespace

Models getCrossLaneModels() {
  return {
      {R"(llvm.amdgcn.readfirstlane.(?:[if](?:32|64)|p\d))",
       exchange(readFirstLane)},
      {"llvm.amdgcn.readlane.[if]32", exchange(readLane)},
      {"llvm.amdgcn.ds.bpermute", exchange(permuteBackward)},
      {"llvm.amdgcn.ds.swizzle", exchange(swizzle)},
      {"llvm.amdgcn.update.dpp.[if](?:32|64)", exchange(updateDpp)},
      {"llvm.amdgcn.permlane(16|32).swap", decodeSwap, kFromCdna4},
      {"llvm.amdgcn.ballot.i64", always(inStep(ballot))},
      // The second is the end of a trip through a loop, which lanes leave
      // together.
      {"llvm.amdgcn.wave.barrier|loop",
       always(inStep([](Thread &, LaneMask) {}))},
  };
}

} // namespace mlac::sim::amd
