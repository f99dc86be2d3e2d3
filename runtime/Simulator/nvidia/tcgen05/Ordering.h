// Finds races on tensor memory.
//
// Every instruction moves its data at issue. That goes unseen, since whatever
// could tell the difference before it has completed is reported as a race.

#ifndef MLAC_RUNTIME_SIMULATOR_NVIDIA_TCGEN05_ORDERING_H
#define MLAC_RUNTIME_SIMULATOR_NVIDIA_TCGEN05_ORDERING_H

#include "runtime/Simulator/Block.h"
#include "runtime/Simulator/nvidia/tcgen05/Region.h"

namespace mlac::sim::nvidia::tcgen05 {

/// A thread that issues products or copies. They are an agent of their own,
/// which only that thread's commit catches up with.
struct Issuer {
  const Thread *thread;
  unsigned agent;
  /// What is over when all that it has issued is.
  Clock completes;
};

/// One execution of an instruction that touches tensor memory.
struct Operation {
  enum class Kind : std::uint8_t { Allocate, Free, Load, Store, Copy, Product };

  /// For a copy's or a product's reads of shared memory.
  Accessor getAccessor() const {
    return {site, issuer->agent, number, &thread->getWarp().clock};
  }

  Kind kind;
  const Site *site;
  const Thread *thread;
  /// The time of its warp at issue, and at the fence::before_thread_sync that
  /// covers it.
  Time issued;
  std::optional<Time> fenced;
  /// Of a load or store.
  bool isAwaited = false;
  /// Of a copy or product, with the time of that agent.
  Issuer *issuer = nullptr;
  Time number = 0;
  /// Equal for products with the same accumulator, shape and kind.
  std::uint64_t chain = 0;
};

class Ordering : public Unit {
public:
  explicit Ordering(Block &block);

  /// Its accesses must follow before any other thread runs.
  Operation &start(const Thread &thread, Operation::Kind kind);

  /// Checks and records an access.
  void touch(const Operation &operation, AccessKind kind, Region region);

  /// Completes the warp's loads, or its stores.
  void wait(const Warp &warp, Operation::Kind kind);

  void fenceBeforeSync(const Warp &warp);
  void fenceAfterSync(const Thread &thread);

  /// What a commit by `thread` shows to be over.
  Clock getCommitted(const Thread &thread) const;

private:
  using Times = decltype(Clock::ordered);

  /// One column of one band.
  struct Cell {
    const Operation *writer = nullptr;
    std::vector<const Operation *> readers;
  };

  struct PerWarp {
    std::vector<Operation *> unawaited, unfenced;
  };

  Issuer &getIssuer(const Thread &thread);
  const char *findProblem(const Operation &earlier, AccessKind earlierKind,
                          const Operation &later) const;
  const char *findProblemInHandOver(const Operation &earlier,
                                    const Operation &later) const;

  Block &block;
  std::deque<Operation> operations;
  std::deque<Issuer> issuers;
  std::vector<Cell> cells;
  std::array<PerWarp, kMaxWarps> warps;
  /// For each thread, what it knew at its last fence::after_thread_sync.
  std::vector<Times> acquired;
  /// The same for the operation that started last.
  Times visible{};
};

} // namespace mlac::sim::nvidia::tcgen05

#endif // MLAC_RUNTIME_SIMULATOR_NVIDIA_TCGEN05_ORDERING_H
