// Stacks and context switches for simulated threads.

#ifndef MLAC_RUNTIME_SIMULATOR_FIBER_H
#define MLAC_RUNTIME_SIMULATOR_FIBER_H

#include <cstddef>
#include <span>

#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace mlac::sim {

/// Equal stacks in one mapping. Only the pages that are touched take memory.
class Stacks {
public:
  Stacks(std::size_t count, std::size_t bytesEach);
  Stacks(const Stacks &) = delete;
  Stacks &operator=(const Stacks &) = delete;
  ~Stacks();

  std::span<std::byte> operator[](std::size_t index) const {
    return {memory.data() + index * pitch, pitch};
  }

private:
  std::size_t pitch;
  std::span<std::byte> memory;
};

/// A suspended flow of control. Dropping one does not unwind its stack, so code
/// that may be suspended keeps no owning object there.
class Fiber {
public:
  /// Makes the next switch to this fiber call `body`, which must not return.
  void prepare(std::span<std::byte> stack, void (*body)(void *),
               void *argument);

  /// Saves the caller in this fiber and resumes `next`.
  void switchTo(Fiber &next);

private:
#ifdef __x86_64__
  void *stackPointer = nullptr;
#else
  ucontext_t context;
#endif
};

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_FIBER_H
