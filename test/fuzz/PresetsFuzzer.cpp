// Reads a file of presets, such as mla-tune writes.

#include "dialect/Tile/Tile.h"
#include "test/fuzz/Fuzzer.h"
#include "test/fuzz/RoundTrip.h"

bool mlac::fuzz::testInput(std::string_view input) {
  return testRoundTrip(input, [](mlir::ModuleOp module) {
    return llvm::all_of(*module.getBody(), llvm::IsaPred<tile::PresetOp>);
  });
}
