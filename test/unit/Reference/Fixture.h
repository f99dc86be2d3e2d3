#ifndef MLAC_TEST_UNIT_REFERENCE_FIXTURE_H
#define MLAC_TEST_UNIT_REFERENCE_FIXTURE_H

#include "dialect/MLA/MLA.h"
#include "lib/Reference/Interpreter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Parser/Parser.h"
#include "gmock/gmock.h"

namespace mlac::reference {

/// Parses programs and collects their diagnostics.
class Fixture : public testing::Test {
protected:
  Fixture() {
    context.loadDialect<mla::MLADialect, mlir::arith::ArithDialect,
                        mlir::func::FuncDialect, mlir::math::MathDialect,
                        mlir::tensor::TensorDialect>();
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

  mlir::MLIRContext context;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::string errors;
  mlir::Type bf16 = mlir::BFloat16Type::get(&context);
  mlir::Type f32 = mlir::Float32Type::get(&context);
  mlir::Type i32 = mlir::IntegerType::get(&context, 32);
};

} // namespace mlac::reference

#endif // MLAC_TEST_UNIT_REFERENCE_FIXTURE_H
