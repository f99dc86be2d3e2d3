// Parses and verifies MLIR text, prints it, and parses that again.

#ifndef MLAC_TEST_FUZZ_ROUNDTRIP_H
#define MLAC_TEST_FUZZ_ROUNDTRIP_H

#include "mlir/IR/BuiltinOps.h"

namespace mlac::fuzz {

/// Returns whether `text` is valid and `isWanted`. If so, it must come back the
/// same.
bool testRoundTrip(llvm::StringRef text,
                   llvm::function_ref<bool(mlir::ModuleOp)> isWanted);

} // namespace mlac::fuzz

#endif // MLAC_TEST_FUZZ_ROUNDTRIP_H
