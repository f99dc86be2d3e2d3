// wgmma.mma_async with 16-bit or FP8 operands and f32 accumulators, and its
// groups.
//
// The product is computed at issue. What makes it asynchronous is that its
// results are withheld until a wait (see Accumulators), and that its reads of
// shared memory belong to an agent of their own, which only a wait catches up
// with.

#include "runtime/Simulator/Matrix.h"
#include "runtime/Simulator/NarrowFloat.h"
#include "runtime/Simulator/nvidia/Accumulators.h"
#include "runtime/Simulator/nvidia/Fp8Sum.h"
#include "runtime/Simulator/nvidia/MatrixDescriptor.h"

#include <deque>

namespace mlac::sim::nvidia {
namespace {

constexpr unsigned kMaxDepth = 32;
constexpr unsigned kMaxColumns = 256;
constexpr unsigned kRowsPerWarp = kWgmmaRows / kWarpsPerGroup;

/// An operand, indexed by k and then by m or n.
template <unsigned Extent>
using Panel = std::array<std::array<float, Extent>, kMaxDepth>;

struct MatrixUnits : Unit {
  explicit MatrixUnits(Block &) {}

  struct PerGroup {
    /// The number of wgmmas so far: the time of the group's agent.
    Time issued = 0;
    Accumulators accumulators;
  };
  struct PerWarp {
    bool hasFenced = false;
    std::deque<Time> groupEnds;
    Time completed = 0;
  };

  std::array<PerGroup, kMaxGroups> groups;
  std::array<PerWarp, kMaxWarps> warps;
  Panel<kWgmmaRows> a{};
  Panel<kMaxColumns> b{};
};

void multiplyFp8(const MatrixUnits &units, std::span<float> sums,
                 unsigned columns) {
  auto getLine = [](const auto &panel, unsigned index) {
    Fp8Line line{};
    for (unsigned k = 0; k < Fp8Line::kDepth; ++k)
      line.set(k, panel[k][index]);
    return line;
  };
  std::array<Fp8Line, kWgmmaRows> rows{};
  for (unsigned m = 0; m < kWgmmaRows; ++m)
    rows[m] = getLine(units.a, m);
  for (unsigned n = 0; n < columns; ++n) {
    Fp8Line column = getLine(units.b, n);
    for (unsigned m = 0; m < kWgmmaRows; ++m) {
      float &sum = sums[m * columns + n];
      sum = addFp8Products(sum, rows[m], column);
    }
  }
}

/// The operands that follow the accumulator, which all threads must agree on.
struct Controls {
  /// After the accumulator come A (a descriptor or four registers), B, scale-d,
  /// the signs of A and B and, if it `transposes`, whether A (if a descriptor)
  /// and B are MN-major.
  Controls(Operands operands, unsigned columns, bool transposes) {
    std::size_t next = columns / 2;
    std::size_t fewer = next + (transposes ? 7 : 5),
                more = next + (transposes ? 9 : 8);
    bool aInRegisters = operands.size() == more;
    if (!aInRegisters && operands.size() != fewer)
      violate("takes ", fewer, " or ", more, " operands, not ",
              operands.size());
    if (aInRegisters)
      next += 4;
    else
      aDescriptor = operands.get<std::uint64_t>(next++);
    bDescriptor = operands.get<std::uint64_t>(next++);
    accumulates = operands.get(next++);
    aSign = operands.get<int>(next++);
    bSign = operands.get<int>(next++);
    aTransposed = transposes && !aInRegisters && operands.get(next++);
    bTransposed = transposes && operands.get(next);
  }
  bool operator==(const Controls &) const = default;

  std::optional<std::uint64_t> aDescriptor;
  std::uint64_t bDescriptor;
  bool accumulates, aTransposed, bTransposed;
  int aSign, bSign;
};

template <typename Bits, float (*Decode)(Bits)>
class Wgmma {
public:
  explicit Wgmma(unsigned columns) : columns(columns) {}

  void operator()(Thread &thread, Operands) const {
    if (columns < 8 || columns > kMaxColumns || columns % 8)
      violate("N is a multiple of 8 up to ", kMaxColumns, ", not ", columns);
    WarpgroupMeetings::meet(
        thread, [&](const Warpgroup &group) { issue(thread, group); });
  }

private:
  static constexpr unsigned kPerWord = 32 / getBits(Decode),
                            kPerChunk = 4 * kPerWord, kDepth = 2 * kPerChunk;
  static constexpr bool kTransposes = sizeof(Bits) == 2;

  /// Reads rows `first` to `end` of an operand.
  template <typename Into>
  static void readShared(SharedMemory &shared, const Accessor &accessor,
                         MatrixDescriptor descriptor, bool transposed,
                         unsigned first, unsigned end, Into &panel) {
    auto read = [&](std::uint32_t address) {
      std::array<Bits, kPerChunk> chunk{};
      std::memcpy(chunk.data(),
                  shared.access(accessor, AccessKind::Read, address,
                                sizeof(chunk), sizeof(chunk)),
                  sizeof(chunk));
      return chunk;
    };
    for (unsigned row = first; row < end; row += transposed ? 8 : 1)
      for (unsigned k = 0; k < kDepth; k += transposed ? 1 : kPerChunk) {
        if (transposed) {
          std::ranges::transform(read(descriptor.locateAlongRows(row / 8, k)),
                                 &panel[k][row], Decode);
          continue;
        }
        auto chunk = read(descriptor.locateAlongK(row, k / kPerChunk));
        for (unsigned i = 0; i < chunk.size(); ++i)
          panel[k + i][row] = Decode(chunk[i]);
      }
  }

  void readRegisters(const Warpgroup &group, Panel<kWgmmaRows> &panel) const {
    for (unsigned thread = 0; thread < kGroupThreads; ++thread)
      for (unsigned word = 0; word < 4; ++word) {
        std::uint32_t bits =
            group.threads[thread].getOperands().get(columns / 2 + word);
        // A word is where an accumulator has a pair.
        auto [row, column] = locateElement(thread, 2 * word);
        for (unsigned index = 0; index < kPerWord; ++index)
          panel[column / 2 * kPerWord + index][row] =
              Decode(bits >> index * getBits(Decode));
      }
  }

  Controls agreeOnControls(const Warpgroup &group) const {
    Controls controls(group.threads.front().getOperands(), columns,
                      kTransposes);
    for (const Thread &thread : group.threads)
      if (Controls(thread.getOperands(), columns, kTransposes) != controls)
        violate("threads ", group.threads.front().getIndex(), " and ",
                thread.getIndex(), " pass different descriptors or scales");
    if (std::abs(controls.aSign) != 1 || std::abs(controls.bSign) != 1)
      violate("the scales of A and B must be 1 or -1");
    return controls;
  }

  void issue(const Thread &thread, const Warpgroup &group) const {
    auto &units = thread.getBlock().getUnit<MatrixUnits>();
    SharedMemory &shared = thread.getBlock().getShared();
    Controls controls = agreeOnControls(group);
    Time time = ++units.groups[group.index].issued;
    auto accessor = [&](const Clock &clock) {
      return Accessor{&thread.getSite(), getMatrixAgent(thread.getWarp().agent),
                      time, &clock};
    };

    // Each warp reads its own rows of A, and all of B.
    Clock common = group.warps.front().clock;
    for (const Warp &warp : group.warps) {
      if (!units.warps[warp.index].hasFenced)
        violate("no wgmma.fence precedes the first wgmma of warp ", warp.index);
      common.intersect(warp.clock);
      unsigned first = warp.index % kWarpsPerGroup * kRowsPerWarp;
      if (controls.aDescriptor)
        readShared(shared, accessor(warp.clock),
                   MatrixDescriptor(*controls.aDescriptor),
                   controls.aTransposed, first, first + kRowsPerWarp, units.a);
    }
    if (!controls.aDescriptor)
      readRegisters(group, units.a);
    readShared(shared, accessor(common), MatrixDescriptor(controls.bDescriptor),
               controls.bTransposed, 0, columns, units.b);

    if (controls.aSign != controls.bSign)
      for (auto &values : units.a)
        std::ranges::transform(values, values.begin(), std::negate());
    std::span<float> sums = units.groups[group.index].accumulators.acquire(
        group, columns, time, controls.accumulates);
    if (kDepth == Fp8Line::kDepth && !thread.getBlock().getLaunch().widensSums)
      multiplyFp8(units, sums, columns);
    else
      multiplyPanels(std::span(units.a).first(kDepth),
                     std::span(units.b).first(kDepth), sums, columns);
  }

  unsigned columns;
};

Behavior decodeWgmma(const Qualifiers &qualifiers) {
  unsigned columns = std::stoul(qualifiers[0]);
  if (qualifiers[1] == "bf16")
    return Wgmma<std::uint16_t, decodeBf16>(columns);
  if (qualifiers[1] == "f16")
    return Wgmma<std::uint16_t, decodeF16>(columns);
  return Wgmma<std::uint8_t, decodeE4m3fn>(columns);
}

/// An instruction that each warp executes once, on its own state and its
/// group's.
template <typename Act>
auto perWarp(Act act) {
  return always([act](Thread &thread, Operands) {
    thread.meet(kAllLanes, [&] {
      thread.getWarp().requireEveryLane();
      auto &units = thread.getBlock().getUnit<MatrixUnits>();
      act(thread, units.warps[thread.getWarp().index],
          units.groups[Warpgroup(thread).index]);
    });
  });
}

void fence(Thread &, MatrixUnits::PerWarp &state, MatrixUnits::PerGroup &) {
  state.hasFenced = true;
}

void commitGroup(Thread &, MatrixUnits::PerWarp &state,
                 MatrixUnits::PerGroup &group) {
  state.groupEnds.push_back(group.issued);
}

void waitGroup(Thread &thread, MatrixUnits::PerWarp &state,
               MatrixUnits::PerGroup &group) {
  for (; state.groupEnds.size() > thread.getOperands().get(0);
       state.groupEnds.pop_front())
    state.completed = state.groupEnds.front();

  Warp &warp = thread.getWarp();
  Time &known = warp.clock.ordered[getMatrixAgent(warp.agent)];
  known = std::max(known, state.completed);
  for (const Thread &lane : warp.lanes)
    group.accumulators.redeem(lane, state.completed);
}

} // namespace

Models getWgmmaModels() {
  constexpr const char *kChip = "sm_90a";
  return {
      {R"(wgmma.mma_async.sync.aligned.m64n(\d{1,3})k16.f32.(bf16|f16).\2)",
       decodeWgmma, kChip},
      {R"(wgmma.mma_async.sync.aligned.m64n(\d{1,3})k32.f32.(e4m3).\2)",
       decodeWgmma, kChip},
      {"(?:llvm.nvvm.)?wgmma.fence.sync.aligned", perWarp(fence), kChip},
      {"(?:llvm.nvvm.)?wgmma.commit_group.sync.aligned", perWarp(commitGroup),
       kChip},
      {"(?:llvm.nvvm.)?wgmma.wait_group.sync.aligned", perWarp(waitGroup),
       kChip},
  };
}

} // namespace mlac::sim::nvidia
