// Replaces glibc's allocation functions, which operator new calls too.

#include "test/unit/runtime/CountingAllocator.h"

#include <atomic>
#include <cstddef>

static std::atomic<long> allocations;

long mlac::test::countAllocations() { return allocations; }

// NOLINTBEGIN(bugprone-reserved-identifier, readability-*)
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
// NOLINTEND(bugprone-reserved-identifier, readability-*)
