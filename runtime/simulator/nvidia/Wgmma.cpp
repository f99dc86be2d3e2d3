// wgmma.mma_async with 16-bit operands and f32 accumulators, and its groups.
//
// The product is computed at issue. What makes it asynchronous is that its
// results are withheld until a wait (see Accumulators), and that its reads of
// shared memory belong to an agent of their own, which only a wait catches up
// with.

#include "runtime/simulator/NarrowFloat.h"
#include "runtime/simulator/nvidia/Accumulators.h"
#include "runtime/simulator/nvidia/MatrixDescriptor.h"

#include <deque>

namespace mlac::sim::nvidia {
namespace {

constexpr unsigned kDepth = 16;
constexpr unsigned kMaxColumns = 256;
constexpr unsigned kRowsPerWarp = kWgmmaRows / kWarpsPerGroup;

/// An operand, indexed by k and then by m or n.
template <unsigned Extent>
using Panel = std::array<std::array<float, Extent>, kDepth>;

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

/// d += a * b, on tiles small enough for the host's registers.
void multiply(const Panel<kWgmmaRows> &a, const Panel<kMaxColumns> &b,
              std::span<float> d, std::size_t columns) {
  using Eight = float __attribute__((vector_size(32)));
  constexpr std::size_t kTileRows = 4;
  for (std::size_t m = 0; m < kWgmmaRows; m += kTileRows)
    for (std::size_t n = 0; n < columns; n += 8) {
      std::array<Eight, kTileRows> sums;
      for (std::size_t i = 0; i < kTileRows; ++i)
        std::memcpy(&sums[i], &d[(m + i) * columns + n], sizeof(Eight));
      for (std::size_t k = 0; k < kDepth; ++k) {
        Eight row;
        std::memcpy(&row, &b[k][n], sizeof(Eight));
        for (std::size_t i = 0; i < kTileRows; ++i)
          sums[i] += a[k][m + i] * row;
      }
      for (std::size_t i = 0; i < kTileRows; ++i)
        std::memcpy(&d[(m + i) * columns + n], &sums[i], sizeof(Eight));
    }
}

/// The operands that follow the accumulator, which all threads must agree on.
struct Controls {
  /// After the accumulator come A (a descriptor or four registers), B, scale-d,
  /// the signs of A and B, and whether A (if a descriptor) and B are MN-major.
  Controls(Operands operands, unsigned columns) {
    std::size_t next = columns / 2;
    bool aInRegisters = operands.size() == next + 9;
    if (!aInRegisters && operands.size() != next + 7)
      violate("takes ", next + 7, " or ", next + 9, " operands, not ",
              operands.size());
    if (aInRegisters)
      next += 4;
    else
      aDescriptor = operands.get<std::uint64_t>(next++);
    bDescriptor = operands.get<std::uint64_t>(next++);
    accumulates = operands.get(next++);
    aSign = operands.get<int>(next++);
    bSign = operands.get<int>(next++);
    aTransposed = !aInRegisters && operands.get(next++);
    bTransposed = operands.get(next);
  }
  bool operator==(const Controls &) const = default;

  std::optional<std::uint64_t> aDescriptor;
  std::uint64_t bDescriptor;
  bool accumulates, aTransposed, bTransposed;
  int aSign, bSign;
};

template <float (*Decode)(std::uint16_t)>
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
  /// Reads rows `first` to `end` of an operand.
  template <typename Into>
  static void readShared(SharedMemory &shared, const Accessor &accessor,
                         MatrixDescriptor descriptor, bool transposed,
                         unsigned first, unsigned end, Into &panel) {
    auto read = [&](std::uint32_t address) {
      std::array<std::uint16_t, 8> chunk{};
      std::memcpy(chunk.data(),
                  shared.access(accessor, AccessKind::Read, address,
                                sizeof(chunk), sizeof(chunk)),
                  sizeof(chunk));
      return chunk;
    };
    for (unsigned row = first; row < end; row += transposed ? 8 : 1)
      for (unsigned k = 0; k < kDepth; k += transposed ? 1 : 8) {
        if (transposed) {
          std::ranges::transform(read(descriptor.locateAlongRows(row / 8, k)),
                                 &panel[k][row], Decode);
          continue;
        }
        auto chunk = read(descriptor.locateAlongK(row, k / 8));
        for (unsigned i = 0; i < chunk.size(); ++i)
          panel[k + i][row] = Decode(chunk[i]);
      }
  }

  void readRegisters(const Warpgroup &group, Panel<kWgmmaRows> &panel) const {
    for (unsigned thread = 0; thread < kGroupThreads; ++thread)
      for (unsigned element = 0; element < 8; ++element) {
        std::uint32_t pair =
            group.threads[thread].getOperands().get(columns / 2 + element / 2);
        auto [row, k] = locateElement(thread, element);
        panel[k][row] = Decode(pair >> element % 2 * 16);
      }
  }

  Controls agreeOnControls(const Warpgroup &group) const {
    Controls controls(group.threads.front().getOperands(), columns);
    for (const Thread &thread : group.threads)
      if (Controls(thread.getOperands(), columns) != controls)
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
    multiply(units.a, units.b,
             units.groups[group.index].accumulators.acquire(
                 group, columns, time, controls.accumulates),
             columns);
  }

  unsigned columns;
};

Behavior decodeWgmma(const Qualifiers &qualifiers) {
  unsigned columns = std::stoul(qualifiers[0]);
  if (qualifiers[1] == "bf16")
    return Wgmma<decodeBf16>(columns);
  return Wgmma<decodeF16>(columns);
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
      {"(?:llvm.nvvm.)?wgmma.fence.sync.aligned", perWarp(fence), kChip},
      {"(?:llvm.nvvm.)?wgmma.commit_group.sync.aligned", perWarp(commitGroup),
       kChip},
      {"(?:llvm.nvvm.)?wgmma.wait_group.sync.aligned", perWarp(waitGroup),
       kChip},
  };
}

} // namespace mlac::sim::nvidia
