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

inline llvm::APInt makeIndex(int64_t value) {
  return {64, static_cast<uint64_t>(value)};
}

inline llvm::APInt makeBool(bool value) { return {1, value}; }

mlir::LogicalResult evaluateScalar(mlir::Operation *op, Frame &frame);

/// A block of scalar ops, prepared to run many times and on many threads.
class ScalarRegion {
public:
  /// `frame` holds the values from outside the block.
  static std::optional<ScalarRegion> create(mlir::Block &block,
                                            const Frame &frame);

  /// What the block yields.
  Scalar operator()(llvm::ArrayRef<Scalar> arguments) const;

private:
  struct Step {
    ScalarFunction function;
    /// Places in the list of the block's arguments and the steps' results.
    llvm::SmallVector<size_t> operands;
  };

  std::vector<Step> steps;
  size_t yielded = 0;
};

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_SCALAROPS_H
