// Quantising an inexact value has more than one right result: an error far
// below a step can tip an element, or a group's scale, over to the next step.
// So the interpreter adopts what compiled code proposes if an input within the
// error would give it, and keeps its own result if not. Either way the two are
// then compared bit for bit, and later ops read what the compiled ones read.

#ifndef MLAC_LIB_REFERENCE_ADOPTION_H
#define MLAC_LIB_REFERENCE_ADOPTION_H

#include "lib/Reference/Accuracy.h"
#include "lib/Reference/Storage.h"

namespace mlac::reference {

/// `own` holds the roundings of `values`, from element `first` on.
void adoptRoundings(Tensor &own, const Tensor &proposal, int64_t first,
                    llvm::ArrayRef<double> values, Accuracy accuracy);

/// A cache's buffers as compiled code left them, where the caller can see them.
struct ProposedRows {
  std::optional<Tensor> bytes, scales;
};

/// `row` of `own` holds the encoding of `values`.
void adoptEncoding(Storage &own, const ProposedRows &proposal, int64_t row,
                   llvm::ArrayRef<float> values, Accuracy accuracy);

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_ADOPTION_H
