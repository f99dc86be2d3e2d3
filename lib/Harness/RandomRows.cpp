#include "lib/Harness/RandomRows.h"

#include "lib/Reference/Storage.h"

#include <cmath>
#include <random>

namespace mlac::run {

using Row = std::vector<float>;

/// Rows with a trait come at these distances. A row's number decides, so that a
/// cache agrees with its scales and its values.
constexpr int64_t kSinkPeriod = 47, kNaNPeriod = 11 * kSinkPeriod;

static Row drawRow(int64_t width, std::mt19937_64 &random) {
  std::normal_distribution<float> normal;
  std::uniform_real_distribution<float> exponent(-2, 1);
  Row row;
  while (std::ssize(row) < width) {
    float magnitude = std::exp2(exponent(random));
    std::generate_n(std::back_inserter(row), mla::kWidthGranule,
                    [&] { return magnitude * normal(random); });
  }
  row.resize(width);
  return row;
}

/// The last column gives a sink its logit, at the default softmax scale.
static void addSinks(Row &row, int64_t number, RowUse::Role role, bool isNull) {
  constexpr float kLogit = 16, kOfQuery = 8, kSmall = 1.0F / 32;
  if (role == RowUse::Queries) {
    row.back() = kOfQuery;
    return;
  }
  bool isSink = number % kSinkPeriod == 0;
  if (isSink)
    for (float &element : row)
      element *= isNull ? 0 : kSmall;
  if (role == RowUse::Keys)
    row.back() = isSink ? kLogit / kOfQuery * std::sqrt(float(row.size())) : 0;
}

static void addTraits(Row &row, int64_t number, RowUse::Role role,
                      llvm::ArrayRef<Trait> traits, std::mt19937_64 &random) {
  auto has = [&](Trait trait) { return llvm::is_contained(traits, trait); };
  if (has(Trait::Positive))
    for (float &element : row)
      element = std::abs(element);
  if (has(Trait::Outliers))
    for (size_t column = 5; column < row.size(); column += mla::kWidthGranule)
      row[column] *= 8;
  if (has(Trait::Sinks) || has(Trait::NullSinks))
    addSinks(row, number, role, has(Trait::NullSinks));
  // Keys and their values are spoiled in different rows.
  if (has(role == RowUse::Queries ? Trait::NaNQueries : Trait::NaNKeys) &&
      number % kNaNPeriod == 5 + 12 * role) {
    size_t column = random() % row.size();
    row[column] = std::array{NAN, NAN, HUGE_VALF, -HUGE_VALF}[random() % 4];
  }
}

Error fillRows(Tensor &tensor, const RowUse &use, llvm::ArrayRef<Trait> traits,
               uint64_t seed) {
  // Later rows are copies, for speed.
  int64_t pool = traits.empty() ? 1024 : 2 * kNaNPeriod;
  mla::FormatAttr format = use.cache.getFormat();
  Shape shape(tensor.getShape());
  shape.back() =
      use.holdsScales ? format.getRowBytes() : format.getBytesApart();
  if (format.isInterleaved())
    shape[1] = use.holdsScales ? mla::kInterleavedRows : 1;
  Expected<Tensor> other =
      Tensor::create(mlir::IntegerType::get(format.getContext(), 8), shape);
  if (!other)
    return other.takeError();
  if (use.holdsScales && tensor.getRowBytes() < format.getBytesApart())
    return makeError("the format needs rows of {0} bytes of scales, not {1}",
                     format.getBytesApart(), tensor.getRowBytes());

  llvm::fill(tensor.getBytes(), '\xff');
  reference::Storage storage(format, use.holdsScales ? *other : tensor,
                             use.holdsScales ? tensor : *other);
  std::mt19937_64 random(seed);
  for (int64_t number : llvm::seq(storage.getRowCount())) {
    if (number >= pool) {
      storage.copyRow(number, traits.empty() ? int64_t(random() % pool)
                                             : number % pool);
      continue;
    }
    Row row = drawRow(format.getWidth(), random);
    addTraits(row, number, use.role, traits, random);
    storage.encode(number, row);
  }
  return Error::success();
}

} // namespace mlac::run
