#include "tools/mla-run/Comparison.h"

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
  if (expected.isLossy)
    return {2e-2, 1e-2, 0.125};
  // Rounding a scale and its products changes the keys, so the logits too.
  return expected.hasInexactScale ? Limits{1e-2, 1e-2, 1e-2}
                                  : Limits{5e-3, 3e-5, 1e-5};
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

/// What disqualifies `found` before any error is measured.
static std::optional<std::string> findFault(const Tensor &found,
                                            const reference::Result &expected) {
  if (std::optional<std::string> fault = findShapeFault(found, expected))
    return fault;
  int64_t count = 0, first = 0;
  for (int64_t offset : llvm::seq(found.getSize()))
    if (std::isnan(found.getFloat(offset)) && count++ == 0)
      first = offset;
  if (count == 0)
    return std::nullopt;
  return llvm::formatv("{0} of {1} elements are NaN or unwritten, first {2}",
                       count, found.getSize(), formatIndex(found, first));
}

/// 0 if nothing differs, and infinite if the quotient means nothing.
static double relate(double difference, double magnitude) {
  if (difference == 0)
    return 0;
  double error = difference / magnitude;
  return std::isnan(error) ? kInfinity : error;
}

static int64_t getRowSize(const reference::Result &result) {
  return result.values.getSize() /
         std::max<int64_t>(std::ssize(result.rows), 1);
}

Verdict compareBits(const Tensor &found, const reference::Result &expected) {
  if (std::optional<std::string> fault = findShapeFault(found, expected))
    return {false, *fault};
  int64_t rowSize = getRowSize(expected), next = 0, count = 0;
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
  int64_t rowSize = getRowSize(expected), next = 0;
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
  return compareNorms(found, expected,
                      expected.hasInexactScale ? getLimits(expected).row
                                               : reference::kScoreError,
                      [](double value, double wanted) {
                        return !std::isnan(wanted) &&
                               !(std::isinf(wanted) && value == wanted);
                      });
}

Verdict compareRows(const Tensor &found, const reference::Result &expected) {
  if (std::optional<std::string> fault = findFault(found, expected))
    return {false, *fault};
  return compareNorms(found, expected, getLimits(expected).row,
                      [](double, double) { return true; });
}

Verdict compareElements(const Tensor &found,
                        const reference::Result &expected) {
  if (std::optional<std::string> fault = findFault(found, expected))
    return {false, *fault};

  int64_t rowSize = getRowSize(expected), next = 0;
  double worst = 0;
  std::string place;
  Limits limits = getLimits(expected);
  for (int64_t row : expected.rows) {
    for (int64_t offset : llvm::seq(row * rowSize, (row + 1) * rowSize)) {
      double value = found.getFloat(offset);
      double wanted = expected.values.getFloat(next++);
      double error =
          relate(value == wanted ? 0 : std::abs(value - wanted),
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
