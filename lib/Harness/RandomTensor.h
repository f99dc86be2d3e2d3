// Seeded random contents for tensors.

#ifndef MLAC_LIB_HARNESS_RANDOMTENSOR_H
#define MLAC_LIB_HARNESS_RANDOMTENSOR_H

#include "lib/Harness/Uses.h"

namespace mlac::run {

/// Draws from the standard normal distribution.
void fillNormal(Tensor &tensor, uint64_t seed);
void fillUniform(Tensor &tensor, Range<double> range, uint64_t seed);
/// For `Order::Distinct`, the range has at least as many values as the tensor.
void fillUniform(Tensor &tensor, Range<int64_t> range, Order order,
                 uint64_t seed);

} // namespace mlac::run

#endif // MLAC_LIB_HARNESS_RANDOMTENSOR_H
