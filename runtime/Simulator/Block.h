// Runs one block: its threads as fibers on one host thread.

#ifndef MLAC_RUNTIME_SIMULATOR_BLOCK_H
#define MLAC_RUNTIME_SIMULATOR_BLOCK_H

#include "runtime/Simulator/GlobalMemory.h"
#include "runtime/Simulator/Model.h"
#include "runtime/Simulator/Simulator.h"

#include <atomic>
#include <deque>
#include <exception>
#include <memory>
#include <random>

namespace mlac::sim {

class GlobalHistory;

/// What the blocks of a launch have in common.
struct Grid {
  const Launch &launch;
  const Image &image;
  /// One for each of the image's sites.
  std::vector<Behavior> behaviors;
  /// Whether the previous kernel may be running when a block starts.
  bool startsEarly;
  GlobalHistory &history;
  /// The first block of the lowest cluster that has had a fault.
  mutable std::atomic<std::int64_t> failedBlock = INT64_MAX;

  /// The warps of a block, rounded up to whole warpgroups.
  unsigned countBlockAgents() const {
    unsigned groupThreads = kWarpsPerGroup * image.warpSize;
    return (launch.threads + groupThreads - 1) / groupThreads * kWarpsPerGroup;
  }
};

/// The state that a family of instructions keeps in a block.
class Unit {
public:
  virtual ~Unit() = default;

  /// Called only when no thread can run, so that asynchronous work finishes as
  /// late as it may. Returns whether it did anything.
  virtual bool makeProgress() { return false; }

  /// Called when the block's last thread has exited. May report a Violation.
  virtual void checkExit() {}
};

class Block {
public:
  /// `cluster` will hold all the blocks that run with this one, by rank.
  /// `stacks` has a stack for each of their threads.
  Block(const Grid &grid, std::int64_t index, std::deque<Block> &cluster,
        const Stacks &stacks, SharedMemory &shared);
  Block(const Block &) = delete;
  Block &operator=(const Block &) = delete;

  /// Runs one of its warps until none of its lanes can run. May throw a Fault.
  void runTurn(Warp &warp);
  /// Lets one unit finish some asynchronous work, if any can.
  bool makeProgress();
  bool hasExited() const { return std::ranges::none_of(warps, &Warp::alive); }
  /// Says what each warp waits for.
  std::string describeDeadlock() const;

  const Grid &getGrid() const { return grid; }
  const Launch &getLaunch() const { return grid.launch; }
  const Image &getImage() const { return grid.image; }
  std::int64_t getIndex() const { return index; }
  unsigned getRank() const { return index % grid.image.clusterSize; }
  std::deque<Block> &getCluster() const { return cluster; }
  std::span<Warp> getWarps() { return warps; }
  SharedMemory &getShared() const { return shared; }

  /// Lets the block's loads and stores reach `range`, besides the tensors.
  void addMemory(const MemoryRange &range) { memory.push_back(range); }

  /// Check an access by one of its threads, and return its host address.
  std::byte *accessGlobal(const Thread &thread, GlobalUse use,
                          std::uint64_t address, std::uint64_t size,
                          std::uint32_t alignment) const;
  std::byte *accessGeneric(const Thread &thread, GlobalUse use,
                           std::uint64_t address, std::uint64_t size,
                           std::uint32_t alignment) const;

  /// Makes the store that is being checked a race only if it changes the `size`
  /// bytes there. Its value shows only after the kernel's own code has run.
  void requireSameValue(const GlobalRace &race, std::size_t size);

  void allowCollidingStores() { mayStoresCollide = true; }
  bool allowsCollidingStores() const { return mayStoresCollide; }

  void awaitPreviousKernel() { isEarly = false; }
  void allowNextKernel() { hasAllowedNext = true; }
  bool mayOverlapPreviousKernel() const { return isEarly; }
  bool mayOverlapNextKernel() const { return hasAllowedNext; }

  /// A number below `bound` that depends only on the seed and the block.
  std::size_t choose(std::size_t bound) { return random() % bound; }

  /// Returns the block's unit of type `T`, made as `T(block)` on first use.
  template <typename T>
  T &getUnit() {
    static const char key = 0;
    for (auto &[owner, unit] : units)
      if (owner == &key)
        return static_cast<T &>(*unit);
    units.emplace_back(&key, std::make_unique<T>(*this));
    return static_cast<T &>(*units.back().second);
  }

private:
  friend class Thread;

  static void runThread(void *opaque);
  static void execute(Thread *thread, const Site *site, Slot *frame);
  static void *access(Thread *thread, const Site *site, std::uint64_t address,
                      std::uint64_t size, std::uint32_t alignment,
                      AccessKind kind);
  template <typename Step>
  void guard(Thread &thread, Step step);
  void checkLastStore(Thread &thread);

  Thread &takeRunnable(Warp &warp) const;
  void switchFrom(Thread &thread);
  void checkExit();
  std::string describeWait(const Warp &warp) const;

  const Grid &grid;
  std::int64_t index;
  std::deque<Block> &cluster;
  SharedMemory &shared;
  std::vector<MemoryRange> memory;
  bool isEarly = grid.startsEarly, hasAllowedNext = false;
  bool mayStoresCollide = false;
  /// What the last store must have left as it was.
  std::vector<std::pair<GlobalRace, std::vector<std::byte>>> keptValues;
  std::mt19937_64 random;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  bool lanesAscend;
  std::vector<std::pair<const char *, std::unique_ptr<Unit>>> units;
  Fiber scheduler;
  std::exception_ptr failure;
};

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_BLOCK_H
