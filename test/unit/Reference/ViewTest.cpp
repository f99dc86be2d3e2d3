// Slot j of the cache weighs 2^j, so the sum of a query's weights spells out in
// binary which slots it attends to.

#include "test/unit/Reference/Fixture.h"

#include <cmath>

using namespace testing;
using std::log;

namespace mlac::reference {
namespace {

class ViewTest : public Fixture {
protected:
  ViewTest() {
    setQueries({2, 1, 1, 64});
    setCache({4, 2, 1, 64});
  }

  void setQueries(const Shape &shape) {
    Tensor q = pass("q", bf16, shape);
    for (int64_t offset = 0; offset < q.getSize(); offset += 64)
      q.setFloat(offset, 1);
    Shape rows(llvm::ArrayRef(shape).drop_back());
    lse = "tensor<" + formatShape(rows) + "xf32>";
  }

  void setCache(const Shape &shape) {
    pass("cache", bf16, shape, {{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}});
  }

  /// The clause for an operand of `values`.
  std::string give(const std::string &name,
                   const std::vector<std::vector<double>> &values) {
    Shape shape{std::ssize(values), std::ssize(values[0])};
    pass(name, i32, llvm::ArrayRef(shape).drop_front(values.size() == 1),
         values);
    return llvm::formatv(" {0}(%{0} : !{0})", name);
  }

  std::string gather(const std::string &name, const std::string &clauses) {
    bool indexed = operands.contains("indices");
    return llvm::formatv(
        "%{0} = mla.gather_kv %cache{1} {2} : !cache{3} -> !mla.kv<64xbf16> ",
        name, indexed ? "[%indices]" : "", clauses,
        indexed ? ", !indices" : "");
  }

  /// The slots that each query attends to in `%view`, which `ops` define.
  std::vector<int64_t> attend(const std::string &ops,
                              const std::string &clauses = "") {
    Evaluation evaluation = call(lse, llvm::formatv(R"({0}
             %out, %lse = mla.attention %q, %view scale(%ln2) {1}
                 : !q, !mla.kv<64xbf16> -> !q, {2}
             return %lse : {2})",
                                                    ops, clauses, lse));
    std::vector<int64_t> sets;
    for (const Result &result : evaluation.results)
      for (double value : read(result))
        sets.push_back(std::llround(std::exp(value)));
    return sets;
  }

  std::vector<int64_t> select(const std::string &view,
                              const std::string &clauses = "") {
    return attend(gather("view", view), clauses);
  }

  std::string lse;
};

TEST_F(ViewTest, WithoutIndicesTakesTheFirstRows) {
  EXPECT_THAT(select("paged"), ElementsAre(0xff, 0xff));
  EXPECT_THAT(select("paged" + give("lengths", {{3, 99}})),
              ElementsAre(0b111, 0xff));
  setCache({2, 4, 1, 64});
  EXPECT_THAT(select(give("lengths", {{-1, 2}})), ElementsAre(0, 0b11'0000));
}

TEST_F(ViewTest, FollowsATableButNotOutOfTheCache) {
  std::string table = give("table", {{3, 0, 1}, {-1, 4, 2}});
  EXPECT_THAT(select("paged" + table + give("lengths", {{3, 5}})),
              ElementsAre(0b1100'0001, 0b1'0000));
  // An unpaged cache has pages of one row.
  setCache({8, 1, 64});
  EXPECT_THAT(select(table), ElementsAre(0b1011, 0b1'0100));
}

TEST_F(ViewTest, IndicesArePositionsInTheTable) {
  pass("indices", i32, {2, 1, 1, 3}, {{1, 2, 4}, {0, -1, 3}});
  std::string table = "paged" + give("table", {{3, 0}, {2, 1}});
  EXPECT_THAT(select(table), ElementsAre(0b1000'0001, 0b1'1000));
  EXPECT_THAT(select(table + give("lengths", {{1, 2}})),
              ElementsAre(0b1000'0000, 0b1'0000));
}

TEST_F(ViewTest, ClampsOffsets) {
  EXPECT_THAT(select("paged" + give("offsets", {{-3, 3, 99}})),
              ElementsAre(0b111, 0b1111'1000));
  EXPECT_THAT(select("paged" + give("offsets", {{5, 2, 4}})),
              ElementsAre(0, 0b1100));
  EXPECT_THAT(select("paged" + give("offsets", {{0, 1, 9}}) +
                     give("table", {{2, 3, 0}}) + give("lengths", {{9, 3}})),
              ElementsAre(0b11'0000, 0b1100'0001));
}

TEST_F(ViewTest, CausalAlignsWithTheLength) {
  setQueries({2, 2, 1, 64});
  EXPECT_THAT(select("paged" + give("lengths", {{3, 1}}), "causal"),
              ElementsAre(0b11, 0b111, 0, 0b1));
}

TEST_F(ViewTest, QueryOffsetsCutTheQueriesIntoRequests) {
  setQueries({5, 1, 64});
  std::string view = "paged" + give("offsets", {{0, 3, 8}});
  EXPECT_THAT(select(view, "causal" + give("query_offsets", {{1, 3, 4}})),
              ElementsAre(0, 0b11, 0b111, 0b1111'1000, 0));
  EXPECT_THAT(select(view, "causal" + give("query_offsets", {{-2, 2, 99}})),
              ElementsAre(0b11, 0b111, 0b11'1000, 0b111'1000, 0b1111'1000));
}

TEST_F(ViewTest, PartsShareOneSoftmax) {
  EXPECT_THAT(attend(gather("a", "paged" + give("lengths", {{1, 2}})) +
                     gather("b", "paged" + give("table", {{3}, {0}})) +
                     "%view = mla.concat_kv %a, %b : !mla.kv<64xbf16>"),
              ElementsAre(0b1100'0001, 2 * 0b11));
}

TEST_F(ViewTest, ScalesMultiplyTheKeysAndTheQuery) {
  pass("factor", f32, {1}, {{2}});
  std::string view = "paged" + give("lengths", {{1, 2}});
  EXPECT_THAT(select(view + " tensor_scale(%factor : !factor)",
                     "query_scale(%factor : !factor)"),
              ElementsAre(1, 1 + 16));
}

TEST_F(ViewTest, SplitAndCombineSampleTheSameRows) {
  setQueries({8, 1, 1, 64});
  std::string view =
      gather("view", "paged" + give("lengths", {{1, 2, 3, 4, 5, 6, 7, 8}}));
  Evaluation evaluation = call(lse, view + R"(
      %parts = mla.split_k %view : !mla.kv<64xbf16>
      %p:2 = mla.attention %q, %parts scale(%ln2) : !q, !mla.kv<64xbf16>
          -> tensor<?x8x1x1x64xf32>, tensor<?x8x1x1xf32>
      %r:2 = mla.combine %p#0, %p#1
          : tensor<?x8x1x1x64xf32>, tensor<?x8x1x1xf32> -> !q, tensor<8x1x1xf32>
      return %r#1 : tensor<8x1x1xf32>)",
                               /*maxRows=*/2);
  EXPECT_THAT(read(evaluation.results.at(0)), are({0, log(255)}));
}

TEST_F(ViewTest, CombineWeighsPartsAndIgnoresEmptyOnes) {
  mlir::Type f16 = mlir::Float16Type::get(&context);
  pass("outs", f16, {3, 2, 1, 64}, {{10}, {kNaN}, {kNaN}, {1}, {40}, {1}});
  pass("lses", f32, {3, 2, 1}, {{0}, {kInf}, {kInf}, {-kInf}, {1}, {-kInf}});
  pass("sink", f32, {1}, {{0}});
  Evaluation evaluation = call("tensor<2x1x64xf32>, tensor<2x1xf32>", R"(
      %r:2 = mla.combine %outs, %lses sink(%sink : !sink) base2 empty_lse(7.0)
          : !outs, !lses -> tensor<2x1x64xf32>, tensor<2x1xf32>
      return %r#0, %r#1 : tensor<2x1x64xf32>, tensor<2x1xf32>)");
  constexpr double kE = std::numbers::e;
  EXPECT_THAT(read(evaluation.results.at(0), 0, 64),
              are({(10 + 40 * kE) / (2 + kE), 0}));
  EXPECT_THAT(read(evaluation.results.at(1)), are({std::log2(1 + kE), 7}));
}

} // namespace
} // namespace mlac::reference
