// Checks a call's operands against what its function requires. None of these
// allocates unless it fails.

#ifndef MLAC_RUNTIME_OPERANDS_H
#define MLAC_RUNTIME_OPERANDS_H

#include "runtime/Manifest.h"

namespace mlac::runtime {

/// Checks the arguments' types and shapes, and describes the results.
void inferResults(const Function &function, const Call &call,
                  mlac_device device, std::span<mlac_value> results);

/// Checks all that a kernel relies on, but for overlap.
void checkOperands(const Function &function, const Call &call,
                   mlac_device device);

bool isEmpty(const mlac_value &tensor);

/// The bytes that a tensor spans, relative to its first element.
struct Extent {
  int64_t begin;
  int64_t end;
};

/// Fails if they are beyond 64 bits.
Extent getExtent(const Operand &operand, const mlac_value &tensor);

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_OPERANDS_H
