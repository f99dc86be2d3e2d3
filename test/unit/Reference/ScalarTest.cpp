#include "lib/Reference/ScalarOps.h"
#include "test/unit/Reference/Fixture.h"
#include "llvm/Support/Format.h"

namespace mlac::reference {
namespace {

class ScalarTest : public Fixture {
protected:
  /// Runs `ops`, and prints the last result of the last one.
  std::string evaluate(const std::string &ops) {
    mlir::func::FuncOp function = parse(R"(
        func.func @f(%table: tensor<2x3xi32>) {
          %i0 = arith.constant 0 : i8
          %i2 = arith.constant 2 : i8
          %i8 = arith.constant 8 : i8
          %i100 = arith.constant 100 : i8
          %m1 = arith.constant -1 : i8
          %m7 = arith.constant -7 : i8
          %min = arith.constant -128 : i8
          %x0 = arith.constant 0 : index
          %x1 = arith.constant 1 : index
          %x3 = arith.constant 3 : index
          %xm1 = arith.constant -1 : index
          %true = arith.constant true
          %half = arith.constant 0.5 : f32
          %three = arith.constant 3.0 : f32
          %neg = arith.constant -2.5 : f32
          %nan = arith.constant 0x7FC00000 : f32
          %sixth = arith.divf %half, %three : f32
          %bad = arith.shli %i2, %i8 : i8
        )" + ops + "\nreturn }");
    if (!function)
      return errors;
    Frame frame(kAllRows);
    frame.tensors.try_emplace(function.getArgument(0),
                              makeTensor(i32, {2, 3}, {{1, 2, 3}, {4, -5, 6}}));
    mlir::Value last;
    for (mlir::Operation &op : function.front().without_terminator()) {
      if (failed(evaluateScalar(&op, frame)))
        return errors;
      last = op.getResults().back();
    }

    const Scalar &value = frame.getScalar(last);
    if (const auto *number = std::get_if<double>(&value))
      return llvm::formatv("{0}", llvm::format("%.12g", *number));
    if (const auto *integer = std::get_if<llvm::APInt>(&value))
      return toString(*integer, 10, /*Signed=*/integer->getBitWidth() > 1);
    return "undefined";
  }

  void expect(std::initializer_list<std::array<const char *, 2>> cases) {
    for (auto [op, result] : cases)
      EXPECT_EQ(evaluate(op), result) << op;
  }
};

TEST_F(ScalarTest, IntegersWrapAtTheirWidth) {
  expect({{"arith.addi %i100, %i100 : i8", "-56"},
          {"arith.subi %min, %i2 : i8", "126"},
          {"arith.muli %i100, %m7 : i8", "68"},
          {"arith.andi %m7, %i100 : i8", "96"},
          {"arith.ori %m7, %i100 : i8", "-3"},
          {"arith.xori %m7, %i100 : i8", "-99"},
          {"arith.shli %i100, %i2 : i8", "-112"},
          {"arith.addui_extended %m7, %i8 : i8, i1", "1"},
          {"math.absi %m7 : i8", "7"},
          {"math.ctlz %i8 : i8", "4"},
          {"math.cttz %i8 : i8", "3"},
          {"math.ctpop %m7 : i8", "6"},
          {"math.ipowi %m7, %i2 : i8", "49"},
          {"math.ipowi %i2, %m7 : i8", "0"},
          {"math.ipowi %m1, %m7 : i8", "-1"}});
}

TEST_F(ScalarTest, SignedAndUnsignedOpsDiffer) {
  expect({{"arith.divsi %m7, %i2 : i8", "-3"},
          {"arith.floordivsi %m7, %i2 : i8", "-4"},
          {"arith.ceildivsi %i100, %i8 : i8", "13"},
          {"arith.divui %m7, %i2 : i8", "124"},
          {"arith.ceildivui %m7, %i2 : i8", "125"},
          {"arith.remsi %m7, %i8 : i8", "-7"},
          {"arith.remui %m7, %i8 : i8", "1"},
          {"arith.shrsi %m7, %i2 : i8", "-2"},
          {"arith.shrui %m7, %i2 : i8", "62"},
          {"arith.maxsi %m7, %i2 : i8", "2"},
          {"arith.maxui %m7, %i2 : i8", "-7"},
          {"arith.minsi %m7, %i2 : i8", "-7"},
          {"arith.minui %m7, %i2 : i8", "2"},
          {"arith.mulsi_extended %m7, %i100 : i8", "-3"},
          {"arith.mului_extended %m7, %i100 : i8", "97"},
          {"arith.cmpi slt, %m7, %i2 : i8", "1"},
          {"arith.cmpi ult, %m7, %i2 : i8", "0"}});
}

TEST_F(ScalarTest, Casts) {
  expect({{"arith.extsi %m7 : i8 to i32", "-7"},
          {"arith.extui %m7 : i8 to i32", "249"},
          {"arith.trunci %i100 : i8 to i4", "4"},
          {"arith.index_cast %m7 : i8 to index", "-7"},
          {"arith.index_castui %m7 : i8 to index", "249"},
          {"arith.sitofp %m7 : i8 to f32", "-7"},
          {"arith.uitofp %m7 : i8 to f32", "249"},
          {"arith.fptosi %neg : f32 to i8", "-2"},
          {"arith.fptoui %three : f32 to i8", "3"},
          {"arith.extf %neg : f32 to f64", "-2.5"},
          {"arith.truncf %sixth : f32 to bf16", "0.1669921875"},
          {"arith.bitcast %half : f32 to i32", "1056964608"},
          {"%a = arith.constant 0x3E00 : i16 arith.bitcast %a : i16 to f16",
           "1.5"}});
}

TEST_F(ScalarTest, FloatsAreDoubles) {
  expect({{"arith.addf %sixth, %half : f32", "0.666666666667"},
          {"arith.subf %half, %three : f32", "-2.5"},
          {"arith.mulf %neg, %three : f32", "-7.5"},
          {"arith.remf %three, %neg : f32", "0.5"},
          {"arith.negf %neg : f32", "2.5"},
          {"arith.constant 0.1 : f32", "0.10000000149"},
          {"arith.maximumf %half, %nan : f32", "nan"},
          {"arith.minimumf %half, %neg : f32", "-2.5"},
          {"arith.maxnumf %half, %nan : f32", "0.5"},
          {"arith.minnumf %half, %neg : f32", "-2.5"},
          {"arith.cmpf olt, %half, %nan : f32", "0"},
          {"arith.cmpf ult, %half, %nan : f32", "1"}});
}

TEST_F(ScalarTest, MathFunctions) {
  expect({{"math.tanh %half : f32", "0.46211715726"},
          {"math.exp %half : f32", "1.6487212707"},
          {"math.exp2 %three : f32", "8"},
          {"math.log %half : f32", "-0.69314718056"},
          {"math.log2 %half : f32", "-1"},
          {"math.rsqrt %half : f32", "1.41421356237"},
          {"math.erf %half : f32", "0.520499877813"},
          {"math.sincos %half : f32", "0.87758256189"},
          {"math.round %neg : f32", "-3"},
          {"math.roundeven %neg : f32", "-2"},
          {"math.powf %half, %three : f32", "0.125"},
          {"math.fpowi %half, %m7 : f32, i8", "128"},
          {"math.copysign %three, %neg : f32", "-3"},
          {"math.fma %half, %three, %neg : f32", "-1"},
          {"math.clampf %three to [%neg, %half] : f32", "0.5"},
          {"math.isnan %nan : f32", "1"},
          {"%a = arith.constant 1.0e-40 : f32 math.isnormal %a : f32", "0"}});
}

TEST_F(ScalarTest, ReadsOutsideATensorGiveZero) {
  expect({{"tensor.extract %table[%x1, %x1] : tensor<2x3xi32>", "-5"},
          {"tensor.extract %table[%x0, %x3] : tensor<2x3xi32>", "0"},
          {"tensor.extract %table[%x1, %xm1] : tensor<2x3xi32>", "0"},
          {"tensor.dim %table, %x1 : tensor<2x3xi32>", "3"}});
}

TEST_F(ScalarTest, OnlySelectDiscardsAnUndefinedValue) {
  expect({{"arith.remsi %i2, %i0 : i8", "undefined"},
          {"arith.divsi %min, %m1 : i8", "undefined"},
          {"arith.fptosi %nan : f32 to i8", "undefined"},
          {"arith.fptoui %neg : f32 to i8", "undefined"},
          {"tensor.dim %table, %x3 : tensor<2x3xi32>", "undefined"},
          {"arith.muli %bad, %i0 : i8", "undefined"},
          {"arith.select %true, %bad, %i2 : i8", "undefined"},
          {"arith.select %true, %i2, %bad : i8", "2"}});
}

TEST_F(ScalarTest, NamesAnUnsupportedOp) {
  EXPECT_EQ(evaluate("arith.addi %table, %table : tensor<2x3xi32>"),
            "the reference interpreter does not support this 'arith.addi'");
}

} // namespace
} // namespace mlac::reference
