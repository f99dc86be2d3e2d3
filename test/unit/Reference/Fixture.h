#ifndef MLAC_TEST_UNIT_REFERENCE_FIXTURE_H
#define MLAC_TEST_UNIT_REFERENCE_FIXTURE_H

#include "dialect/MLA/MLA.h"
#include "lib/Reference/Interpreter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"
#include "gmock/gmock.h"

#include <map>
#include <numbers>
#include <random>

namespace mlac::reference {

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

inline auto are(const std::vector<double> &expected) {
  return testing::Pointwise(testing::DoubleNear(1e-13), expected);
}

/// For results that are rounded to f32.
inline auto areNear(const std::vector<double> &expected, double error = 2e-6) {
  return testing::Pointwise(testing::NanSensitiveDoubleNear(error), expected);
}

/// Parses programs and collects their diagnostics.
class Fixture : public testing::Test {
protected:
  Fixture() {
    context.loadDialect<
        mla::MLADialect, mlir::arith::ArithDialect, mlir::func::FuncDialect,
        mlir::math::MathDialect, mlir::tensor::TensorDialect,
        mlir::bufferization::BufferizationDialect, mlir::cf::ControlFlowDialect,
        mlir::linalg::LinalgDialect, mlir::scf::SCFDialect>();
    context.getDiagEngine().registerHandler(
        [&](mlir::Diagnostic &diagnostic) { errors += diagnostic.str(); });
  }

  /// The program's first function, or null.
  mlir::func::FuncOp parse(llvm::StringRef text) {
    module = mlir::parseSourceString<mlir::ModuleOp>(text, &context);
    return module ? *module->getOps<mlir::func::FuncOp>().begin() : nullptr;
  }

  /// Each list of `rows` starts one row of the last axis; the rest is 0.
  static Tensor makeTensor(mlir::Type type, llvm::ArrayRef<int64_t> shape,
                           const std::vector<std::vector<double>> &rows) {
    Tensor tensor = cantFail(Tensor::create(type, shape));
    for (auto [row, values] : llvm::enumerate(rows)) {
      auto offset = static_cast<int64_t>(row) * shape.back();
      for (double value : values)
        type.isInteger() ? tensor.setInteger(offset++, std::llround(value))
                         : tensor.setFloat(offset++, value);
    }
    return tensor;
  }

  static std::vector<double> read(const Result &result, int64_t first = 0,
                                  int64_t step = 1) {
    std::vector<double> values;
    for (int64_t i = first; i < result.values.getSize(); i += step)
      values.push_back(result.values.getFloat(i));
    return values;
  }

  /// Gives the next calls an argument `%name` of type `!name`: a memref if the
  /// name starts with "written", else a tensor.
  Tensor pass(const std::string &name, mlir::Type type,
              llvm::ArrayRef<int64_t> shape,
              const std::vector<std::vector<double>> &rows = {}) {
    return operands.insert_or_assign(name, makeTensor(type, shape, rows))
        .first->second;
  }

  /// The same, with elements from a normal distribution.
  Tensor passRandom(const std::string &name, mlir::Type type,
                    llvm::ArrayRef<int64_t> shape) {
    Tensor tensor = pass(name, type, shape);
    std::mt19937_64 random(llvm::xxh3_64bits(name));
    for (int64_t offset : llvm::seq(tensor.getSize()))
      tensor.setFloat(offset, std::normal_distribution<>()(random));
    return tensor;
  }

  /// Runs `body`, which returns `results` and may use the f32 `%ln2`.
  Evaluation call(const std::string &results, const std::string &body,
                  int64_t maxRows = kAllRows) {
    std::optional<Evaluation> evaluation = tryCall(results, body, maxRows);
    if (evaluation)
      return *evaluation;
    ADD_FAILURE() << errors;
    // So that the test can go on to read its results.
    return {.results = {8, Result::getExact(makeTensor(f32, {0}, {}))}};
  }

  /// The errors of a `body` that is valid, but cannot run.
  std::string fail(const std::string &results, const std::string &body) {
    errors.clear();
    EXPECT_FALSE(tryCall(results, body, kAllRows));
    EXPECT_TRUE(module) << errors;
    return errors;
  }

  std::optional<Evaluation> tryCall(const std::string &results,
                                    const std::string &body, int64_t maxRows) {
    std::string aliases = preamble, signature;
    std::vector<Argument> arguments;
    for (const auto &[name, tensor] : operands) {
      mlir::Type type = tensor.getType();
      if (name.starts_with("written"))
        type =
            mlir::MemRefType::get(tensor.getShape(), tensor.getElementType());
      aliases += llvm::formatv("!{0} = {1}\n", name, type);
      signature += llvm::formatv("%{0}: !{0}, ", name);
      arguments.emplace_back(tensor);
    }
    arguments.emplace_back(Scalar(std::numbers::ln2));
    mlir::func::FuncOp function = parse(std::string(
        llvm::formatv("{0} func.func @f({1} %ln2: f32) -> ({2}) {{ {3} }",
                      aliases, signature, results, body)));
    if (!function)
      return std::nullopt;
    return interpret(function, arguments, maxRows);
  }

  mlir::MLIRContext context;
  std::map<std::string, Tensor> operands;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// Aliases for the next calls, beside those of their operands.
  std::string preamble;
  std::string errors;
  mlir::Type bf16 = mlir::BFloat16Type::get(&context);
  mlir::Type i8 = mlir::IntegerType::get(&context, 8);
  mlir::Type f32 = mlir::Float32Type::get(&context);
  mlir::Type i32 = mlir::IntegerType::get(&context, 32);
};

} // namespace mlac::reference

#endif // MLAC_TEST_UNIT_REFERENCE_FIXTURE_H
