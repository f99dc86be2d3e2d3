// `mla.online_reduce`, by hand and against the ops that it can spell.

#include "test/unit/Reference/Fixture.h"

namespace mlac::reference {
namespace {

using testing::Not;

constexpr const char *kSoftmax = R"(
  prologue {
    %row = mla.row %q : !q -> tensor<64xbf16>
    %lowest = arith.constant 0xFF800000 : f32
    %zero = arith.constant 0.0 : f32
    %zeros = arith.constant dense<0.0> : tensor<64xf32>
    mla.yield %row, %lowest, %zero, %zeros : tensor<64xbf16>, f32, f32, tensor<64xf32>
  } step {
  ^bb0(%keys: !mla.kv<64xbf16>, %row: tensor<64xbf16>, %max: f32, %sum: f32, %acc: tensor<64xf32>):
    %scores = mla.dot %row, %keys : tensor<64xbf16>, !mla.kv<64xbf16> -> tensor<?xf32>
    %weights, %alpha, %new_max, %new_sum = mla.online_softmax %scores, %max, %sum : tensor<?xf32>, f32
    %next = mla.accumulate %acc scale(%alpha : f32), %weights, %keys
        : tensor<64xf32>, tensor<?xf32>, !mla.kv<64xbf16>
    mla.yield %new_max, %new_sum, %next : f32, f32, tensor<64xf32>
  })";

constexpr const char *kMerge = R"( merge {
  ^bb0(%max0: f32, %sum0: f32, %acc0: tensor<64xf32>, %max1: f32, %sum1: f32, %acc1: tensor<64xf32>):
    %floor = arith.constant -1.0e30 : f32
    %either = arith.maximumf %max0, %max1 : f32
    %max = arith.maximumf %either, %floor : f32
    %below0 = arith.subf %max0, %max : f32
    %below1 = arith.subf %max1, %max : f32
    %alpha0 = math.exp2 %below0 : f32
    %alpha1 = math.exp2 %below1 : f32
    %first = arith.mulf %sum0, %alpha0 : f32
    %sum = math.fma %sum1, %alpha1, %first : f32
    %acc = mla.map %acc0, %acc1 : tensor<64xf32>, tensor<64xf32> -> tensor<64xf32> {
    ^bb0(%a: f32, %b: f32):
      %scaled = arith.mulf %a, %alpha0 : f32
      %both = math.fma %b, %alpha1, %scaled : f32
      mla.yield %both : f32
    }
    mla.yield %either, %sum, %acc : f32, f32, tensor<64xf32>
  })";

constexpr const char *kNormalize = R"( epilogue {
  ^bb0(%max: f32, %sum: f32, %acc: tensor<64xf32>):
    %tiny = arith.constant 1.0e-30 : f32
    %divisor = arith.maximumf %sum, %tiny : f32
    %normal = mla.map %acc : tensor<64xf32> -> tensor<64xf32> {
    ^bb0(%a: f32):
      %quotient = arith.divf %a, %divisor : f32
      mla.yield %quotient : f32
    }
    mla.yield %normal : tensor<64xf32>
  })";

class OnlineReduceTest : public Fixture {
protected:
  /// Attention to the `%view` that `view` defines: the op's, then as spelt.
  Evaluation attendTwice(const std::string &view, const std::string &clauses,
                         const std::string &merge) {
    std::string out = "tensor<?x?x64xf32>";
    return call(out + ", " + out,
                view + "%out, %lse = mla.attention %q, %view scale(%ln2) " +
                    clauses + " : !q, !mla.kv<64xbf16> -> " + out +
                    ", tensor<?x?xf32> %spelt = mla.online_reduce %q, %view " +
                    clauses + " : !q, !mla.kv<64xbf16> -> " + out + kSoftmax +
                    merge + kNormalize + " return %out, %spelt : " + out +
                    ", " + out);
  }

  /// Reduces each row to a scalar. `step` defines `%next` from `%state` and
  /// `%products`.
  std::vector<double> fold(const std::string &step,
                           const std::string &merge = "",
                           const std::string &clauses = "") {
    return read(call("tensor<?x?xf32>",
                     R"(
      %view = mla.gather_kv %k : !k -> !mla.kv<64xbf16>
      %all = mla.online_reduce %q, %view )" +
                         clauses + R"( : !q, !mla.kv<64xbf16> -> tensor<?x?xf32>
      prologue {
        %row = mla.row %q : !q -> tensor<64xbf16>
        %zero = arith.constant 0.0 : f32
        mla.yield %row, %zero : tensor<64xbf16>, f32
      } step {
      ^bb0(%keys: !mla.kv<64xbf16>, %row: tensor<64xbf16>, %state: f32):
        %products = mla.dot %row, %keys : tensor<64xbf16>, !mla.kv<64xbf16> -> tensor<?xf32>
        )" + step + R"(
        mla.yield %next : f32
      })" + merge + R"( epilogue {
      ^bb0(%state: f32):
        mla.yield %state : f32
      }
      return %all : tensor<?x?xf32>)")
                    .results[0]);
  }

  /// One query, whose products with the keys are 1 to 6.
  void passCounting() {
    pass("q", bf16, {1, 1, 64}, {{1}});
    pass("k", bf16, {6, 1, 64}, {{1}, {2}, {3}, {4}, {5}, {6}});
  }
};

constexpr const char *kSum = R"(
  %own = mla.reduce add %products : tensor<?xf32> -> f32
  %next = arith.addf %state, %own : f32)";

TEST_F(OnlineReduceTest, SpellsAttention) {
  passRandom("q", bf16, {7, 4, 64});
  passRandom("k", bf16, {200, 2, 64});
  passRandom("v", bf16, {200, 2, 64});
  // The first request has no keys, and the last query has no request.
  pass("queries", i32, {4}, {{0, 1, 3, 6}});
  pass("offsets", i32, {4}, {{0, 0, 1, 200}});
  std::string view = "mla.gather_kv %k offsets(%offsets : !offsets) values(%v "
                     ": !v) : !k -> !mla.kv<64xbf16> ";
  for (const char *merge : {"", kMerge}) {
    Evaluation got = attendTwice(
        "%view = " + view, "query_offsets(%queries : !queries) causal", merge);
    EXPECT_THAT(read(got.results[1]), areNear(read(got.results[0])));
    EXPECT_THAT(read(got.results[1]), testing::Contains(testing::Gt(1)));
    // Twice 4 heads of 128 elements, for 1 + 197 + 198 + 199 visible keys.
    EXPECT_EQ(got.flops, 2 * 2 * 4 * 128 * 595);
  }
}

TEST_F(OnlineReduceTest, RoundsAsLossyAttentionDoes) {
  passRandom("q", bf16, {2, 2, 64});
  passRandom("k", mlir::Float8E4M3FNType::get(&context), {90, 1, 64});
  Evaluation got =
      attendTwice("%view = mla.gather_kv %k : !k -> !mla.kv<64xbf16> ",
                  "lossy(fp8)", kMerge);
  ASSERT_EQ(got.lossyOutputs.size(), 2U);
  EXPECT_TRUE(got.lossyOutputs[1].accuracy.isLossy);
  EXPECT_THAT(read(got.lossyOutputs[1]), areNear(read(got.lossyOutputs[0])));
  EXPECT_THAT(read(got.lossyOutputs[1]),
              Not(areNear(read(got.results[1]), 1e-2)));
}

TEST_F(OnlineReduceTest, ReducesOnlyVisibleKeys) {
  passCounting();
  EXPECT_THAT(fold(kSum), are({21}));
  pass("at", i32, {1}, {{6}});
  pass("queries", i32, {2}, {{0, 1}});
  EXPECT_THAT(fold(kSum, "",
                   "causal key_stride(2) offset(%at : !at) "
                   "query_offsets(%queries : !queries)"),
              are({1 + 2 + 3}));
}

TEST_F(OnlineReduceTest, AStepThatDependsOnItsTilesShows) {
  passCounting();
  // In one tile this would be 6. An empty tile's maximum is -inf.
  EXPECT_THAT(fold(R"(
    %own = mla.reduce max %products : tensor<?xf32> -> f32
    %next = arith.addf %state, %own : f32)"),
              testing::ElementsAre(-kInf));
  // Forgets the earlier tiles.
  EXPECT_THAT(fold("%next = mla.reduce add %products : tensor<?xf32> -> f32"),
              Not(are({21})));
}

TEST_F(OnlineReduceTest, AWrongMergeShows) {
  passCounting();
  auto merge = [](const std::string &op) {
    return " merge { ^bb0(%a: f32, %b: f32): %c = " + op +
           " %a, %b : f32 mla.yield %c : f32 }";
  };
  EXPECT_THAT(fold(kSum, merge("arith.addf")), are({21}));
  EXPECT_THAT(fold(kSum, merge("arith.subf")),
              are({(1 + 2) - (3 + 4 + 5 + 6)}));
}

TEST_F(OnlineReduceTest, GivesEachCoordinate) {
  pass("q", bf16, {3, 2, 64});
  pass("k", bf16, {4, 1, 64});
  pass("queries", i32, {3}, {{0, 1, 3}});
  auto sumOverKeys = [&](const std::string &kind) {
    return fold(R"(
      %terms = mla.map -> tensor<?xf32> {
        %index = mla.coordinate )" +
                    kind + R"(
        %integer = arith.index_cast %index : index to i32
        %float = arith.sitofp %integer : i32 to f32
        mla.yield %float : f32
      }
      %own = mla.reduce add %terms : tensor<?xf32> -> f32
      %next = arith.addf %state, %own : f32)",
                "", "query_offsets(%queries : !queries)");
  };
  EXPECT_THAT(sumOverKeys("request"), are({0, 0, 4, 4, 4, 4}));
  EXPECT_THAT(sumOverKeys("query"), are({0, 0, 4, 4, 8, 8}));
  EXPECT_THAT(sumOverKeys("head"), are({0, 4, 0, 4, 0, 4}));
  EXPECT_THAT(sumOverKeys("position"), are({12, 12, 8, 8, 12, 12}));
  EXPECT_THAT(sumOverKeys("key"), are({6, 6, 6, 6, 6, 6}));
}

TEST_F(OnlineReduceTest, SpellsIndexScoresOfScaledRows) {
  passRandom("x", bf16, {3, 4, 64});
  passRandom("y", bf16, {40, 2, 64});
  passRandom("w", f32, {3, 4});
  pass("starts", i32, {3}, {{0, 7, 39}});
  preamble = R"(
    #fp8 = #mla.format<planes = [64], segments = [
      <width = 64, type = f8E4M3FN, offset = 0,
       scale = <type = f32, group = 64, offset = 0, apart = true, rule = product>>]>
    !q = tensor<3x4x64xi8>
    !qs = tensor<3x4x1xf32>
    !k = tensor<40x2x64xi8>
    !ks = tensor<40x2x1xf32>
  )";
  Evaluation got =
      call("tensor<3x2x40xf32>, tensor<3x2x40xf32>, !starts, !starts", R"(
    %q, %qs = mla.quantize %x format(#fp8) : !x -> !q, !qs
    %k, %ks = mla.quantize %y format(#fp8) : !y -> !k, !ks
    %view = mla.gather_kv %k format(#fp8) scales(%ks : !ks) : !k -> !mla.kv<64xbf16>
    %scores, %lengths = mla.index_scores %q, %view weights(%w : !w) query_format(#fp8)
        query_scales(%qs : !qs) starts(%starts : !starts) relative causal clean
        : !q, !mla.kv<64xbf16> -> tensor<3x2x40xf32>, !starts
    %spelt:2 = mla.online_reduce %q, %view causal
        : !q, !mla.kv<64xbf16> -> tensor<3x2x40xf32>, !starts
    prologue {
      %row, %scale = mla.row %q format(#fp8) scales(%qs : !qs) : !q -> tensor<64xbf16>, f32
      %own = mla.row %w : !w -> f32
      %weight = arith.mulf %own, %scale : f32
      mla.yield %row, %weight : tensor<64xbf16>, f32
    } step {
    ^bb0(%keys: !mla.kv<64xbf16>, %row: tensor<64xbf16>, %weight: f32):
      %products, %scales = mla.dot %row, %keys
          : tensor<64xbf16>, !mla.kv<64xbf16> -> tensor<?xf32>, tensor<?xf32>
      %terms = mla.map %products : tensor<?xf32> -> tensor<?xf32> {
      ^bb0(%product: f32):
        %zero = arith.constant 0.0 : f32
        %relu = arith.maximumf %product, %zero : f32
        mla.yield %relu : f32
      }
      %sums = mla.sum_heads %terms by %weight : tensor<?xf32>
      %scaled = mla.map %sums, %scales : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32> {
      ^bb0(%sum: f32, %factor: f32):
        %score = arith.mulf %sum, %factor : f32
        mla.yield %score : f32
      }
      mla.emit %scaled starts(%starts : !starts) relative clean : tensor<?xf32>
    }
    return %scores, %spelt#0, %lengths, %spelt#1 : tensor<3x2x40xf32>, tensor<3x2x40xf32>, !starts, !starts)");
  EXPECT_THAT(read(got.results[1]), areNear(read(got.results[0]), 1e-11));
  EXPECT_THAT(read(got.results[1]), testing::Contains(testing::Gt(1)));
  for (const Result &lengths : llvm::ArrayRef(got.results).slice(2, 2))
    for (auto [row, length] : llvm::enumerate(std::array{38, 32, 1}))
      EXPECT_EQ(lengths.values.getInteger(row), length);
}

TEST_F(OnlineReduceTest, EmitsTheMaximumOfEachBlock) {
  pass("q", bf16, {1, 2, 64}, {{1}, {-1}});
  Tensor keys = pass("k", bf16, {20, 1, 64});
  for (int64_t key : llvm::seq(20))
    keys.setFloat(key * 64, double(key));
  Evaluation got = call("tensor<1x2x3xf32>", R"(
    %view = mla.gather_kv %k : !k -> !mla.kv<64xbf16>
    %scores = mla.online_reduce %q, %view : !q, !mla.kv<64xbf16> -> tensor<1x2x3xf32>
    prologue {
      %row = mla.row %q : !q -> tensor<64xbf16>
      mla.yield %row : tensor<64xbf16>
    } step {
    ^bb0(%keys: !mla.kv<64xbf16>, %row: tensor<64xbf16>):
      %products = mla.dot %row, %keys : tensor<64xbf16>, !mla.kv<64xbf16> -> tensor<?xf32>
      mla.emit %products block(16) clean : tensor<?xf32>
    }
    return %scores : tensor<1x2x3xf32>)");
  EXPECT_THAT(read(got.results[0]), are({15, 19, -kInf, 0, -16, -kInf}));
}

/// Two heads, whose products with the keys are 1, 2, 3 and -2, -4, -6, each
/// times a tensor scale of 2.
class ScoreRegionTest : public Fixture {
protected:
  ScoreRegionTest() {
    pass("q", bf16, {1, 2, 64}, {{1}, {-2}});
    pass("k", mlir::Float8E4M3FNType::get(&context), {3, 1, 64},
         {{1}, {2}, {3}});
    pass("w", f32, {1, 2}, {{1, -0.5}});
  }

  std::vector<double> score(const std::string &clause,
                            const std::string &body) {
    return read(call("tensor<?x?x?xf32>", R"(
      %two = arith.constant 2.0 : f32
      %view = mla.gather_kv %k tensor_scale(%two : f32) : !k -> !mla.kv<64xbf16>
      %scores = mla.index_scores %q, %view )" +
                                              clause + R"(
          : !q, !mla.kv<64xbf16> -> tensor<?x?x?xf32> score {
      ^bb0(%s: f32, %request: index, %head: index, %query: index, %key: index):
        )" + body + R"(
        mla.yield %mapped : f32
      }
      return %scores : tensor<?x?x?xf32>)")
                    .results[0]);
  }
};

TEST_F(ScoreRegionTest, TakesThePlaceOfTheRelu) {
  EXPECT_THAT(score("weights(%w : !w)", "%mapped = arith.mulf %s, %s : f32"),
              are({4 - 8, 16 - 32, 36 - 72}));
}

TEST_F(ScoreRegionTest, MapsEachProductBeforeABlocksMaximum) {
  EXPECT_THAT(score("block(16)", "%mapped = arith.negf %s : f32"),
              are({-2, 12}));
}

TEST_F(ScoreRegionTest, OneHeadMasksAKeyWhateverItsWeight) {
  EXPECT_THAT(score("weights(%w : !w)", R"(
    %same = arith.cmpi eq, %head, %key : index
    %lowest = arith.constant 0xFF800000 : f32
    %mapped = arith.select %same, %lowest, %s : f32)"),
              are({-kInf, -kInf, 12}));
}

TEST_F(ScoreRegionTest, CannotHideANaN) {
  operands.at("k").setFloat(64, kNaN);
  EXPECT_THAT(
      score("weights(%w : !w)", "%mapped = arith.maxnumf %s, %two : f32"),
      areNear({1, kNaN, 5}));
}

} // namespace
} // namespace mlac::reference
