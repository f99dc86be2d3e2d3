// A block's tensor memory: its words, and which columns are allocated.

#ifndef MLAC_RUNTIME_SIMULATOR_NVIDIA_TCGEN05_TENSORMEMORY_H
#define MLAC_RUNTIME_SIMULATOR_NVIDIA_TCGEN05_TENSORMEMORY_H

#include "runtime/Simulator/nvidia/tcgen05/Ordering.h"

#include <map>

namespace mlac::sim::nvidia::tcgen05 {

class TensorMemory : public Unit {
public:
  explicit TensorMemory(Block &block);

  /// Returns the address of new columns, and sleeps until there are enough.
  std::uint32_t allocate(Thread &thread, unsigned columns);
  void free(const Thread &thread, std::uint32_t address, unsigned columns);
  void relinquishPermit(const Site &site) { relinquished = &site; }

  Operation &start(const Thread &thread, Operation::Kind kind) {
    return ordering.start(thread, kind);
  }

  /// Checks and records an access, after which `locate` is safe in `region`.
  void access(const Operation &operation, AccessKind kind, Region region);

  /// A lane's words are consecutive.
  std::uint32_t *locate(unsigned lane, unsigned column) {
    return &words[lane * kColumns + column];
  }

  void checkExit() override;

private:
  struct Allocation {
    unsigned columns;
    const Site *site;
  };

  /// The first of the columns from `first` that no allocation holds.
  unsigned skipAllocated(unsigned first) const;
  std::vector<unsigned> findRoom(unsigned columns) const;

  Block &block;
  Ordering &ordering;
  std::vector<std::uint32_t> words;
  /// By first column.
  std::map<unsigned, Allocation> allocations;
  unsigned lastSize = kColumns;
  const Site *relinquished = nullptr;
  WaitQueue queue;
};

} // namespace mlac::sim::nvidia::tcgen05

#endif // MLAC_RUNTIME_SIMULATOR_NVIDIA_TCGEN05_TENSORMEMORY_H
