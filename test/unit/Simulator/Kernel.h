// Runs a few lines of GPU IR in the simulator.

#ifndef MLAC_TEST_UNIT_SIMULATOR_KERNEL_H
#define MLAC_TEST_UNIT_SIMULATOR_KERNEL_H

#include "test/unit/LoadedObject.h"
#include "test/unit/Simulator/TryRun.h"

#include "gmock/gmock.h"

namespace mlac::test {

/// The body follows a prologue that defines these:
///
///   %in, %out   the two tensors, of 32-bit words; only %out is writable
///   %tid        the thread's index
///   %source     the address of in[tid]
///   %target     the address of out[tid]
///   %mine       the address of word `tid` of @shared
///   %first      whether this is thread 0
///   !10         the location kernel.mlir:12:3
class Kernel {
public:
  Kernel(int threads, const std::string &body, llvm::StringRef chip = "sm_90a",
         llvm::StringRef attributes = "");

  /// Returns the fault's message, or "".
  std::string run(std::uint64_t seed = 0);

  /// Expects `fault` whatever the order of the warps.
  void expectFault(const testing::Matcher<std::string> &fault);

  /// Expects no fault and out[i] == expected(i), whatever the order of the
  /// warps.
  void expectOutput(llvm::function_ref<std::uint32_t(std::uint32_t)> expected);

  /// Expects no fault, and counts the words with out[i] != expected(i).
  unsigned
  countWrong(llvm::function_ref<std::uint32_t(std::uint32_t)> expected);

  /// Each has a word for each thread at first, and in[i] is 1000 + i.
  std::vector<std::uint32_t> in, out;
  sim::Launch launch;

private:
  LoadedObject object;
};

/// `text` without its one occurrence of `part`.
std::string without(std::string text, llvm::StringRef part);

/// `text` with `replacement` for its one occurrence of `part`.
std::string replaced(std::string text, llvm::StringRef part,
                     llvm::StringRef replacement);

/// Code that runs `code` only where the comparison `condition` holds.
std::string when(const std::string &condition, const std::string &code);

/// Code that waits for a phase of the mbarrier at `barrier`, a typed operand.
std::string awaitPhase(llvm::StringRef barrier, unsigned parity = 0);

} // namespace mlac::test

#endif // MLAC_TEST_UNIT_SIMULATOR_KERNEL_H
