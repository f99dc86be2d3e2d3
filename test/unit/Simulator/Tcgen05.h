// Pieces of kernels that use tensor memory.

#ifndef MLAC_TEST_UNIT_SIMULATOR_TCGEN05_H
#define MLAC_TEST_UNIT_SIMULATOR_TCGEN05_H

#include "test/unit/Simulator/Kernel.h"

namespace mlac::test::tcgen05 {

/// A call of llvm.nvvm.tcgen05.`name`, at kernel.mlir:12:3.
std::string call(llvm::StringRef name, llvm::StringRef operands = "");

/// An address in tensor memory, as a typed operand.
std::string at(unsigned lane, unsigned column);

std::string inThread(unsigned thread, const std::string &code);
std::string inWarp(unsigned warp, const std::string &code);

inline const std::string kBefore = call("fence.before.thread.sync");
inline const std::string kAfter = call("fence.after.thread.sync");
inline const std::string kSync =
    "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n";
/// Passes tensor memory from every thread to every other.
inline const std::string kHandOver = kBefore + kSync + kAfter;
inline const std::string kProxyFence =
    "call void @llvm.nvvm.fence.proxy.async.shared_cta()\n";
inline const std::string kCommit =
    call("commit.shared.cg1", "ptr addrspace(3) %barrier");
inline const std::string kAwaitCommit = awaitPhase("ptr addrspace(3) %barrier");

/// A matrix in shared memory, as panels whose lines have `lineBytes`. A line
/// runs along K, or if `isTransposed` along the rows.
struct Tile {
  /// The offset in @shared of a byte of a line.
  unsigned locate(unsigned line, unsigned byte) const;
  /// The descriptor from there on, as a typed operand.
  std::string describe(unsigned line = 0, unsigned byte = 0) const;

  unsigned offset, lines, lineBytes = 128;
  bool isTransposed = false;

private:
  unsigned locateUnswizzled(unsigned line, unsigned byte) const;
};

/// Runs a body between images of both memories, with all 512 columns allocated.
/// Besides Kernel's, it has these values:
///
///   %own       the first lane of the warp's quarter, in column 0
///   %barrier   an mbarrier that counts one arrival
struct Machine {
  static constexpr unsigned kSharedBytes = 49152, kLanes = 128;
  /// Those that the images cover. The rest stay unwritten.
  static constexpr unsigned kColumns = 384;

  uint32_t &getWord(unsigned lane, unsigned column) {
    return words.at(lane * kColumns + column);
  }

  /// Expects tensor memory to end like that of `expected`.
  void expectResult(const std::string &body, const Machine &expected) const;
  void expectFault(const std::string &body,
                   const testing::Matcher<std::string> &fault) const;
  void expectNoFault(const std::string &body) const { expectFault(body, ""); }

  std::vector<uint8_t> shared = std::vector<uint8_t>(kSharedBytes);
  std::vector<uint32_t> words =
      std::vector<uint32_t>(size_t{kLanes} * kColumns);

private:
  void load(Kernel &kernel) const;
};

} // namespace mlac::test::tcgen05

#endif // MLAC_TEST_UNIT_SIMULATOR_TCGEN05_H
