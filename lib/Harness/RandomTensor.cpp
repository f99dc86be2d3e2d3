#include "lib/Harness/RandomTensor.h"

#include <cstring>
#include <random>
#include <unordered_set>

namespace mlac::run {

/// Drawing and rounding every one of 300 million elements takes a minute, so
/// elements are picked from a pool of rounded draws.
template <typename Distribution>
static void fillFloats(Tensor &tensor, Distribution draw, uint64_t seed) {
  constexpr int kPoolBits = 16;
  constexpr int64_t kPoolSize = 1 << kPoolBits;
  std::mt19937_64 random(seed);
  Tensor pool = cantFail(Tensor::create(tensor.getElementType(), {kPoolSize}));
  for (int64_t i = 0; i < kPoolSize; ++i)
    pool.setFloat(i, draw(random));

  size_t size = Tensor::getElementSize(tensor.getElementType());
  llvm::ArrayRef<char> from = pool.getBytes();
  llvm::MutableArrayRef<char> to = tensor.getBytes();
  uint64_t bits = 0;
  for (size_t i = 0; i * size < to.size(); ++i) {
    bits = i % (64 / kPoolBits) == 0 ? random() : bits >> kPoolBits;
    std::memcpy(&to[i * size], &from[bits % kPoolSize * size], size);
  }
}

void fillNormal(Tensor &tensor, uint64_t seed) {
  fillFloats(tensor, std::normal_distribution<>(), seed);
}

void fillUniform(Tensor &tensor, Range<double> range, uint64_t seed) {
  fillFloats(tensor, std::uniform_real_distribution<>(range.low, range.high),
             seed);
}

void fillUniform(Tensor &tensor, Range<int64_t> range, Order order,
                 uint64_t seed) {
  std::mt19937_64 random(seed);
  std::uniform_int_distribution<int64_t> draw(range.low, range.high - 1);
  std::vector<int64_t> values;
  std::unordered_set<int64_t> taken;
  while (std::ssize(values) < tensor.getSize())
    if (int64_t value = draw(random);
        order != Order::Distinct || taken.insert(value).second)
      values.push_back(value);
  if (order == Order::Increasing && !values.empty()) {
    values.back() = range.high - 1;
    values.front() = range.low;
    llvm::sort(values);
  }
  for (auto [offset, value] : llvm::enumerate(values))
    tensor.setInteger(offset, value);
}

} // namespace mlac::run
