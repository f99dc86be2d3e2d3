// Replaces glibc's allocation functions, which operator new calls too.
// AddressSanitizer has replaced them already, and offers hooks instead.

#include "test/unit/runtime/CountingAllocator.h"

#include <atomic>
#include <cstddef>
#include <unistd.h>

static std::atomic<long> allocations;

long mlac::test::countAllocations() { return allocations; }

// NOLINTBEGIN(bugprone-reserved-identifier, readability-*)
#ifdef __SANITIZE_ADDRESS__
extern "C" void __sanitizer_malloc_hook(const volatile void *, size_t) {
  // The sanitizer itself allocates on each new thread, whenever that starts.
  if (gettid() == getpid())
    ++allocations;
}

/// Tests ask for more memory than there is, and expect an error.
extern "C" const char *__asan_default_options() {
  return "allocator_may_return_null=1";
}
#else
extern "C" {
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

void *malloc(size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) noexcept {
  ++allocations;
  return __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size) noexcept {
  ++allocations;
  return __libc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size) noexcept {
  ++allocations;
  return __libc_memalign(alignment, size);
}
}
#endif
// NOLINTEND(bugprone-reserved-identifier, readability-*)
