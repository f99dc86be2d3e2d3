// Joins a target to libFuzzer.

#include "test/fuzz/Fuzzer.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  mlac::fuzz::testInput({data, size});
  return 0;
}

/// LLVM's headers poison arenas that its unsanitized archives also allocate
/// from, without unpoisoning them.
extern "C" const char *__asan_default_options() {
  return "allow_user_poisoning=0";
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
