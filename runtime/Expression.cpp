#include "runtime/Expression.h"

#include "runtime/Error.h"

#include <algorithm>

using namespace mlac::runtime;
using Kind = Expression::Kind;

static int64_t narrow(__int128 value) {
  if (value < INT64_MIN || value > INT64_MAX)
    fail(MLAC_ERROR_ARGUMENT,
         "these operands make the launch plan overflow 64 bits");
  return static_cast<int64_t>(value);
}

static int64_t divide(Kind kind, int64_t a, int64_t b) {
  if (b == 0)
    fail(MLAC_ERROR_ARGUMENT,
         "these operands make the launch plan divide by zero");
  // The processor traps on INT64_MIN / -1.
  if (b == -1)
    return kind == Kind::Rem ? 0 : narrow(-__int128{a});
  if (kind == Kind::Rem)
    return a % b;
  bool roundsUp = kind == Kind::CeilDiv && a % b != 0 && (a < 0) == (b < 0);
  return (a / b) + (roundsUp ? 1 : 0);
}

static int64_t apply(Kind kind, int64_t a, int64_t b) {
  switch (kind) {
  case Kind::Add:
    return narrow(__int128{a} + b);
  case Kind::Sub:
    return narrow(__int128{a} - b);
  case Kind::Mul:
    return narrow(__int128{a} * b);
  case Kind::Min:
    return std::min(a, b);
  case Kind::Max:
    return std::max(a, b);
  case Kind::Eq:
    return a == b;
  case Kind::Ne:
    return a != b;
  case Kind::Lt:
    return a < b;
  case Kind::Le:
    return a <= b;
  case Kind::And:
    return a != 0 && b != 0;
  case Kind::Or:
    return a != 0 || b != 0;
  default:
    return divide(kind, a, b);
  }
}

/// Most operands are leaves, and calls for them would be most of a launch's
/// cost.
[[gnu::always_inline]] static inline int64_t read(const Expression &operand,
                                                  const Call &call) {
  if (operand.kind == Kind::Constant)
    return operand.constant;
  if (operand.kind == Kind::Value)
    return call.getValue(operand.index);
  if (operand.kind == Kind::Dim)
    return call.getOperand(operand.index).shape[operand.axis];
  return operand.evaluate(call);
}

int64_t Expression::evaluate(const Call &call) const {
  switch (kind) {
  case Kind::Constant:
    return constant;
  case Kind::Dim:
    return call.getOperand(index).shape[axis];
  case Kind::Stride:
    return call.getOperand(index).strides[axis];
  case Kind::Scalar: {
    const mlac_value &scalar = call.getOperand(index);
    return scalar.type == MLAC_I32 ? scalar.i32 : scalar.i64;
  }
  case Kind::Processors:
    return call.processors;
  case Kind::Value:
    return call.getValue(index);
  case Kind::Select:
    return read(children[read(children[0], call) != 0 ? 1 : 2], call);
  default:
    return apply(kind, read(children[0], call), read(children[1], call));
  }
}
