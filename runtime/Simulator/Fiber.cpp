#include "runtime/Simulator/Fiber.h"

#include <cerrno>
#include <new>
#include <sys/mman.h>
#include <system_error>

namespace mlac::sim {

// Threads run the same code, so a pitch of whole pages would put all their hot
// frames in the same cache sets.
constexpr std::size_t kPageBytes = 4096;
constexpr std::size_t kStagger = 17 * std::size_t{64};

Stacks::Stacks(std::size_t count, std::size_t bytesEach)
    : pitch((bytesEach / kPageBytes + 1) * kPageBytes + kStagger) {
  std::size_t size = count * pitch;
  void *begin =
      mmap(nullptr, size, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (begin == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(),
                            "cannot map the simulator's stacks");
  madvise(begin, size, MADV_NOHUGEPAGE);
  memory = {static_cast<std::byte *>(begin), size};
}

Stacks::~Stacks() { munmap(memory.data(), memory.size()); }

#ifdef __x86_64__

// swapcontext makes a system call for the signal mask, which costs more than
// most of what a thread does between two switches.
extern "C" void mlacSwitchStack(void **saved, void *next);
extern "C" void mlacStartFiber();
asm(R"(
  .pushsection .text
  .globl mlacSwitchStack, mlacStartFiber
  .hidden mlacSwitchStack, mlacStartFiber
mlacSwitchStack:
  .irp name, rbp, rbx, r12, r13, r14, r15
  push %\name
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp name, r15, r14, r13, r12, rbx, rbp
  pop %\name
  .endr
  ret
mlacStartFiber:
  mov %r12, %rdi
  call *%rbx
  ud2
  .popsection
)");

void Fiber::prepare(std::span<std::byte> stack, void (*body)(void *),
                    void *argument) {
  struct Saved {
    void *r15, *r14, *r13, *r12;
    void (*rbx)(void *);
    void *rbp;
    void (*returnAddress)();
  };
  stackPointer = new (stack.last(sizeof(Saved)).data())
      Saved{.r12 = argument, .rbx = body, .returnAddress = mlacStartFiber};
}

void Fiber::switchTo(Fiber &next) {
  mlacSwitchStack(&stackPointer, next.stackPointer);
}

#else

void Fiber::prepare(std::span<std::byte> stack, void (*body)(void *),
                    void *argument) {
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  // glibc passes whole pointers on 64-bit hosts.
  makecontext(&context, reinterpret_cast<void (*)()>(body), 1, argument);
}

void Fiber::switchTo(Fiber &next) { swapcontext(&context, &next.context); }

#endif

} // namespace mlac::sim
