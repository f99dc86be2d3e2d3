#include "lib/Harness/Comparison.h"
#include "gmock/gmock.h"

using testing::HasSubstr;

namespace mlac::run {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// Compares tensors whose rows have two elements.
class ComparisonTest : public testing::Test {
protected:
  Tensor makeRows(const std::vector<double> &values) {
    Tensor tensor = cantFail(Tensor::create(mlir::Float64Type::get(&context),
                                            {std::ssize(values) / 2, 2}));
    for (auto [offset, value] : llvm::enumerate(values))
      tensor.setFloat(offset, value);
    return tensor;
  }

  bool rowPasses(std::array<double, 2> found, std::array<double, 2> expected,
                 decltype(compareRows) compare = compareRows) {
    // Beside a large and exact row, which must not hide this one.
    return compare(
               makeRows({1e6, 1e6, found[0], found[1]}),
               {{2, 2}, {0, 1}, makeRows({1e6, 1e6, expected[0], expected[1]})})
        .passed;
  }

  bool elementPasses(double found, double expected) {
    return rowPasses({100, found}, {100, expected}, compareElements);
  }

  mlir::MLIRContext context;
};

TEST_F(ComparisonTest, BoundsEachRowsRelativeError) {
  EXPECT_TRUE(rowPasses({3, 4.024}, {3, 4}));
  EXPECT_FALSE(rowPasses({3, 4.026}, {3, 4}));
  EXPECT_FALSE(rowPasses({3, kInf}, {3, 4}));
}

TEST_F(ComparisonTest, ARowOfZerosMustBeExact) {
  EXPECT_TRUE(rowPasses({0, -0.0}, {0, 0}));
  EXPECT_FALSE(rowPasses({0, 1e-30}, {0, 0}));
}

TEST_F(ComparisonTest, BoundsEachElementsErrorWithAFloor) {
  EXPECT_TRUE(elementPasses(-10.00029, -10));
  EXPECT_FALSE(elementPasses(-10.00031, -10));
  EXPECT_TRUE(elementPasses(0.9e-5, 0));
  EXPECT_FALSE(elementPasses(1.1e-5, 0));
}

TEST_F(ComparisonTest, WhatIsNotFiniteMustComeOutAndStayInItsHead) {
  reference::Result expected{{2, 2}, {0, 1}, makeRows({kNaN, 1, 3, 4})};
  EXPECT_TRUE(compareRows(makeRows({kNaN, 1, 3, 4}), expected).passed);
  EXPECT_TRUE(compareRows(makeRows({kNaN, kNaN, 3, 4}), expected).passed);
  EXPECT_FALSE(compareRows(makeRows({0, 1, 3, 4}), expected).passed);
  EXPECT_FALSE(compareRows(makeRows({0, kNaN, 3, 4}), expected).passed);
  EXPECT_FALSE(compareRows(makeRows({kNaN, 1, kNaN, 4}), expected).passed);
  for (auto compare : {compareElements, compareScores}) {
    EXPECT_TRUE(compare(makeRows({kNaN, 1, 3, 4}), expected).passed);
    EXPECT_FALSE(compare(makeRows({0, 1, 3, 4}), expected).passed);
    EXPECT_FALSE(compare(makeRows({kNaN, kNaN, 3, 4}), expected).passed);
  }
}

TEST_F(ComparisonTest, ExactResultsGoByTheirBits) {
  auto expected = reference::Result::getExact(makeRows({kNaN, 1, 2, 0}));
  EXPECT_TRUE(compareBits(makeRows({kNaN, 1, 2, 0}), expected).passed);
  Verdict verdict = compareBits(makeRows({kNaN, 1, 2, -0.0}), expected);
  EXPECT_FALSE(verdict.passed);
  EXPECT_THAT(verdict.description,
              HasSubstr("1 of 4 elements differ, first [1, 1]"));
}

TEST_F(ComparisonTest, InfinitiesMustMatch) {
  EXPECT_TRUE(elementPasses(-kInf, -kInf));
  EXPECT_FALSE(elementPasses(kInf, -kInf));
  EXPECT_FALSE(elementPasses(-3e38, -kInf));
  EXPECT_FALSE(elementPasses(-kInf, -3e38));
}

TEST_F(ComparisonTest, NaNPassesOnlyWhereItIsDue) {
  for (auto [found, expected] : {std::pair(kNaN, 1.0), {1, kNaN}}) {
    EXPECT_FALSE(elementPasses(found, expected));
    EXPECT_FALSE(rowPasses({1, found}, {1, expected}));
  }
}

TEST_F(ComparisonTest, RowsOutsideTheSampleCountOnlyForNaN) {
  reference::Result sample{{3, 2}, {1}, makeRows({3, 4})};
  for (auto compare : {compareRows, compareElements}) {
    EXPECT_TRUE(compare(makeRows({9, 9, 3, 4, 9, 9}), sample).passed);
    EXPECT_FALSE(compare(makeRows({3, 4, 9, 9, 3, 4}), sample).passed);
    Verdict verdict = compare(makeRows({9, 9, 3, 4, 9, kNaN}), sample);
    EXPECT_FALSE(verdict.passed);
    EXPECT_THAT(verdict.description, HasSubstr("unwritten, first [2, 1]"));
  }
}

TEST_F(ComparisonTest, ShapesMustMatch) {
  EXPECT_EQ(compareRows(makeRows({3, 4}), {{2, 2}, {0}, makeRows({3, 4})})
                .description,
            "has shape 1x2, expected 2x2");
}

} // namespace
} // namespace mlac::run
