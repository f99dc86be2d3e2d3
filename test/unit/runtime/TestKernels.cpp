// Host kernels for the runtime's tests.

#include <array>
#include <cstdint>

template <typename T>
static T get(void **parameters, int index) {
  return *static_cast<T *>(parameters[index]);
}

/// y = x * factor, for the plan of makeScaleFunction.
extern "C" void scale(void **parameters, int32_t block, int32_t blocks) {
  const auto *x = get<float *>(parameters, 0);
  auto *y = get<float *>(parameters, 1);
  auto rows = get<int64_t>(parameters, 2);
  auto xStride = get<int64_t>(parameters, 3);
  auto yStride = get<int64_t>(parameters, 4);
  auto factor = get<float>(parameters, 5);
  for (int64_t row = block; row < rows; row += blocks)
    for (int column = 0; column < 4; ++column)
      y[(row * yStride) + column] = x[(row * xStride) + column] * factor;
}

/// The rest take an i64 result and an i64 parameter.
extern "C" void add(void **parameters, int32_t, int32_t) {
  __atomic_add_fetch(get<int64_t *>(parameters, 0), get<int64_t>(parameters, 1),
                     __ATOMIC_RELAXED);
}

extern "C" void multiply(void **parameters, int32_t, int32_t) {
  *get<int64_t *>(parameters, 0) *= get<int64_t>(parameters, 1);
}

extern "C" void version(void **parameters, int32_t, int32_t) {
  *get<int64_t *>(parameters, 0) = VERSION;
}

extern "C" void addOnDeepStack(void **parameters, int32_t block,
                               int32_t blocks) {
  std::array<volatile char, 7 << 20> tile;
  for (std::size_t i = 0; i < tile.size(); i += 1024)
    tile[i] = 1;
  add(parameters, block, blocks);
}
