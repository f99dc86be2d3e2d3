// The fields of an f32. Its exponent field is also the f8E8M0FNU code of a
// power of two.

#ifndef MLAC_PASSES_SUPPORT_FLOATFIELDS_H
#define MLAC_PASSES_SUPPORT_FLOATFIELDS_H

namespace mlac {

inline constexpr int kFractionBits = 23, kBias = 127, kNotFiniteField = 255;

} // namespace mlac

#endif // MLAC_PASSES_SUPPORT_FLOATFIELDS_H
