// Seeded random contents for tensors.

#ifndef MLAC_TOOLS_MLA_RUN_RANDOMTENSOR_H
#define MLAC_TOOLS_MLA_RUN_RANDOMTENSOR_H

#include "tools/mla-run/Uses.h"

namespace mlac::run {

/// Draws from the standard normal distribution.
void fillNormal(Tensor &tensor, uint64_t seed);
void fillUniform(Tensor &tensor, Range<double> range, uint64_t seed);
/// For `Order::Distinct`, the range has at least as many values as the tensor.
void fillUniform(Tensor &tensor, Range<int64_t> range, Order order,
                 uint64_t seed);

} // namespace mlac::run

#endif // MLAC_TOOLS_MLA_RUN_RANDOMTENSOR_H
