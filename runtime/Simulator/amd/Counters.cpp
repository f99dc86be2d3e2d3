// Atomic accesses to LDS, and waves that spin on them.
//
// These models run just before the access, which the kernel's own code makes.

#include "runtime/Simulator/amd/Visibility.h"

#include <map>
#include <set>
#include <utility>

namespace mlac::sim::amd {
namespace {

/// A wave that idles this often while no counter changes is stuck.
constexpr unsigned kPatience = 1000;

class Counters : public Unit {
public:
  explicit Counters(Block &block)
      : block(block), waves(block.getWarps().size()) {}

  /// What the waves that updated the counter had released.
  Clock &getClock(std::uint32_t address) { return clocks[address]; }

  /// A wave that reads the same counter again, unchanged, may be spinning.
  void beforeRead(Thread &thread, std::uint32_t address, std::uint32_t size) {
    PerWave &wave = waves[thread.getWarp().index];
    wave.address = address;
    wave.counter = {block.getShared().access(thread.getAccessor(),
                                             AccessKind::Atomic, address, size,
                                             size),
                    size};
    if (!wave.reads.emplace(&thread.getSite(), address).second)
      pause(thread);
  }

  /// Waves that outrank this one first act on its earlier writes, so that one
  /// that waits for too little goes on too early.
  void beforeWrite(Thread &thread) {
    thread.yield();
    for (PerWave &wave : waves) {
      wave.reads.clear();
      wave.idled = 0;
    }
    idle.wakeAll();
    stuck.wakeAll();
  }

  /// Sleeps until a counter changes or, since the wave may be in no loop at
  /// all, until no other can run.
  void pause(Thread &thread) {
    PerWave &wave = waves[thread.getWarp().index];
    thread.sleep(++wave.idled < kPatience ? idle : stuck,
                 [&wave] { return describeWait(wave); });
  }

  bool makeProgress() override {
    bool hasSleepers = !idle.empty();
    idle.wakeAll();
    return hasSleepers;
  }

private:
  struct PerWave {
    /// Since a counter last changed: what it read where, and how often it
    /// paused.
    std::set<std::pair<const Site *, std::uint32_t>> reads;
    unsigned idled = 0;
    /// The counter that it read last.
    std::uint32_t address = 0;
    std::span<const std::byte> counter;
  };

  static std::string describeWait(const PerWave &wave) {
    if (wave.reads.empty())
      return "something other than an atomic in shared memory";
    std::uint64_t value = 0;
    std::memcpy(&value, wave.counter.data(),
                std::min(wave.counter.size(), sizeof(value)));
    return concat("the counter at offset ", wave.address - kSharedBase,
                  " of shared memory, which stays at ", value);
  }

  Block &block;
  std::map<std::uint32_t, Clock> clocks;
  std::vector<PerWave> waves;
  WaitQueue idle, stuck;
};

/// Qualifiers: the instruction, and its scope if that lies within a wave.
/// Operands: address, size.
Behavior decodeAtomic(const Qualifiers &qualifiers) {
  bool reads = qualifiers[0] != "store", writes = qualifiers[0] != "load";
  bool carries = qualifiers[1].empty();
  return inStep([=](Thread &thread, LaneMask active) {
    auto &counters = thread.getBlock().getUnit<Counters>();
    auto &visibility = thread.getBlock().getUnit<Visibility>();
    Operands operands = thread.getOperands();
    if (writes)
      counters.beforeWrite(thread);
    else
      counters.beforeRead(thread, operands.get(0), operands.get(1));

    std::optional<std::uint32_t> previous;
    thread.getWarp().forEachLane(carries ? active : 0, [&](const Thread &lane) {
      std::uint32_t address = lane.getOperands().get(0);
      if (std::exchange(previous, address) == address)
        return;
      Clock &clock = counters.getClock(address);
      if (reads)
        visibility.receive(thread.getWarp(), clock);
      else
        clock = {};
      if (writes)
        visibility.send(thread.getWarp(), clock);
    });
  });
}

void sleep(Thread &thread, LaneMask) {
  thread.getBlock().getUnit<Counters>().pause(thread);
}

} // namespace

Models getCounterModels() {
  return {
      {"(load|store|atomicrmw|cmpxchg).(wavefront|singlethread)?[-a-z]*",
       decodeAtomic},
      {"llvm.amdgcn.s.sleep", always(inStep(sleep))},
  };
}

} // namespace mlac::sim::amd
