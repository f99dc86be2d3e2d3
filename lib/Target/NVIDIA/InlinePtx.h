// The PTX instructions, or forms of them, that MLIR has no op for.

#ifndef MLAC_LIB_TARGET_NVIDIA_INLINEPTX_H
#define MLAC_LIB_TARGET_NVIDIA_INLINEPTX_H

#include "lib/Support/Emitter.h"

namespace mlac::nvidia {

/// How LLVM returns `types` from one instruction: as a struct, unless there is
/// just one.
mlir::Type getStructType(mlir::TypeRange types);
llvm::SmallVector<mlir::Value> getFields(Emitter &b, mlir::Value returned);

namespace ptx {

/// No instruction: `value`, which LLVM cannot use any earlier than this.
mlir::Value pin(Emitter &b, mlir::Value value);

/// `wgmma.fence` and `wgmma.wait_group`, with `registers` passing through.
/// MLIR's ops take no operands, so LLVM would move the registers' other
/// instructions across them.
llvm::SmallVector<mlir::Value> fenceWgmma(Emitter &b,
                                          mlir::ValueRange registers);
llvm::SmallVector<mlir::Value> waitWgmma(Emitter &b, int64_t pending,
                                         mlir::ValueRange registers);

/// The k of a `wgmma`.
inline int getWgmmaDepth(mlir::Type element) {
  return int(256 / element.getIntOrFloatBitWidth());
}

/// `wgmma.mma_async` with A in four words. Returns the new accumulator.
llvm::SmallVector<mlir::Value>
wgmmaFromRegisters(Emitter &b, mlir::Type element, mlir::ValueRange acc,
                   bool accumulate, mlir::ValueRange a, mlir::Value descriptorB,
                   bool transposeB);

/// `red.global.add` of one i32, or of 1, 2 or 4 f32. LLVM has only `atom`.
void addToGlobal(Emitter &b, mlir::Value address, mlir::ValueRange values);

/// Across a cluster, on 32-bit shared addresses. MLIR's forms take pointers of
/// a space that LLVM makes 64 bits wide.
mlir::Value mapToBlock(Emitter &b, mlir::Value address, mlir::Value rank);
void storeAsync(Emitter &b, mlir::Value address, mlir::ValueRange words,
                mlir::Value barrier);
void arriveInCluster(Emitter &b, mlir::Value barrier);

} // namespace ptx
} // namespace mlac::nvidia

#endif // MLAC_LIB_TARGET_NVIDIA_INLINEPTX_H
