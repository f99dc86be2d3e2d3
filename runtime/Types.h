// The element types of mlac_value.

#ifndef MLAC_RUNTIME_TYPES_H
#define MLAC_RUNTIME_TYPES_H

#include "mlac/runtime.h"

#include <algorithm>
#include <array>

namespace mlac::runtime {

struct TypeInfo {
  mlac_type type;
  const char *name;
  int64_t size;
};

inline constexpr std::array<TypeInfo, 10> kTypes = {{
    {MLAC_BF16, "bf16", 2},
    {MLAC_F16, "f16", 2},
    {MLAC_F32, "f32", 4},
    {MLAC_I1, "i1", 1},
    {MLAC_I8, "i8", 1},
    {MLAC_I16, "i16", 2},
    {MLAC_I32, "i32", 4},
    {MLAC_I64, "i64", 8},
    {MLAC_F8E4M3FN, "f8E4M3FN", 1},
    {MLAC_F8E4M3FNUZ, "f8E4M3FNUZ", 1},
}};

/// Null if `type` is none.
inline const TypeInfo *findType(mlac_type type) {
  const auto *found = std::ranges::find(kTypes, type, &TypeInfo::type);
  return found == kTypes.end() ? nullptr : found;
}

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_TYPES_H
