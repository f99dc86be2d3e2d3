// What every part of mla-run uses.

#ifndef MLAC_LIB_HARNESS_SUPPORT_H
#define MLAC_LIB_HARNESS_SUPPORT_H

#include "lib/Reference/Interpreter.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlac::run {

using llvm::Error;
using llvm::Expected;
using reference::Argument;
using reference::formatShape;
using reference::Scalar;
using reference::Shape;
using reference::Tensor;

/// An argument or result of the function that runs.
struct Operand {
  std::string name;
  /// A scalar or ranked tensor type.
  mlir::Type type;
  /// Whether it is a result, or an argument that changes in place.
  bool isWritten = false;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

template <typename... Values>
Error makeError(const char *format, Values &&...values) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Values>(values)...));
}

} // namespace mlac::run

#endif // MLAC_LIB_HARNESS_SUPPORT_H
