// Runs a target on the files in a folder, without libFuzzer. Those named
// `bad-*` must be refused, and the others accepted.

#include "test/fuzz/Fuzzer.h"

#include <filesystem>
#include <fstream>

using namespace mlac::fuzz;

int main(int argc, char **argv) {
  require(argc == 2 && !std::filesystem::is_empty(argv[1]),
          "the one argument is a folder of inputs");
  for (const auto &entry : std::filesystem::directory_iterator(argv[1])) {
    std::cerr << entry.path() << "\n";
    std::ifstream file(entry.path(), std::ios::binary);
    std::string input(std::istreambuf_iterator<char>(file), {});
    bool isBad = entry.path().filename().string().starts_with("bad-");
    require(testInput(input) != isBad,
            isBad ? "it is refused" : "it is accepted");
  }
}
