// Programs in which one op feeds another: their random inputs, and what the
// check accepts as their results.

#include "lib/Harness/Check.h"
#include "lib/Harness/Inputs.h"
#include "test/unit/Reference/Fixture.h"

#include "mlir/IR/TypeUtilities.h"

#include <cmath>
#include <random>

namespace mlac::run {
namespace {

using testing::HasSubstr;

constexpr const char *kTypes = R"(
  !q = tensor<?x4x64xbf16>
  !kv = tensor<?x1x64xbf16>
  !lse = tensor<?x4xf32>
  !view = !mla.kv<64xbf16>
  !table = tensor<?x64xf32>
  !ints = tensor<?xi32>
  !fp8 = tensor<?x4x64xf8E4M3FN>
  #blocks = #mla.format<planes = [64], segments = [
    <width = 64, type = f8E4M3FN, offset = 0,
     scale = <type = f32, group = 32, offset = 0, apart = true, rule = product>>]>
  #mxfp4 = #mla.format<planes = [32], segments = [
    <width = 64, type = f4E2M1FN, offset = 0,
     scale = <type = f8E8M0FNU, group = 32, offset = 0, apart = true, rule = exponent>>]>
)";

constexpr const char *kAttention = R"(
  %view = mla.gather_kv %k : !kv -> !view
  %out, %lse = mla.attention %q, %view scale(%scale) causal : !q, !view -> !q, !lse
)";

class CheckTest : public reference::Fixture {
protected:
  /// Parses a function, and draws its inputs. `names` are its arguments'.
  void load(const std::string &text, const std::vector<std::string> &names,
            const std::vector<std::string> &shapes) {
    function = parse(kTypes + text);
    ASSERT_TRUE(function) << errors;
    std::vector<Operand> operands;
    for (auto [name, type] :
         llvm::zip_equal(names, function.getArgumentTypes()))
      operands.push_back(
          {name, llvm::isa<mlir::ShapedType>(type)
                     ? mlir::RankedTensorType::get(
                           llvm::cast<mlir::ShapedType>(type).getShape(),
                           mlir::getElementTypeOrSelf(type))
                     : type});
    InputOptions options;
    options.shapes = shapes;
    auto inputs = makeInputs(operands, function, options);
    ASSERT_TRUE(bool(inputs)) << toString(inputs.takeError());
    arguments.clear();
    for (auto [name, input] : llvm::zip_equal(names, *inputs)) {
      arguments.push_back({name, input.value});
      origins[name] = input.origin;
    }
  }

  /// A function of `%q`, `%k` and `%scale` that goes on from attention.
  void loadAfterAttention(const std::string &results, const std::string &rest) {
    load("func.func @f(%q: !q, %k: !kv, %scale: f32) -> (" + results + ") {" +
             kAttention + rest + "}",
         {"q", "k", "scale"}, {"q=40x4x64", "k=100x1x64"});
  }

  /// Stands in for compiled code: the interpreter's outputs, after each element
  /// of the `perturbed` argument is multiplied by about 1 + `error` * N(0, 1).
  std::vector<NamedTensor> run(llvm::StringRef perturbed = "",
                               double error = 0) {
    std::vector<NamedTensor> changed = arguments;
    std::mt19937_64 random(llvm::xxh3_64bits(perturbed));
    std::normal_distribution<> factor(1, error);
    for (auto &[name, tensor] : changed) {
      if (name != perturbed)
        continue;
      tensor = cantFail(tensor.clone());
      for (int64_t offset : llvm::seq(tensor.getSize()))
        tensor.setFloat(offset, tensor.getFloat(offset) * factor(random));
    }
    reference::Evaluation evaluation =
        cantFail(interpret(function, changed, reference::kAllRows, {}));
    llvm::append_range(evaluation.written, evaluation.results);
    std::vector<NamedTensor> outputs;
    for (auto [value, result] :
         llvm::zip_equal(reference::getOutputs(function), evaluation.written)) {
      Tensor tensor = cantFail(
          Tensor::create(mlir::getElementTypeOrSelf(value), result.shape));
      for (int64_t offset : llvm::seq(tensor.getSize()))
        tensor.set(offset, result.values.get(offset));
      outputs.push_back({"output", tensor});
    }
    return outputs;
  }

  /// For each output, "right" or "wrong", and the verdict's description.
  std::string check(llvm::ArrayRef<NamedTensor> outputs,
                    int64_t rows = reference::kAllRows) {
    std::string text;
    for (const Judgement &judgement :
         judge(function, outputs,
               cantFail(interpret(function, arguments, rows, outputs))))
      text += (judgement.verdict.passed ? "right: " : "wrong: ") +
              judgement.verdict.description + "\n";
    return text;
  }

  /// Codes may flip as the input's error explains, and in no other way.
  void expectOnlyFlipsPass(llvm::StringRef perturbed, double error) {
    std::vector<NamedTensor> flipped = run(perturbed, error);
    EXPECT_FALSE(
        llvm::equal(flipped[0].tensor.getBytes(), run()[0].tensor.getBytes()));
    EXPECT_THAT(check(flipped), isRight);
    EXPECT_THAT(check(flipped, /*rows=*/5), isRight);
    EXPECT_THAT(check(run(perturbed, 0.1)), HasSubstr("wrong"));

    llvm::MutableArrayRef<char> bytes = flipped[0].tensor.getBytes();
    std::rotate(bytes.begin(), bytes.begin() + 2, bytes.begin() + 8);
    EXPECT_THAT(check(flipped), HasSubstr("wrong"));
  }

  Tensor &getArgument(llvm::StringRef name) {
    return llvm::find_if(arguments,
                         [&](const NamedTensor &argument) {
                           return argument.name == name;
                         })
        ->tensor;
  }

  mlir::func::FuncOp function;
  std::vector<NamedTensor> arguments;
  std::map<std::string, std::string> origins;
  const testing::Matcher<std::string> isRight =
      testing::Not(HasSubstr("wrong"));
};

TEST_F(CheckTest, SizesAndRangesPassThroughRowWiseOps) {
  load(R"(
    func.func @f(%x: !q, %table: !table, %positions: !ints, %k: !kv,
                 %narrow: tensor<?x1x8xi16>, %gates: tensor<?x4xbf16>, %scale: f32) -> !q {
      %q = mla.rope %x, %table[%positions] : !q, !table, !ints
      %indices = arith.extsi %narrow : tensor<?x1x8xi16> to tensor<?x1x8xi32>
      %view = mla.gather_kv %k[%indices] : !kv, tensor<?x1x8xi32> -> !view
      %out, %lse = mla.attention %q, %view scale(%scale) : !q, !view -> !q, !lse
      %first = arith.constant 0 : index
      %count = tensor.dim %out, %first : !q
      %empty = tensor.empty(%count) : !q
      %wide = linalg.broadcast ins(%gates : tensor<?x4xbf16>) outs(%empty : !q) dimensions = [2]
      %gated = arith.mulf %out, %wide : !q
      return %gated : !q
    })",
       {"x", "table", "positions", "k", "narrow", "gates", "scale"},
       {"x=9x4x64", "table=30x64", "k=50x1x64"});
  EXPECT_EQ(formatShape(getArgument("gates").getShape()), "9x4");
  EXPECT_EQ(origins["positions"], "random in [0, 30)");
  EXPECT_EQ(origins["narrow"], "random in [0, 50)");
  EXPECT_THAT(check(run(), /*rows=*/3),
              HasSubstr("right: relative L2 error 0.00e+00 (limit 5e-03)"));
  EXPECT_THAT(check(run("gates", 0.02)), HasSubstr("wrong"));
}

TEST_F(CheckTest, ACacheIsKnownThroughToTensor) {
  load(R"(
    func.func @f(%q: !q, %cache: memref<?x1x32xi8>, %scales: memref<?x1x?xi8>, %scale: f32) -> !q {
      %k = bufferization.to_tensor %cache : memref<?x1x32xi8> to tensor<?x1x32xi8>
      %s = bufferization.to_tensor %scales : memref<?x1x?xi8> to tensor<?x1x?xi8>
      %view = mla.gather_kv %k format(#mxfp4) scales(%s : tensor<?x1x?xi8>) : tensor<?x1x32xi8> -> !view
      %out, %lse = mla.attention %q, %view scale(%scale) : !q, !view -> !q, !lse
      return %out : !q
    })",
       {"q", "cache", "scales", "scale"}, {"q=2x4x64", "cache=20x1x32"});
  EXPECT_EQ(origins["cache"], "random in its format");
  EXPECT_EQ(formatShape(getArgument("scales").getShape()), "20x1x2");
}

TEST_F(CheckTest, AnEmittingStepHasTheInputsAndLimitOfScores) {
  load(R"(
    func.func @f(%q: !q, %k: !kv, %weights: !lse, %starts: !ints, %ends: !ints) -> tensor<?x1x?xf32> {
      %view = mla.gather_kv %k : !kv -> !view
      %scores = mla.online_reduce %q, %view : !q, !view -> tensor<?x1x?xf32>
      prologue {
        %row = mla.row %q : !q -> tensor<64xbf16>
        %weight = mla.row %weights : !lse -> f32
        mla.yield %row, %weight : tensor<64xbf16>, f32
      } step {
      ^bb0(%keys: !view, %row: tensor<64xbf16>, %weight: f32):
        %products = mla.dot %row, %keys : tensor<64xbf16>, !view -> tensor<?xf32>
        %sums = mla.sum_heads %products by %weight : tensor<?xf32>
        mla.emit %sums starts(%starts : !ints) ends(%ends : !ints) clean : tensor<?xf32>
      }
      return %scores : tensor<?x1x?xf32>
    })",
       {"q", "k", "weights", "starts", "ends"}, {"q=6x4x64", "k=100x1x64"});
  EXPECT_EQ(origins["starts"], "random in [0, 26)");
  EXPECT_EQ(origins["ends"], "random in [0, 101)");
  EXPECT_THAT(check(run()), isRight);
  EXPECT_THAT(check(run("weights", 3e-3)),
              AllOf(HasSubstr("wrong"), HasSubstr("limit 1e-03")));
}

TEST_F(CheckTest, AttentionReadsTheNearTiesThatWereChosen) {
  load(R"(
    func.func @f(%q: !q, %k: !kv, %weights: !lse, %scale: f32) -> (tensor<?x1x64xi32>, !q) {
      %all = mla.gather_kv %k : !kv -> !view
      %scores = mla.index_scores %q, %all weights(%weights : !lse) : !q, !view -> tensor<?x1x?xf32>
      %chosen = mla.topk %scores : tensor<?x1x?xf32> -> tensor<?x1x64xi32>
      %view = mla.gather_kv %k[%chosen] : !kv, tensor<?x1x64xi32> -> !view
      %out, %lse = mla.attention %q, %view scale(%scale) : !q, !view -> !q, !lse
      return %chosen, %out : tensor<?x1x64xi32>, !q
    })",
       {"q", "k", "weights", "scale"}, {"q=200x4x64", "k=2000x1x64"});
  std::vector<NamedTensor> flipped = run("weights", 1e-4);
  EXPECT_FALSE(
      llvm::equal(flipped[0].tensor.getBytes(), run()[0].tensor.getBytes()));
  EXPECT_THAT(check(flipped), isRight);
  EXPECT_THAT(check(flipped, /*rows=*/5), isRight);
  EXPECT_THAT(check(run("weights", 0.05)), HasSubstr("wrong"));
}

TEST_F(CheckTest, ALimitFollowsWhatAResultIsComputedFrom) {
  loadAfterAttention("!lse, !lse, !lse, !q", R"(
    %twice = arith.addf %lse, %lse : !lse
    %again, %later = mla.attention %out, %view scale(%scale) : !q, !view -> !q, !lse
    %minus = arith.negf %q : !q
    return %lse, %twice, %later, %minus : !lse, !lse, !lse, !q)");
  EXPECT_THAT(
      check(run()),
      testing::MatchesRegex("right.*limit 3e-05.*\nright.*limit 1e-04.*\n"
                            "right.*limit 5e-03.*\nright: the same bits\n"));
}

TEST_F(CheckTest, ScalarArithmeticLoosensNothing) {
  load(R"(
    func.func @f(%q: !q, %k: !kv, %root: f32) -> !lse {
      %scale = arith.mulf %root, %root : f32)" +
           std::string(kAttention) + "return %lse : !lse }",
       {"q", "k", "root"}, {"q=3x4x64", "k=10x1x64"});
  EXPECT_THAT(check(run()), HasSubstr("limit 3e-05"));
}

TEST_F(CheckTest, ATruncatedOutputMayFlip) {
  loadAfterAttention("!fp8", R"(
    %codes = arith.truncf %out : !q to !fp8
    return %codes : !fp8)");
  expectOnlyFlipsPass("scale", 1e-3);
}

TEST_F(CheckTest, AQuantizedOutputMayFlipWithItsScaleUnseen) {
  loadAfterAttention("!fp8", R"(
    %codes, %factor = mla.quantize %out : !q -> !fp8, tensor<1xf32>
    return %codes : !fp8)");
  expectOnlyFlipsPass("scale", 1e-3);
}

TEST_F(CheckTest, BlockScalesMayFlipButNotBeWrong) {
  loadAfterAttention("tensor<?x4x64xi8>, tensor<?x4x2xf32>", R"(
    %codes, %scales = mla.quantize %out format(#blocks) : !q -> tensor<?x4x64xi8>, tensor<?x4x2xf32>
    return %codes, %scales : tensor<?x4x64xi8>, tensor<?x4x2xf32>)");
  expectOnlyFlipsPass("scale", 1e-3);

  // Half the codes at twice the scale decode alike, but break the scale's rule.
  std::vector<NamedTensor> outputs = run();
  auto fp8 = mlir::Float8E4M3FNType::get(&context);
  Tensor &codes = outputs[0].tensor, &scales = outputs[1].tensor;
  for (int64_t column : llvm::seq(32)) {
    double code = reference::decodeBits(fp8, codes.getBits(column));
    codes.setBits(
        column,
        reference::roundTo(fp8, code / 2).bitcastToAPInt().getZExtValue());
  }
  scales.setFloat(0, 2 * scales.getFloat(0));
  EXPECT_THAT(check(outputs), HasSubstr("wrong"));
}

TEST_F(CheckTest, PowersOfTwoMayFlipUnseen) {
  loadAfterAttention("tensor<?x4x32xi8>", R"(
    %codes, %scales = mla.quantize %out format(#mxfp4) : !q -> tensor<?x4x32xi8>, tensor<?x4x2xi8>
    return %codes : tensor<?x4x32xi8>)");
  expectOnlyFlipsPass("scale", 2e-3);
}

TEST_F(CheckTest, ALostNaNIsWrong) {
  for (const char *op :
       {"%codes = arith.truncf %out : !q to !fp8",
        "%codes, %factor = mla.quantize %out : !q -> !fp8, tensor<1xf32>"}) {
    loadAfterAttention("!fp8", op + std::string(" return %codes : !fp8"));
    getArgument("q").setFloat(0, NAN);
    std::vector<NamedTensor> outputs = run();
    EXPECT_THAT(check(outputs), isRight) << op;
    outputs[0].tensor.setFloat(7, 0);
    EXPECT_THAT(check(outputs), HasSubstr("wrong")) << op;
  }
}

TEST_F(CheckTest, QuantizingExactInputsStaysExact) {
  for (const char *op :
       {"%codes = arith.truncf %minus : !q to !fp8",
        "%codes, %factor = mla.quantize %minus : !q -> !fp8, tensor<1xf32>"}) {
    load("func.func @f(%q: !q) -> !fp8 { %minus = arith.negf %q : !q " +
             std::string(op) + " return %codes : !fp8 }",
         {"q"}, {"q=40x4x64"});
    EXPECT_THAT(check(run()), isRight) << op;
    EXPECT_THAT(check(run("q", 1e-3)), HasSubstr("wrong")) << op;
  }
}

TEST_F(CheckTest, AttentionReadsTheRoundingsThatWereStored) {
  load(R"(
    func.func @f(%q: !q, %rows: tensor<?x1x64xf32>, %table: !table, %positions: !ints,
                 %cache: memref<?x1x64xf8E4M3FN>, %slots: !ints, %scale: f32) -> !lse {
      %rotated = mla.rope %rows, %table[%positions] : tensor<?x1x64xf32>, !table, !ints
      %narrow = arith.truncf %rotated : tensor<?x1x64xf32> to !kv
      mla.store_kv %narrow to %cache[%slots] : !kv, memref<?x1x64xf8E4M3FN>, !ints
      %k = bufferization.to_tensor %cache : memref<?x1x64xf8E4M3FN> to tensor<?x1x64xf8E4M3FN>
      %view = mla.gather_kv %k : tensor<?x1x64xf8E4M3FN> -> !view
      %out, %lse = mla.attention %q, %view scale(%scale) : !q, !view -> !q, !lse
      return %lse : !lse
    })",
       {"q", "rows", "table", "positions", "cache", "slots", "scale"},
       {"q=3x4x64", "rows=30x1x64", "table=9x64", "cache=30x1x64"});
  expectOnlyFlipsPass("rows", 1e-3);
  EXPECT_THAT(check(run("rows", 1e-3)), HasSubstr("limit 3e-05"));
}

} // namespace
} // namespace mlac::run
