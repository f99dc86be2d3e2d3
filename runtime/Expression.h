// The integer expressions of a launch plan.

#ifndef MLAC_RUNTIME_EXPRESSION_H
#define MLAC_RUNTIME_EXPRESSION_H

#include "mlac/runtime.h"

#include <cstdint>
#include <span>
#include <vector>

namespace mlac::runtime {

/// What expressions can read during one call.
struct Call {
  std::span<const mlac_value> arguments;
  std::span<const mlac_value> results;
  int64_t processors;

  const mlac_value &getOperand(size_t index) const {
    return index < arguments.size() ? arguments[index]
                                    : results[index - arguments.size()];
  }
};

/// A tree whose operands and axes were validated when the bundle was read.
struct Expression {
  enum class Kind : uint8_t {
    Constant,
    Dim,
    Stride,
    Scalar,
    Processors,
    Select,
    Add,
    Sub,
    Mul,
    Div,
    CeilDiv,
    Rem,
    Min,
    Max,
    Eq,
    Ne,
    Lt,
    Le,
    And,
    Or,
  };

  Kind kind = Kind::Constant;
  int64_t constant = 0;
  size_t operand = 0;
  size_t axis = 0;
  std::vector<Expression> children;

  /// Allocates nothing. Fails on overflow and on division by zero.
  int64_t evaluate(const Call &call) const;

  /// Whether it reads an operand numbered `first` or higher.
  bool readsOperandsFrom(size_t first) const;
};

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_EXPRESSION_H
