#include "runtime/Expression.h"

#include "runtime/Error.h"

#include <algorithm>

using namespace mlac::runtime;
using Kind = Expression::Kind;

/// Wide enough for any operation on two 64-bit values.
using Wide = __int128;

static Wide divide(Kind kind, Wide a, Wide b) {
  if (b == 0)
    fail(MLAC_ERROR_ARGUMENT,
         "these operands make the launch plan divide by zero");
  if (kind == Kind::Rem)
    return a % b;
  bool roundsUp = kind == Kind::CeilDiv && a % b != 0 && (a < 0) == (b < 0);
  return (a / b) + (roundsUp ? 1 : 0);
}

static Wide apply(Kind kind, Wide a, Wide b) {
  switch (kind) {
  case Kind::Add:
    return a + b;
  case Kind::Sub:
    return a - b;
  case Kind::Mul:
    return a * b;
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

int64_t Expression::evaluate(const Call &call) const {
  switch (kind) {
  case Kind::Constant:
    return constant;
  case Kind::Dim:
    return call.getOperand(operand).shape[axis];
  case Kind::Stride:
    return call.getOperand(operand).strides[axis];
  case Kind::Scalar: {
    const mlac_value &scalar = call.getOperand(operand);
    return scalar.type == MLAC_I32 ? scalar.i32 : scalar.i64;
  }
  case Kind::Processors:
    return call.processors;
  case Kind::Select:
    return children[children[0].evaluate(call) != 0 ? 1 : 2].evaluate(call);
  default:
    break;
  }
  Wide result =
      apply(kind, children[0].evaluate(call), children[1].evaluate(call));
  if (result < INT64_MIN || result > INT64_MAX)
    fail(MLAC_ERROR_ARGUMENT,
         "these operands make the launch plan overflow 64 bits");
  return static_cast<int64_t>(result);
}

bool Expression::readsOperandsFrom(size_t first) const {
  if (kind == Kind::Dim || kind == Kind::Stride || kind == Kind::Scalar)
    return operand >= first;
  return std::ranges::any_of(children, [&](const Expression &child) {
    return child.readsOperandsFrom(first);
  });
}
