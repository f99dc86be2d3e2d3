// Arithmetic on whole tensors, and results that feed other ops.

#include "test/unit/Reference/Fixture.h"

namespace mlac::reference {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using TensorTest = Fixture;

TEST_F(TensorTest, EachResultIsRoundedToItsType) {
  pass("x", bf16, {1, 2}, {{256, 3}});
  pass("y", bf16, {1, 2}, {{1, 0.5}});
  Evaluation got = call("!x, !x", R"(
    %sum = arith.addf %x, %y : !x
    %back = arith.subf %sum, %x : !x
    %fused = linalg.map ins(%x, %y : !x, !x) outs(%x : !x) (%a: bf16, %b: bf16, %unused: bf16) {
      %own = arith.addf %a, %b : bf16
      %less = arith.subf %own, %a : bf16
      linalg.yield %less : bf16
    }
    return %back, %fused : !x, !x)");
  EXPECT_THAT(read(got.results[0]), are({0, 0.5}));
  EXPECT_THAT(read(got.results[1]), are({0, 0.5}));
}

TEST_F(TensorTest, Fp8RoundsToEvenAndOverflowsToNaN) {
  pass("x", f32, {4}, {{17, 19, 300, 500}});
  Evaluation got = call("!x, tensor<4xf8E4M3FNUZ>, !x", R"(
    %codes = arith.truncf %x : !x to tensor<4xf8E4M3FN>
    %wide = arith.extf %codes : tensor<4xf8E4M3FN> to !x
    %other = arith.truncf %x : !x to tensor<4xf8E4M3FNUZ>
    %fused = linalg.map ins(%x : !x) outs(%x : !x) (%a: f32, %unused: f32) {
      %code = arith.truncf %a : f32 to f8E4M3FN
      %again = arith.extf %code : f8E4M3FN to f32
      linalg.yield %again : f32
    }
    return %wide, %other, %fused : !x, tensor<4xf8E4M3FNUZ>, !x)");
  EXPECT_THAT(read(got.results[0]), areNear({16, 20, 288, kNaN}));
  EXPECT_THAT(read(got.results[1]), areNear({16, 20, kNaN, kNaN}));
  EXPECT_THAT(read(got.results[2]), areNear({16, 20, 288, kNaN}));
}

TEST_F(TensorTest, SplatsSelectsAndDynamicSizes) {
  pass("x", f32, {2, 2}, {{-1, 4}, {9, -16}});
  Evaluation got = call("tensor<?x4xf32>", R"(
    %any = tensor.cast %x : !x to tensor<?x2xf32>
    %c0 = arith.constant 0 : index
    %rows = tensor.dim %any, %c0 : tensor<?x2xf32>
    %seven = arith.constant 7.0 : f32
    %sevens = tensor.splat %seven[%rows] : tensor<?x2xf32>
    %zeros = arith.constant dense<0.0> : !x
    %positive = arith.cmpf ogt, %x, %zeros : !x
    %mask = tensor.cast %positive : tensor<2x2xi1> to tensor<?x2xi1>
    %roots = math.sqrt %any : tensor<?x2xf32>
    %chosen = arith.select %mask, %roots, %sevens : tensor<?x2xi1>, tensor<?x2xf32>
    %flat = tensor.collapse_shape %chosen [[0, 1]] : tensor<?x2xf32> into tensor<?xf32>
    %c1 = arith.constant 1 : index
    %row = tensor.expand_shape %flat [[0, 1]] output_shape [%c1, 4] : tensor<?xf32> into tensor<?x4xf32>
    return %row : tensor<?x4xf32>)");
  EXPECT_THAT(got.results[0].shape, ElementsAre(1, 4));
  EXPECT_THAT(read(got.results[0]), are({7, 2, 3, 7}));
}

TEST_F(TensorTest, StructuredOpsFollowTheirIndexingMaps) {
  pass("x", f32, {2, 3}, {{1, 2, 3}, {4, 5, 6}});
  pass("y", f32, {2}, {{10, 20}});
  Evaluation got =
      call("tensor<3x2xf32>, !x, tensor<2x2xf32>, !x, tensor<f32>", R"(
    %tall = tensor.empty() : tensor<3x2xf32>
    %turned = linalg.transpose ins(%x : !x) outs(%tall : tensor<3x2xf32>) permutation = [1, 0]
    %wide = linalg.broadcast ins(%y : !y) outs(%x : !x) dimensions = [1]
    %sum = linalg.elementwise kind=#linalg.elementwise_kind<add> ins(%x, %wide : !x, !x) outs(%x : !x) -> !x
    %one = arith.constant 1.0 : f32
    %square = tensor.empty() : tensor<2x2xf32>
    %ones = linalg.fill ins(%one : f32) outs(%square : tensor<2x2xf32>) -> tensor<2x2xf32>
    %product = linalg.matmul ins(%x, %turned : !x, tensor<3x2xf32>) outs(%ones : tensor<2x2xf32>) -> tensor<2x2xf32>
    %mirrored = linalg.generic {iterator_types = ["parallel", "parallel"],
        indexing_maps = [affine_map<(i, j) -> (i, 2 - j)>, affine_map<(i, j) -> (i, j)>]}
        ins(%x : !x) outs(%x : !x) {
    ^bb0(%a: f32, %unused: f32):
      %j = linalg.index 1 : index
      %integer = arith.index_cast %j : index to i32
      %float = arith.sitofp %integer : i32 to f32
      %scaled = arith.mulf %a, %float : f32
      linalg.yield %scaled : f32
    } -> !x
    %start = arith.constant dense<100.0> : tensor<f32>
    %total = linalg.reduce { arith.addf } ins(%x : !x) outs(%start : tensor<f32>) dimensions = [0, 1]
    return %turned, %sum, %product, %mirrored, %total : tensor<3x2xf32>, !x, tensor<2x2xf32>, !x, tensor<f32>)");
  EXPECT_THAT(read(got.results[0]), are({1, 4, 2, 5, 3, 6}));
  EXPECT_THAT(read(got.results[1]), are({11, 12, 13, 24, 25, 26}));
  EXPECT_THAT(read(got.results[2]), are({15, 33, 33, 78}));
  EXPECT_THAT(read(got.results[3]), are({0, 2, 2, 0, 5, 8}));
  EXPECT_THAT(read(got.results[4]), are({121}));
}

TEST_F(TensorTest, ANarrowSumIsRoundedOnce) {
  pass("x", bf16, {1, 6}, {{256, 1, 1, 1, 1, 0.5}});
  pass("zero", bf16, {1});
  Evaluation got = call("!zero", R"(
    %sum = linalg.reduce { arith.addf } ins(%x : !x) outs(%zero : !zero) dimensions = [1]
    return %sum : !zero)");
  EXPECT_THAT(read(got.results[0]), are({260}));
}

TEST_F(TensorTest, ReportsWhatHasNoMeaning) {
  pass("x", i32, {2});
  pass("y", i32, {3});
  std::string casts = R"(
    %a = tensor.cast %x : !x to tensor<?xi32>
    %b = tensor.cast %y : !y to tensor<?xi32>
  )";
  EXPECT_EQ(fail("", casts + "%c = arith.addi %a, %b : tensor<?xi32> return"),
            "expected operands of one shape, but found 2 and 3");
  EXPECT_EQ(fail("", casts + "%c = linalg.copy ins(%a : tensor<?xi32>) outs(%b "
                             ": tensor<?xi32>) -> tensor<?xi32> return"),
            "expected 2 elements on axis 0 of operand 1, but found 3");
  EXPECT_EQ(
      fail("", casts + "%c = tensor.cast %a : tensor<?xi32> to !y return"),
      "expected 'tensor<3xi32>', but found a shape of 2");
  EXPECT_EQ(fail("", casts + R"(
    %one = arith.constant 1 : index
    %c = tensor.expand_shape %b [[0, 1]] output_shape [%one, 2] : tensor<?xi32> into tensor<?x2xi32>
    return)"),
            "cannot expand 3 to 1x2");
  EXPECT_EQ(fail("", "%n = arith.constant -1 : index %c = tensor.empty(%n) : "
                     "tensor<?xf32> return"),
            "expected a size, but found -1");
  EXPECT_EQ(
      fail("!x", "%c = arith.divsi %x, %x : !x return %c : !x").substr(0, 43),
      "'arith.divsi' is undefined for these inputs");
  EXPECT_EQ(fail("", R"(
    %yes = arith.constant true
    cf.assert %yes, "first"
    %no = arith.constant false
    cf.assert %no, "second"
    return)"),
            "second");
  EXPECT_THAT(fail("", "%c = tensor.concat dim(0) %x, %y : (!x, !y) -> "
                       "tensor<5xi32> return"),
              HasSubstr("does not support this 'tensor.concat'"));
}

TEST_F(TensorTest, OtherOpsReadAttentionsRoundedOutput) {
  pass("q", bf16, {1, 1, 64});
  pass("k", bf16, {3, 1, 64}, {{1}});
  Evaluation got = call("!q, tensor<1x1x64xf32>, tensor<f32>", R"(
    %view = mla.gather_kv %k : !k -> !mla.kv<64xbf16>
    %out, %lse = mla.attention %q, %view scale(%ln2) : !q, !mla.kv<64xbf16> -> !q, tensor<1x1xf32>
    %wide = arith.extf %out : !q to tensor<1x1x64xf32>
    %c0 = arith.constant 0 : index
    %own = tensor.extract %lse[%c0, %c0] : tensor<1x1xf32>
    %alone = tensor.splat %own : tensor<f32>
    return %out, %wide, %alone : !q, tensor<1x1x64xf32>, tensor<f32>)");
  EXPECT_THAT(read(got.results[0], 0, 64), are({1.0 / 3}));
  EXPECT_THAT(read(got.results[1], 0, 64), are({171.0 / 512}));
  EXPECT_THAT(read(got.results[2]), are({float(std::log(3))}));
}

TEST_F(TensorTest, ToTensorSeesOnlyEarlierStores) {
  pass("rows", bf16, {1, 1, 64}, {{5}});
  pass("slots", i32, {1}, {{1}});
  pass("written", bf16, {2, 1, 64}, {{1}, {2}});
  Evaluation got = call("tensor<2x1x64xbf16>, tensor<2x1x64xbf16>", R"(
    %before = bufferization.to_tensor %written : !written to tensor<2x1x64xbf16>
    mla.store_kv %rows to %written[%slots] : !rows, !written, !slots
    %after = bufferization.to_tensor %written : !written to tensor<2x1x64xbf16>
    return %before, %after : tensor<2x1x64xbf16>, tensor<2x1x64xbf16>)");
  EXPECT_THAT(read(got.results[0], 0, 64), are({1, 2}));
  EXPECT_THAT(read(got.results[1], 0, 64), are({1, 5}));
}

/// Goes on from attention over 2 requests of 10 queries.
class SamplingTest : public Fixture {
protected:
  /// How many rows a sample of 4 gives of `%result`, which `rest` computes.
  /// They must be as they are when all rows are computed.
  size_t countSampled(const std::string &type, const std::string &rest) {
    passRandom("q", bf16, {2, 10, 2, 64});
    passRandom("k", bf16, {2, 9, 1, 64});
    passRandom("l", f32, {2, 10, 2});
    std::string body = R"(
      %view = mla.gather_kv %k : !k -> !mla.kv<64xbf16>
      %out, %lse = mla.attention %q, %view scale(%ln2) : !q, !mla.kv<64xbf16> -> !q, !l
    )" + rest +
                       " return %result : " + type;
    Result whole = call(type, body).results[0];
    Result sample = call(type, body, /*maxRows=*/4).results[0];
    std::vector<double> all = read(whole), expected;
    int64_t size = sample.getRowSize();
    for (int64_t row : sample.rows)
      llvm::append_range(expected, llvm::ArrayRef(all).slice(row * size, size));
    EXPECT_EQ(read(sample), expected) << rest;
    EXPECT_THAT(expected, testing::Contains(testing::Ne(0.0))) << rest;
    return sample.rows.size();
  }
};

TEST_F(SamplingTest, RowWiseOpsKeepTheSample) {
  EXPECT_EQ(countSampled("!q", "%result = arith.mulf %q, %out : !q"), 4U);
  EXPECT_EQ(countSampled("!q", R"(
    %result, %again = mla.attention %out, %view scale(%ln2) : !q, !mla.kv<64xbf16> -> !q, !l)"),
            4U);
  EXPECT_EQ(countSampled("tensor<2x10x128xbf16>", R"(
    %result = tensor.collapse_shape %out [[0], [1], [2, 3]] : !q into tensor<2x10x128xbf16>)"),
            4U);
  EXPECT_EQ(countSampled("tensor<2x10xf32>", R"(
    %zeros = arith.constant dense<0.0> : tensor<2x10xf32>
    %result = linalg.reduce { arith.addf } ins(%lse : !l) outs(%zeros : tensor<2x10xf32>) dimensions = [2])"),
            4U);
  EXPECT_EQ(countSampled("!l", R"(
    %two = arith.constant 2 : index
    %ten = arith.constant 10 : index
    %result = mla.map_rows [%two, %ten, %two] -> !l {
      %own = mla.row %lse : !l -> f32
      mla.yield %own : f32
    })"),
            4U);
}

TEST_F(SamplingTest, AnOpThatMixesRowsGetsThemAll) {
  EXPECT_EQ(countSampled("tensor<2x2xf32>", R"(
    %zeros = arith.constant dense<0.0> : tensor<2x2xf32>
    %result = linalg.reduce { arith.addf } ins(%lse : !l) outs(%zeros : tensor<2x2xf32>) dimensions = [1])"),
            2U);
  EXPECT_EQ(countSampled("tensor<10x2x2xf32>", R"(
    %empty = tensor.empty() : tensor<10x2x2xf32>
    %result = linalg.transpose ins(%lse : !l) outs(%empty : tensor<10x2x2xf32>) permutation = [1, 0, 2])"),
            4U);
  EXPECT_EQ(countSampled("tensor<20x2xf32>", R"(
    %flat = tensor.collapse_shape %lse [[0, 1], [2]] : !l into tensor<20x2xf32>
    %result = arith.negf %flat : tensor<20x2xf32>)"),
            4U);
  EXPECT_EQ(countSampled("!q", R"(
    %outputs = mla.gather_kv %out : !q -> !mla.kv<64xbf16>
    %result, %again = mla.attention %q, %outputs scale(%ln2) : !q, !mla.kv<64xbf16> -> !q, !l)"),
            4U);
  EXPECT_EQ(countSampled("!q", R"(
    %result, %again = mla.attention %q, %view scale(%ln2) : !q, !mla.kv<64xbf16> -> !q, !l score {
    ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
      %bias = tensor.extract %lse[%request, %key, %head] : !l
      %biased = arith.subf %s, %bias : f32
      mla.yield %biased : f32
    })"),
            4U);
}

} // namespace
} // namespace mlac::reference
