// `mla.map_rows`, the ops of its row program, and `mla.rope`.

#include "test/unit/Reference/Fixture.h"

namespace mlac::reference {
namespace {

using RowTest = Fixture;

TEST_F(RowTest, ReducesSwapsAndSpreadsFeatures) {
  pass("x", f32, {2, 4}, {{1, 2, 3, 4}, {kNaN, -1, -8, -2}});
  Evaluation got =
      call("tensor<2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, !x, !x", R"(
    %two = arith.constant 2 : index
    %all:5 = mla.map_rows [%two] -> tensor<2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, !x, !x {
      %row = mla.row %x : !x -> tensor<4xf32>
      %sum = mla.reduce add %row : tensor<4xf32> -> f32
      %max = mla.reduce max %row : tensor<4xf32> -> tensor<2xf32>
      %maximum = mla.reduce maximum %row : tensor<4xf32> -> tensor<2xf32>
      %swapped = mla.swap_features %row by 2 : tensor<4xf32>
      %spread = mla.map %max : tensor<2xf32> -> tensor<4xf32> {
      ^bb0(%own: f32):
        %index = mla.coordinate feature
        %integer = arith.index_cast %index : index to i32
        %float = arith.sitofp %integer : i32 to f32
        %product = arith.mulf %own, %float : f32
        mla.yield %product : f32
      }
      mla.yield %sum, %max, %maximum, %swapped, %spread
          : f32, tensor<2xf32>, tensor<2xf32>, tensor<4xf32>, tensor<4xf32>
    }
    return %all#0, %all#1, %all#2, %all#3, %all#4 : tensor<2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, !x, !x)");
  EXPECT_THAT(read(got.results[0]), areNear({10, kNaN}));
  EXPECT_THAT(read(got.results[1]), areNear({2, 4, -1, -2}));
  EXPECT_THAT(read(got.results[2]), areNear({2, 4, kNaN, -2}));
  EXPECT_THAT(read(got.results[3]), areNear({3, 4, 1, 2, -8, -2, kNaN, -1}));
  EXPECT_THAT(read(got.results[4]), areNear({0, 2, 8, 12, 0, -1, -4, -6}));
}

TEST_F(RowTest, NarrowSaturates) {
  pass("x", f32, {1, 4}, {{17, 1000, -kInf, kNaN}});
  Evaluation got = call("tensor<1x4xf8E4M3FN>", R"(
    %one = arith.constant 1 : index
    %all = mla.map_rows [%one] -> tensor<1x4xf8E4M3FN> {
      %row = mla.row %x : !x -> tensor<4xf32>
      %codes = mla.narrow %row : tensor<4xf32> -> tensor<4xf8E4M3FN>
      mla.yield %codes : tensor<4xf8E4M3FN>
    }
    return %all : tensor<1x4xf8E4M3FN>)");
  EXPECT_THAT(read(got.results[0]), areNear({16, 448, -448, kNaN}));
}

TEST_F(RowTest, ALoopReadsIndexedRowsAndZerosPastTheEnd) {
  pass("parts", f32, {2, 2, 1}, {{1}, {2}, {10}, {20}});
  pass("bias", f32, {3}, {{100, 200, 300}});
  Evaluation got = call("tensor<2x3x1xf32>", R"(
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %zeros = arith.constant dense<0.0> : tensor<1xf32>
    %all = mla.map_rows [%c2, %c3] -> tensor<2x3x1xf32> {
      %own = mla.row %bias along [1] : !bias -> f32
      %last = scf.for %part = %c0 to %c3 step %c1 iter_args(%sum = %zeros) -> tensor<1xf32> {
        %row = mla.row %parts[%part] along [-1, 0] : !parts -> tensor<1xf32>
        %next = mla.map %sum, %row : tensor<1xf32>, tensor<1xf32> -> tensor<1xf32> {
        ^bb0(%a: f32, %b: f32):
          %both = arith.addf %a, %b : f32
          %biased = arith.addf %both, %own : f32
          mla.yield %biased : f32
        }
        scf.yield %next : tensor<1xf32>
      }
      mla.yield %last : tensor<1xf32>
    }
    return %all : tensor<2x3x1xf32>)");
  EXPECT_THAT(read(got.results[0]), are({311, 611, 911, 322, 622, 922}));
}

TEST_F(RowTest, ATensorMustHaveTheRows) {
  pass("x", f32, {3});
  EXPECT_EQ(fail("", R"(
    %two = arith.constant 2 : index
    %any = tensor.cast %x : !x to tensor<?xf32>
    %all = mla.map_rows [%two] -> tensor<?xf32> {
      %own = mla.row %any : tensor<?xf32> -> f32
      mla.yield %own : f32
    }
    return)"),
            "expected 2 rows on axis 0, but found a tensor of shape 3");
}

class RopeTest : public Fixture {
protected:
  std::vector<double> rotate(const std::string &clauses) {
    return read(call("!x", "%y = mla.rope %x, %table[%positions] " + clauses +
                               " : !x, !table, !positions return %y : !x")
                    .results[0]);
  }
};

TEST_F(RopeTest, RotatesPairsOrHalves) {
  pass("x", f32, {1, 8}, {{1, 2, 3, 4, 5, 6, 7, 8}});
  // At position 1, a quarter turn and a half turn.
  pass("table", f32, {2, 4}, {{1, 1, 0, 0}, {0, -1, 1, 0}});
  pass("positions", i32, {1}, {{1}});
  EXPECT_THAT(rotate(""), are({1, 2, 3, 4, -6, 5, -7, -8}));
  EXPECT_THAT(rotate("inverse"), are({1, 2, 3, 4, 6, -5, -7, -8}));
  EXPECT_THAT(rotate("start(2)"), are({1, 2, -4, 3, -5, -6, 7, 8}));
  EXPECT_THAT(rotate("start(0) halves"), are({-3, -2, 1, -4, 5, 6, 7, 8}));
}

TEST_F(RopeTest, APositionOutsideTheTableGivesNaN) {
  pass("x", f32, {1, 3, 4}, {{1, 2, 3, 4}, {1, 2, 3, 4}, {1, 2, 3, 4}});
  pass("table", f32, {1, 2}, {{1, 0}});
  pass("positions", i32, {1, 3}, {{-1, 0, 1}});
  EXPECT_THAT(rotate(""),
              areNear({1, 2, kNaN, kNaN, 1, 2, 3, 4, 1, 2, kNaN, kNaN}));
}

TEST_F(RopeTest, TheInverseUndoesIt) {
  std::vector<double> rows =
      read(Result::getExact(passRandom("x", f32, {3, 2, 16})));
  Tensor table = pass("table", f32, {5, 8});
  for (int64_t angle : llvm::seq(20)) {
    table.setFloat(angle / 4 * 8 + angle % 4, std::cos(angle + 1));
    table.setFloat(angle / 4 * 8 + angle % 4 + 4, std::sin(angle + 1));
  }
  pass("positions", i32, {3}, {{4, 0, 2}});
  for (const char *layout : {"", "halves"}) {
    Evaluation got = call("!x, !x", llvm::formatv(R"(
      %y = mla.rope %x, %table[%positions] {0} : !x, !table, !positions
      %z = mla.rope %y, %table[%positions] {0} inverse : !x, !table, !positions
      return %y, %z : !x, !x)",
                                                  layout));
    EXPECT_THAT(read(got.results[0]), testing::Not(areNear(rows, 0.1)));
    EXPECT_THAT(read(got.results[1]), areNear(rows));
  }
}

} // namespace
} // namespace mlac::reference
