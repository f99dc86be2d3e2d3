// The integer expressions of a launch plan.

#ifndef MLAC_RUNTIME_EXPRESSION_H
#define MLAC_RUNTIME_EXPRESSION_H

#include "mlac/runtime.h"
#include "runtime/Limits.h"

#include <array>
#include <bitset>
#include <cstdint>
#include <span>
#include <vector>

namespace mlac::runtime {

class Call;

/// A tree whose operands and axes were validated when the bundle was read.
struct Expression {
  enum class Kind : uint8_t {
    Constant,
    Dim,
    Stride,
    Scalar,
    Processors,
    Value,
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
  /// The number of an operand, or of a value.
  size_t index = 0;
  size_t axis = 0;
  std::vector<Expression> children;

  // These two look through values.

  bool readsResults = false;
  /// How deeply evaluating it may recurse.
  int depth = 1;

  /// Allocates nothing. Fails on overflow and on division by zero.
  int64_t evaluate(const Call &call) const;
};

/// What expressions can read during one call.
class Call {
public:
  Call(std::span<const mlac_value> arguments,
       std::span<const mlac_value> results, int64_t processors,
       std::span<const Expression> values)
      : arguments(arguments), results(results), processors(processors),
        values(values) {}

  const mlac_value &getOperand(size_t index) const {
    return index < arguments.size() ? arguments[index]
                                    : results[index - arguments.size()];
  }

  /// Evaluates one of the function's values when it is first asked for.
  int64_t getValue(size_t index) const {
    if (!isKnown[index]) {
      known[index] = values[index].evaluate(*this);
      isKnown[index] = true;
    }
    return known[index];
  }

  std::span<const mlac_value> arguments;
  std::span<const mlac_value> results;
  int64_t processors;

private:
  std::span<const Expression> values;
  mutable std::bitset<kMaxValues> isKnown;
  /// Left uninitialised: clearing it would slow every call.
  mutable std::array<int64_t, kMaxValues> known;
};

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_EXPRESSION_H
