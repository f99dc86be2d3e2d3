// The arguments of a stock kernel that hold one cache.

#ifndef MLAC_LIB_MODEL_CACHEARGUMENTS_H
#define MLAC_LIB_MODEL_CACHEARGUMENTS_H

#include "lib/Model/KernelBuilder.h"

namespace mlac::model {

/// The names of the cache's options and arguments start with `prefix`.
class CacheArguments {
public:
  /// A cache that `isWritten` is a memref, and any other is a tensor.
  CacheArguments(KernelBuilder &b, llvm::StringRef prefix, int64_t width,
                 bool isWritten = false);

  // Each of these adds an argument to the kernel, or returns null if the cache
  // has no such argument.

  mlir::Value addRows();
  mlir::Value addScales();
  mlir::Value addTensorScale();

  struct Values {
    mlir::Value rows, scales;
    mla::FormatAttr format;
  };
  Values addValues();

  const RowStorage storage;
  const bool isPaged;
  /// The size of the axis of KV heads: 1, or dynamic.
  const int64_t kvHeads;

private:
  /// A type with the cache's leading axes.
  mlir::Type getCacheType(int64_t rowSize, mlir::Type element);
  mlir::Type getBufferType(llvm::ArrayRef<int64_t> shape,
                           mlir::Type element) const;

  KernelBuilder &b;
  llvm::StringRef prefix;
  bool isWritten;
};

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_CACHEARGUMENTS_H
