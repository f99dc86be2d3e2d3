// The workgroup's one barrier, and fences.

#include "runtime/Simulator/amd/Visibility.h"

namespace mlac::sim::amd {
namespace {

class Barrier : public Unit {
public:
  explicit Barrier(Block &block) : block(block) {}

  /// Counts the whole wave, however few of its lanes are active.
  void arrive(Thread &thread) {
    block.getUnit<Visibility>().send(thread.getWarp(), clock);
    waiters.push_back(&thread.getWarp());
    if (!makeProgress())
      thread.sleep(queue, [this] {
        return concat("the barrier, which ", waiters.size(), " of ",
                      countExpected(), " waves have reached");
      });
  }

  /// Opens it if it is complete, which the exit of a wave can also bring about.
  bool makeProgress() override {
    if (waiters.empty() || waiters.size() < countExpected())
      return false;
    for (const Warp *wave : waiters)
      block.getUnit<Visibility>().receive(*wave, clock);
    waiters.clear();
    queue.wakeAll();
    return true;
  }

private:
  std::size_t countExpected() const {
    return std::ranges::count_if(block.getWarps(), &Warp::alive);
  }

  Block &block;
  Clock clock;
  std::vector<const Warp *> waiters;
  WaitQueue queue;
};

void arrive(Thread &thread, LaneMask) {
  thread.getBlock().getUnit<Barrier>().arrive(thread);
}

/// Qualifiers: the ordering, the scope if it lies within a wave, and the
/// address spaces if the fence is limited to some.
Behavior decodeFence(const Qualifiers &qualifiers) {
  auto covers = [&](const char *space) {
    return qualifiers[1].empty() &&
           (qualifiers[2].empty() ||
            qualifiers[2].find(space) != std::string::npos);
  };
  Visibility::Spaces spaces{.lds = covers("local"), .global = covers("global")};
  bool acquires = qualifiers[0] != "release";
  bool releases = qualifiers[0] != "acquire";
  return inStep([=](Thread &thread, LaneMask) {
    auto &visibility = thread.getBlock().getUnit<Visibility>();
    if (acquires)
      visibility.acquire(thread.getWarp(), spaces);
    if (releases)
      visibility.release(thread.getWarp(), spaces);
  });
}

} // namespace

Models getBarrierModels() {
  return {
      {"llvm.amdgcn.s.barrier", always(inStep(arrive))},
      {"fence.(acquire|release|acq_rel|seq_cst).(wavefront|singlethread)?[-a-z]"
       "*((?:.[a-z]+)*)",
       decodeFence},
  };
}

} // namespace mlac::sim::amd
