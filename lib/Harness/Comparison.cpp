#include "lib/Harness/Comparison.h"

#include <cmath>

namespace mlac::run {

namespace {
struct Limits {
  double row, element;
  /// A logarithm near 0 has no relative accuracy, so an element may always be
  /// off by this much.
  double absolute;
};
} // namespace

static Limits getLimits(const reference::Result &expected) {
  // A weight near a tie may round the other way, by up to an eighth of itself.
  if (expected.accuracy.isLossy)
    return {reference::kLossyError, 1e-2, 0.125};
  return {reference::kOutputError, 3e-5, 1e-5};
}

constexpr double kInfinity = std::numeric_limits<double>::infinity();

static std::string formatIndex(const Tensor &tensor, int64_t offset) {
  Shape index(tensor.getShape());
  for (int64_t &size : llvm::reverse(index))
    offset /= std::exchange(size, offset % size);
  return llvm::formatv("[{0}]", llvm::make_range(index.begin(), index.end()));
}

static std::optional<std::string>
findShapeFault(const Tensor &found, const reference::Result &expected) {
  if (found.getShape() == llvm::ArrayRef(expected.shape))
    return std::nullopt;
  return llvm::formatv("has shape {0}, expected {1}",
                       formatShape(found.getShape()),
                       formatShape(expected.shape));
}

/// Where in the whole result each run of `size` elements starts that should
/// hold something that is not finite.
static llvm::DenseSet<int64_t> findSpoiled(const reference::Result &expected,
                                           int64_t size) {
  llvm::DenseSet<int64_t> spoiled;
  int64_t rowSize = expected.getRowSize(), next = 0;
  for (int64_t row : expected.rows)
    for (int64_t offset : llvm::seq(row * rowSize, (row + 1) * rowSize))
      if (double wanted = expected.values.getFloat(next++);
          size == 1 ? std::isnan(wanted) : !std::isfinite(wanted))
        spoiled.insert(offset - offset % size);
  return spoiled;
}

/// What disqualifies `found` before any error is measured. An element that is
/// not finite may spoil the others of its run of `size`.
static std::optional<std::string> findFault(const Tensor &found,
                                            const reference::Result &expected,
                                            int64_t size) {
  if (std::optional<std::string> fault = findShapeFault(found, expected))
    return fault;
  llvm::DenseSet<int64_t> spoiled = findSpoiled(expected, size);
  int64_t count = 0, first = 0;
  for (int64_t offset : llvm::seq(found.getSize()))
    if (std::isnan(found.getFloat(offset)) &&
        !spoiled.contains(offset - offset % size) && count++ == 0)
      first = offset;
  if (count == 0)
    return std::nullopt;
  return llvm::formatv("{0} of {1} elements are NaN or unwritten, first {2}",
                       count, found.getSize(), formatIndex(found, first));
}

static bool areSame(double value, double wanted) {
  return value == wanted || (std::isnan(value) && std::isnan(wanted));
}

/// 0 if nothing differs, and infinite if the quotient means nothing.
static double relate(double difference, double magnitude) {
  if (difference == 0)
    return 0;
  double error = difference / magnitude;
  return std::isnan(error) ? kInfinity : error;
}

reference::Result takeNearer(const Tensor &found, reference::Result expected,
                             const reference::Result &other, int64_t size) {
  if (findShapeFault(found, expected))
    return expected;
  expected.values = cantFail(expected.values.clone());
  int64_t rowSize = expected.getRowSize();
  for (int64_t first = 0; first < expected.values.getSize(); first += size) {
    int64_t start = expected.rows[first / rowSize] * rowSize + first % rowSize;
    auto measure = [&](const Tensor &wanted) {
      double sum = 0;
      for (int64_t index : llvm::seq(size))
        sum += std::pow(
            found.getFloat(start + index) - wanted.getFloat(first + index), 2);
      return sum;
    };
    if (measure(other.values) < measure(expected.values))
      for (int64_t offset : llvm::seq(first, first + size))
        expected.values.setBits(offset, other.values.getBits(offset));
  }
  return expected;
}

Verdict compareBits(const Tensor &found, const reference::Result &expected) {
  if (std::optional<std::string> fault = findShapeFault(found, expected))
    return {false, *fault};
  int64_t rowSize = expected.getRowSize(), next = 0, count = 0;
  std::string first;
  for (int64_t row : expected.rows)
    for (int64_t offset : llvm::seq(row * rowSize, (row + 1) * rowSize))
      if (uint64_t wanted = expected.values.getBits(next++);
          found.getBits(offset) != wanted && count++ == 0)
        first = llvm::formatv("{0}: found {1:x}, expected {2:x}",
                              formatIndex(found, offset), found.getBits(offset),
                              wanted);
  if (count == 0)
    return {true, "the same bits"};
  return {false, llvm::formatv("{0} of {1} elements differ, first {2}", count,
                               next, first)};
}

/// `counts` says whether to compare an element, given what is found and wanted.
static Verdict compareNorms(const Tensor &found,
                            const reference::Result &expected, double limit,
                            llvm::function_ref<bool(double, double)> counts) {
  int64_t rowSize = expected.getRowSize(), next = 0;
  double worst = 0;
  std::string place;
  for (int64_t row : expected.rows) {
    double differences = 0, magnitudes = 0;
    for (int64_t offset : llvm::seq(row * rowSize, (row + 1) * rowSize)) {
      double value = found.getFloat(offset),
             wanted = expected.values.getFloat(next++);
      if (!counts(value, wanted))
        continue;
      differences += std::pow(value - wanted, 2);
      magnitudes += std::pow(wanted, 2);
    }
    double error = relate(std::sqrt(differences), std::sqrt(magnitudes));
    if (error > worst) {
      worst = error;
      place = llvm::formatv(" in row {0}", row);
    }
  }
  return {worst <= limit,
          llvm::formatv("relative L2 error {0:e2} (limit {1:e0}){2}", worst,
                        limit, place)};
}

Verdict compareScores(const Tensor &found, const reference::Result &expected) {
  if (std::optional<std::string> fault = findShapeFault(found, expected))
    return {false, *fault};
  return compareNorms(
      found, expected,
      std::max(reference::kScoreError, expected.accuracy.getRowLimit()),
      [](double value, double wanted) {
        return wanted != reference::kUnwritten &&
               (std::isfinite(wanted) || !areSame(value, wanted));
      });
}

Verdict compareRows(const Tensor &found, const reference::Result &expected) {
  if (std::optional<std::string> fault =
          findFault(found, expected, expected.shape.back()))
    return {false, *fault};
  // A NaN that `findFault` has let pass is beside an element that is due one.
  return compareNorms(found, expected, getLimits(expected).row,
                      [](double value, double wanted) {
                        return !std::isnan(value) &&
                               (std::isfinite(value) || std::isfinite(wanted));
                      });
}

/// The rows that `expected` has, of `found` and of itself, each as one row.
static std::pair<Tensor, reference::Result>
joinRows(const Tensor &found, const reference::Result &expected) {
  Shape shape{1, std::ssize(expected.rows)};
  Tensor joined = cantFail(Tensor::create(found.getElementType(), shape));
  for (auto [place, row] : llvm::enumerate(expected.rows))
    joined.setBits(int64_t(place), found.getBits(row));
  return {joined, {shape, {0}, expected.values}};
}

Verdict compareComputed(const Tensor &found,
                        const reference::Result &expected) {
  if (expected.accuracy.source == reference::ErrorSource::Output &&
      expected.shape.size() > 2 && expected.getRowSize() > 1)
    return compareRows(found, expected);
  if (std::optional<std::string> fault = findFault(found, expected, 1))
    return {false, *fault};
  auto counts = [](double value, double wanted) {
    return std::isfinite(wanted) || !areSame(value, wanted);
  };
  double limit = expected.accuracy.getRowLimit();
  if (expected.getRowSize() != 1)
    return compareNorms(found, expected, limit, counts);
  // A lone sum that cancels has no relative accuracy.
  auto [joinedFound, joinedExpected] = joinRows(found, expected);
  return compareNorms(joinedFound, joinedExpected, limit, counts);
}

Verdict compareElements(const Tensor &found,
                        const reference::Result &expected) {
  if (std::optional<std::string> fault = findFault(found, expected, 1))
    return {false, *fault};

  int64_t rowSize = expected.getRowSize(), next = 0;
  double worst = 0;
  std::string place;
  Limits limits = getLimits(expected);
  for (int64_t row : expected.rows) {
    for (int64_t offset : llvm::seq(row * rowSize, (row + 1) * rowSize)) {
      double value = found.getFloat(offset);
      double wanted = expected.values.getFloat(next++);
      double error =
          relate(areSame(value, wanted) ? 0 : std::abs(value - wanted),
                 std::max(std::abs(wanted), limits.absolute / limits.element));
      if (error > worst) {
        worst = error;
        place = llvm::formatv(
            " at {0}: {1}", formatIndex(found, offset),
            llvm::format("found %.8g, expected %.8g", value, wanted));
      }
    }
  }
  return {worst <= limits.element,
          llvm::formatv("relative error {0:e2} (limit {1:e0}){2}", worst,
                        limits.element, place)};
}

} // namespace mlac::run
