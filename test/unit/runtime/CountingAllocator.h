#ifndef MLAC_TEST_UNIT_RUNTIME_COUNTINGALLOCATOR_H
#define MLAC_TEST_UNIT_RUNTIME_COUNTINGALLOCATOR_H

namespace mlac::test {

/// The heap allocations that all of this process's threads have made so far.
/// Under AddressSanitizer, only the main thread's.
long countAllocations();

} // namespace mlac::test

#endif // MLAC_TEST_UNIT_RUNTIME_COUNTINGALLOCATOR_H
