// Reads one attribute or type of the mla and mla_tile dialects.

#include "dialect/Tile/Tile.h"
#include "test/fuzz/Fuzzer.h"
#include "test/fuzz/RoundTrip.h"

using namespace mlir;
using namespace mlac;

/// Asks what passes ask of anything that has been verified.
static void measure(Attribute value) {
  value.walk(
      [](mla::FormatAttr format) {
        fuzz::require(format.getRowBytes() > 0 && format.getBytesApart() >= 0,
                      "a format's rows have bytes");
        format.dropRowScale();
      },
      [](tile::RingType ring) {
        fuzz::require(ring.getBytes() > 0, "a ring has bytes");
      },
      [](RankedTensorType tile) {
        if (auto threads =
                dyn_cast_if_present<tile::ThreadsAttr>(tile.getEncoding()))
          fuzz::require(threads.getLayout().getReplicaMask() >= 0,
                        "a thread's number fits a mask");
      });
}

bool mlac::fuzz::testInput(std::string_view input) {
  std::string text = "module attributes {fuzz.value = ";
  return testRoundTrip(text.append(input).append("\n} {}"),
                       [](ModuleOp module) {
                         measure(module->getAttrDictionary());
                         return true;
                       });
}
