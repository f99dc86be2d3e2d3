// Gives bytes a path, for the readers that take one.

#ifndef MLAC_TEST_FUZZ_MEMORYFILE_H
#define MLAC_TEST_FUZZ_MEMORYFILE_H

#include "test/fuzz/Fuzzer.h"

#include <sys/mman.h>
#include <unistd.h>

namespace mlac::fuzz {

class MemoryFile {
public:
  explicit MemoryFile(std::string_view bytes) {
    require(write(descriptor, bytes.data(), bytes.size()) == std::ssize(bytes),
            "a file in memory can be written");
  }
  MemoryFile(const MemoryFile &) = delete;
  ~MemoryFile() { close(descriptor); }

  std::string getPath() const {
    return "/proc/self/fd/" + std::to_string(descriptor);
  }

private:
  int descriptor = memfd_create("input", MFD_CLOEXEC);
};

} // namespace mlac::fuzz

#endif // MLAC_TEST_FUZZ_MEMORYFILE_H
