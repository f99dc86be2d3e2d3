// Scalar ops, in a function's body and in the regions of `mla` ops.

#ifndef MLAC_LIB_REFERENCE_SCALAROPS_H
#define MLAC_LIB_REFERENCE_SCALAROPS_H

#include "lib/Reference/Frame.h"

#include <functional>

namespace mlac::reference {

/// Gives one result of an op from the op's scalar operands.
using ScalarFunction = std::function<Scalar(llvm::ArrayRef<Scalar>)>;

/// A ScalarFunction of `body`, whose parameters are doubles and APInts.
template <typename Body>
ScalarFunction wrap(Body body) {
  using Traits = llvm::function_traits<Body>;
  return [body](llvm::ArrayRef<Scalar> operands) -> Scalar {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return body(std::get<std::decay_t<typename Traits::template arg_t<I>>>(
          operands[I])...);
    }(std::make_index_sequence<Traits::num_args>());
  };
}

/// The name of `result`'s op, without the dialect.
inline llvm::StringRef getMnemonic(mlir::OpResult result) {
  return result.getOwner()->getName().stripDialect();
}

// Each is null for an op that it does not know.
ScalarFunction getArithFunction(mlir::OpResult result);
ScalarFunction getMathFunction(mlir::OpResult result);

/// For an op that `mla::isScalarOp`. `frame` holds any tensor that it reads.
mlir::FailureOr<ScalarFunction> getScalarFunction(mlir::OpResult result,
                                                  const Frame &frame);

/// For an `arith` or `math` op, on scalars or on tensors.
///
/// f32 is computed in f64, and a narrower result is rounded if it `isRounded`.
/// But FP8 is rounded where it is read, so that whoever stores it can still see
/// how near a tie it was.
mlir::FailureOr<ScalarFunction> getElementFunction(mlir::OpResult result,
                                                   bool isRounded = true);

Scalar getConstant(mlir::TypedAttr value);

inline llvm::APInt makeIndex(int64_t value) {
  return {64, static_cast<uint64_t>(value)};
}

inline llvm::APInt makeBool(bool value) { return {1, value}; }

mlir::LogicalResult evaluateScalar(mlir::Operation *op, Frame &frame);

/// A block of scalar ops, prepared to run many times and on many threads.
class ScalarRegion {
public:
  /// Each run is given `inputs`: the block's arguments, and any other values
  /// that the caller knows best. `frame` holds the rest from outside the block.
  /// The ops that are `unrounded` keep their results in f64.
  static std::optional<ScalarRegion>
  create(mlir::Block &block, const Frame &frame, mlir::ValueRange inputs,
         llvm::ArrayRef<mlir::Operation *> unrounded = {});
  static std::optional<ScalarRegion> create(mlir::Block &block,
                                            const Frame &frame) {
    return create(block, frame, block.getArguments());
  }

  /// What the block yields.
  llvm::SmallVector<Scalar, 2> run(llvm::ArrayRef<Scalar> inputs) const;
  /// For a block that yields one value.
  Scalar operator()(llvm::ArrayRef<Scalar> inputs) const {
    return run(inputs).front();
  }

private:
  struct Step {
    ScalarFunction function;
    /// Places in the list of the inputs and the steps' results.
    llvm::SmallVector<size_t> operands;
  };

  std::vector<Step> steps;
  llvm::SmallVector<size_t, 2> yielded;
};

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_SCALAROPS_H
