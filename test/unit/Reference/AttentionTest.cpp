// The scale is ln 2 and q . k is a small integer, so every weight is a power of
// two and every expected value a fraction that can be checked on paper.

#include "test/unit/Reference/Fixture.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <numbers>

using namespace testing;
using std::log;
using std::numbers::ln2;

namespace mlac::reference {
namespace {

class AttentionTest : public Fixture {
protected:
  /// Of `out`, only the payload column of each head.
  struct Outputs {
    std::vector<double> out, lse, max;
  };

  Tensor makeQueries(const Shape &shape) {
    Tensor tensor = makeTensor(bf16, shape, {});
    for (int64_t offset = 0; offset < tensor.getSize(); offset += 128)
      tensor.setFloat(offset, 1);
    return tensor;
  }

  mlir::FailureOr<Evaluation> evaluate(llvm::StringRef clauses = "",
                                       llvm::StringRef score = "",
                                       int64_t maxRows = kAllRows) {
    auto typeOf = [](const Tensor &tensor) {
      Shape shape(tensor.getRank(), mlir::ShapedType::kDynamic);
      if (tensor.getElementType().isBF16())
        shape.back() = 128;
      return mlir::Type(tensor.getType().clone(shape));
    };
    std::string region = llvm::formatv(
        "score {{ ^bb0(%s: f32, %request: index, %head: index, %query: index, "
        "%key: index): {0} }",
        score);
    mlir::func::FuncOp function = parse(std::string(llvm::formatv(
        R"(!out = tensor<{0}64xbf16>
           !lse = tensor<{0}f32>
           func.func @f(%q: {1}, %cache: {2}, %indices: {3}, %lengths: {4},
                        %extra: {5}, %scale: f32) -> (!out, !lse, !lse) {{
             %c0 = arith.constant 0 : index
             %one = arith.constant 1 : i32
             %view = mla.gather_kv %cache[%indices] {6} : {2}, {3} -> !mla.kv<128xbf16>
             %r:3 = mla.attention %q, %view scale(%scale) {7}
                 : {1}, !mla.kv<128xbf16> -> !out, !lse, !lse {8}
             return %r#0, %r#1, %r#2 : !out, !lse, !lse
           })",
        q.getRank() == 4 ? "?x?x?x" : "?x?x", typeOf(q), typeOf(cache),
        typeOf(indices), typeOf(lengths.value_or(extra)), typeOf(extra),
        lengths
            ? llvm::formatv("lengths(%lengths : {0})", typeOf(*lengths)).str()
            : "",
        clauses, score.empty() ? "" : region)));
    if (!function)
      return mlir::failure();
    return interpret(
        function,
        {q, cache, indices, lengths.value_or(extra), extra, Scalar(ln2)},
        maxRows);
  }

  Outputs run(llvm::StringRef clauses = "", llvm::StringRef score = "") {
    std::optional<Evaluation> evaluation = evaluate(clauses, score);
    if (!evaluation) {
      ADD_FAILURE() << errors;
      return {};
    }
    const std::vector<Result> &results = evaluation->results;
    return {read(results[0], 1, 64), read(results[1]), read(results[2])};
  }

  Tensor q = makeQueries({1, 1, 128});
  /// Key j scores j, so it weighs 2^j, and its payload is in column 1.
  Tensor cache =
      makeTensor(bf16, {4, 1, 128}, {{0, 10}, {1, 20}, {2, 30}, {3, 40}});
  Tensor indices = makeTensor(i32, {1, 1, 4}, {{0, 1, 2, 3}});
  std::optional<Tensor> lengths;
  Tensor extra = makeTensor(f32, {1}, {});
};

TEST_F(AttentionTest, WeighsRowsBySoftmax) {
  auto [out, lse, max] = run();
  EXPECT_THAT(out, are({(10 + 2 * 20 + 4 * 30 + 8 * 40) / 15.0}));
  EXPECT_THAT(lse, are({log(15)}));
  EXPECT_THAT(max, are({log(8)}));
}

TEST_F(AttentionTest, ColumnsPastTheValueCountInTheScore) {
  q.setFloat(127, -2);
  cache.setFloat(3 * 128 + 127, 1.5);
  EXPECT_THAT(run().out, are({(10 + 2 * 20 + 4 * 30 + 40) / 8.0}));
}

TEST_F(AttentionTest, LargeScoresDoNotOverflow) {
  q.setFloat(0, 4096);
  auto [out, lse, max] = run();
  EXPECT_THAT(out, are({40}));
  EXPECT_THAT(lse, ElementsAre(DoubleEq(3 * 4096 * ln2)));
}

TEST_F(AttentionTest, SkipsInvalidIndicesAndCountsRepeats) {
  cache.setFloat(1, kNaN);
  indices = makeTensor(i32, {1, 1, 6}, {{-1, 2, 4, 1, 2, INT32_MIN}});
  EXPECT_THAT(run().out, are({(2 * 20 + 8 * 30) / 10.0}));
}

TEST_F(AttentionTest, ClampsLengths) {
  q = makeQueries({4, 1, 128});
  indices = makeTensor(i32, {4, 1, 2}, {{0, 1}, {0, 1}, {3, 1}, {0, 1}});
  lengths = makeTensor(i32, {4}, {{-1, 0, 1, 99}});
  auto [out, lse, max] = run();
  EXPECT_THAT(out, are({0, 0, 40, 50 / 3.0}));
  EXPECT_THAT(lse, are({-kInf, -kInf, log(8), log(3)}));
  EXPECT_THAT(max, are({-kInf, -kInf, log(8), log(2)}));
}

TEST_F(AttentionTest, Base2AndEmptyLseChangeOnlyLse) {
  q = makeQueries({2, 1, 128});
  indices = makeTensor(i32, {2, 1, 2}, {{3, 3}, {-1, -1}});
  auto [out, lse, max] = run("base2 empty_lse(7.0)");
  EXPECT_THAT(out, are({40, 0}));
  EXPECT_THAT(lse, are({4, 7}));
  EXPECT_THAT(max, are({log(8), -kInf}));
}

TEST_F(AttentionTest, SinkScalesOutAlone) {
  q = makeQueries({2, 3, 128});
  indices = makeTensor(i32, {2, 1, 1}, {{2}, {-1}});
  extra = makeTensor(f32, {3}, {{-kInf, 0, kInf}});
  auto [out, lse, max] = run("sink(%extra : tensor<?xf32>) base2");
  EXPECT_THAT(out, are({30, 30 * 4 / 5.0, 0, 0, 0, 0}));
  EXPECT_THAT(lse, are({2, 2, 2, -kInf, -kInf, -kInf}));
}

TEST_F(AttentionTest, NeighbouringHeadsShareAKVHead) {
  q = makeQueries({1, 4, 128});
  cache = makeTensor(bf16, {2, 2, 128}, {{0, 1}, {0, 2}, {0, 3}, {0, 4}});
  indices = makeTensor(i32, {1, 2, 1}, {{1}, {0}});
  EXPECT_THAT(run().out, are({3, 3, 2, 2}));
}

TEST_F(AttentionTest, RequestsShareACacheOrHaveTheirOwn) {
  q = makeQueries({2, 2, 1, 128});
  indices = makeTensor(i32, {2, 2, 1, 1}, {{0}, {2}, {1}, {0}});
  lengths = makeTensor(i32, {2, 2}, {{1, 1}, {1, 0}});
  EXPECT_THAT(run().out, are({10, 30, 20, 0}));
  cache = makeTensor(bf16, {2, 2, 1, 128}, {{0, 1}, {0, 2}, {0, 3}, {0, 4}});
  EXPECT_THAT(run().out, are({1, 0, 4, 0}));
}

class PositionTest : public AttentionTest {
protected:
  PositionTest() {
    q = makeQueries({2, 1, 128});
    indices = makeTensor(i32, {2, 1, 4}, {{3, 2, 1, 0}, {3, 2, 1, 0}});
  }
};

TEST_F(PositionTest, CausalAlignsWithTheEndOfTheCache) {
  EXPECT_THAT(run("causal").lse, are({log(7), log(15)}));
  EXPECT_THAT(run("causal key_stride(4)").lse, are({log(7), log(15)}));
}

TEST_F(PositionTest, OffsetMovesTheQueries) {
  EXPECT_THAT(run("offset(%one : i32)").lse, are({log(15), log(15)}));
  EXPECT_THAT(run("offset(%one : i32) causal").lse, are({log(3), log(7)}));
  // Keys become visible at positions 2, 5, 8 and 11.
  EXPECT_THAT(run("offset(%one : i32) causal key_stride(3)").lse,
              are({-kInf, 0}));
}

TEST_F(PositionTest, EachRequestHasItsOffset) {
  q = makeQueries({2, 1, 1, 128});
  indices = makeTensor(i32, {2, 1, 1, 4}, {{3, 2, 1, 0}, {3, 2, 1, 0}});
  extra = makeTensor(i32, {2}, {{-1, 2}});
  EXPECT_THAT(run("offset(%extra : tensor<?xi32>) causal").lse,
              are({-kInf, log(7)}));
}

TEST_F(AttentionTest, ScoreRegionReceivesItsCoordinates) {
  q = makeQueries({2, 1, 2, 128});
  indices = makeTensor(i32, {2, 1, 1, 1}, {{2}, {1}});
  auto yield = [&](const std::string &name) {
    return run("", "%i = arith.index_cast " + name + R"( : index to i32
                    %f = arith.sitofp %i : i32 to f32
                    mla.yield %f : f32)")
        .max;
  };
  EXPECT_THAT(yield("%request"), are({0, 0, 1, 1}));
  EXPECT_THAT(yield("%head"), are({0, 1, 0, 1}));
  EXPECT_THAT(yield("%query"), are({3, 3, 3, 3}));
  EXPECT_THAT(yield("%key"), are({2, 2, 1, 1}));
}

TEST_F(AttentionTest, ScoreRegionReadsTheFunctionsValues) {
  // Key 1 is masked, and keys 2 and 3 read past the bias.
  extra = makeTensor(f32, {2}, {{0, -kInf}});
  auto [out, lse, max] = run("", R"(
      %bias = tensor.extract %extra[%key] : tensor<?xf32>
      %biased = arith.addf %s, %bias : f32
      %doubled = arith.addf %biased, %scale : f32
      mla.yield %doubled : f32)");
  EXPECT_THAT(out, are({(10 + 4 * 30 + 8 * 40) / 13.0}));
  EXPECT_THAT(lse, are({log(26)}));
}

TEST_F(AttentionTest, MaskingEveryKeyEmptiesTheRow) {
  auto [out, lse, max] = run("empty_lse(7.0)", R"(
      %masked = arith.constant 0xFF800000 : f32
      mla.yield %masked : f32)");
  EXPECT_THAT(out, are({0}));
  EXPECT_THAT(lse, are({7}));
}

TEST_F(AttentionTest, RefusesAnUndefinedScore) {
  EXPECT_TRUE(failed(evaluate("", R"(
      %i = arith.divui %key, %c0 : index
      %f = tensor.extract %extra[%i] : tensor<?xf32>
      mla.yield %f : f32)")));
  EXPECT_EQ(errors, "'arith.divui' is undefined for these inputs");
}

TEST_F(AttentionTest, SamplesRowsButCountsAllFlops) {
  q = makeQueries({100, 2, 128});
  indices = makeTensor(i32, {100, 1, 1}, {});
  for (int64_t row = 0; row < 100; ++row)
    indices.setInteger(row, row % 5);
  Evaluation sample = evaluate("", "", 8).value_or(Evaluation());
  ASSERT_EQ(sample.results.size(), 3U) << errors;

  const Result &out = sample.results[0];
  EXPECT_THAT(out.shape, ElementsAre(100, 2, 64));
  EXPECT_THAT(out.rows, AllOf(SizeIs(8), IsSupersetOf({0, 99})));
  std::vector<double> expected;
  for (int64_t row : out.rows)
    expected.push_back(std::array{10, 20, 30, 40, 0}[row % 5]);
  EXPECT_THAT(read(out, 1, 128), are(expected));
  EXPECT_EQ(sample.flops, 80 * 2 * 2 * (128 + 64));
}

TEST_F(AttentionTest, ComputesEveryRowThatALaterOpReads) {
  // The second op's queries are the first one's out, and its scale an lse.
  mlir::func::FuncOp function = parse(R"(
      !q = tensor<2x1x128xbf16>
      !lse = tensor<2x1xf32>
      func.func @f(%q: !q, %cache: tensor<4x1x128xbf16>,
                   %indices: tensor<2x1x1xi32>, %scale: f32) -> !lse {
        %view = mla.gather_kv %cache[%indices]
            : tensor<4x1x128xbf16>, tensor<2x1x1xi32> -> !mla.kv<128xbf16>
        %a:2 = mla.attention %q, %view scale(%scale) : !q, !mla.kv<128xbf16> -> !q, !lse
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %last = tensor.extract %a#1[%c1, %c0] : !lse
        %b:2 = mla.attention %a#0, %view scale(%last) : !q, !mla.kv<128xbf16> -> !q, !lse
        return %b#1 : !lse
      })");
  ASSERT_TRUE(function) << errors;
  Evaluation sample =
      interpret(function,
                {makeQueries({2, 1, 128}), cache,
                 makeTensor(i32, {2, 1, 1}, {{0}, {3}}), Scalar(0.5)},
                /*maxRows=*/1)
          .value_or(Evaluation());
  ASSERT_EQ(sample.results.size(), 1U) << errors;
  EXPECT_THAT(read(sample.results[0]), are({1.5 * 10 * 10}));
}

TEST_F(AttentionTest, AcceptsNoQueriesAndNoKeys) {
  cache = makeTensor(bf16, {0, 1, 128}, {});
  EXPECT_THAT(run().lse, are({-kInf}));
  q = makeQueries({0, 1, 128});
  indices = makeTensor(i32, {0, 1, 4}, {});
  EXPECT_THAT(run().lse, IsEmpty());
}

TEST_F(AttentionTest, RefusesSizesThatDiffer) {
  q = makeQueries({2, 1, 128});
  EXPECT_TRUE(failed(evaluate()));
  EXPECT_EQ(errors, "'indices' has 1 queries, but 'query' has 2");
}

TEST_F(AttentionTest, RefusesHeadsThatDoNotDivide) {
  cache = makeTensor(bf16, {1, 2, 128}, {});
  indices = makeTensor(i32, {1, 2, 1}, {});
  EXPECT_TRUE(failed(evaluate()));
  EXPECT_THAT(errors, HasSubstr("not a multiple of the 2 KV heads"));
}

TEST_F(AttentionTest, RefusesArgumentsOfOtherTypes) {
  mlir::func::FuncOp function =
      parse("func.func @f(%a: tensor<2xf32>) { return }");
  EXPECT_TRUE(failed(interpret(function, {extra})));
  EXPECT_EQ(errors, "argument 0 is not a 'tensor<2xf32>'");
}

} // namespace
} // namespace mlac::reference
