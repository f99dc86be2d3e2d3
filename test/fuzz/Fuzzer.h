// What the fuzz targets share. See docs/internals/fuzzing.md.

#ifndef MLAC_TEST_FUZZ_FUZZER_H
#define MLAC_TEST_FUZZ_FUZZER_H

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>

namespace mlac::fuzz {

/// Each target defines this. It returns whether the parser accepted the input,
/// and aborts on a fault.
bool testInput(std::string_view input);

inline void require(bool holds, std::string_view claim,
                    std::string_view evidence = "") {
  if (holds)
    return;
  std::cerr << "expected that " << claim << "\n" << evidence << "\n";
  std::abort();
}

/// Makes a binary file's body from text: the size of a header in 8 bytes, the
/// header, and a payload. A blank line ends the header, so that a mutation can
/// change its size without also having to guess the prefix.
inline std::string prefixHeaderSize(std::string_view text) {
  uint64_t size = std::min(text.find("\n\n"), text.size());
  return std::string(reinterpret_cast<const char *>(&size), sizeof(size)) +
         std::string(text).erase(size, 2);
}

} // namespace mlac::fuzz

#endif // MLAC_TEST_FUZZ_FUZZER_H
