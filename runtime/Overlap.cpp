#include "runtime/Overlap.h"

#include "runtime/Error.h"
#include "runtime/LinearEquation.h"
#include "runtime/Operands.h"

using namespace mlac::runtime;

namespace {

/// The bytes of a tensor, or of the workspace.
struct Footprint {
  Footprint(const Operand &operand, const mlac_value &tensor)
      : operand(&operand), tensor(&tensor), elementSize(operand.elementSize) {
    Extent extent = getExtent(operand, tensor);
    Wide address = reinterpret_cast<uintptr_t>(tensor.data);
    begin = address + extent.begin;
    end = address + extent.end;
  }
  explicit Footprint(std::span<std::byte> workspace)
      : elementSize(workspace.size()),
        begin(reinterpret_cast<uintptr_t>(workspace.data())),
        end(begin + elementSize) {}

  int getRank() const { return tensor ? tensor->rank : 0; }
  Wide getLastIndex(int axis) const { return tensor->shape[axis] - 1; }
  /// In bytes. A reversed axis covers the same bytes, from `begin`.
  Wide getStride(int axis) const {
    Wide stride = tensor->strides[axis] * elementSize;
    return stride < 0 ? -stride : stride;
  }
  std::string getName() const {
    return operand ? concat("'", operand->name, "'") : "the workspace";
  }

  /// Null for the workspace, which is one element.
  const Operand *operand = nullptr;
  const mlac_value *tensor = nullptr;
  Wide elementSize, begin, end;
};

} // namespace

static constexpr const char *kTooHard =
    "the strides are too irregular to rule that out";

/// Two indices that reach one element first differ on some `axis`, by 1 or
/// more. On each later axis they differ by -last to last.
static void checkDistinct(const Footprint &written) {
  for (int axis = 0; axis < written.getRank(); ++axis) {
    if (written.getLastIndex(axis) == 0)
      continue;
    Wide sum = -written.getStride(axis);
    for (int later = axis + 1; later < written.getRank(); ++later)
      sum += written.getStride(later) * written.getLastIndex(later);
    // As in any row-major tensor, one step clears all later axes.
    if (sum < 0)
      continue;
    LinearEquation equation;
    equation.addTerm(written.getStride(axis), written.getLastIndex(axis) - 1);
    for (int later = axis + 1; later < written.getRank(); ++later)
      equation.addTerm(written.getStride(later),
                       2 * written.getLastIndex(later));
    if (Answer answer = equation.hasSolution(sum); answer != Answer::No)
      fail(MLAC_ERROR_ARGUMENT, written.getName(),
           " is written, so must not repeat elements; ",
           answer == Answer::TooHard
               ? kTooHard
               : concat("found stride ", written.tensor->strides[axis],
                        " on axis ", axis, ", with which it overlaps itself"));
  }
}

/// A shared byte lies some offset above the first byte of one, and some offset
/// below the last byte of the other. The two offsets add up to that distance.
static Answer shareByte(const Footprint &a, const Footprint &b) {
  LinearEquation equation;
  for (const Footprint *side : {&a, &b}) {
    equation.addTerm(1, side->elementSize - 1);
    for (int axis = 0; axis < side->getRank(); ++axis)
      equation.addTerm(side->getStride(axis), side->getLastIndex(axis));
  }
  return equation.hasSolution(b.end - 1 - a.begin);
}

static void checkDisjoint(const Footprint &written, const Footprint &other) {
  if (std::max(written.begin, other.begin) >= std::min(written.end, other.end))
    return;
  if (Answer answer = shareByte(written, other); answer != Answer::No)
    fail(MLAC_ERROR_ARGUMENT, written.getName(),
         " is written, so must not overlap ", other.getName(), "; ",
         answer == Answer::TooHard ? kTooHard : "they share memory");
}

void mlac::runtime::checkOverlap(const Function &function, const Call &call,
                                 std::span<std::byte> workspace) {
  std::span<const Operand> operands = function.operands;
  auto checkAgainstOperands = [&](const Footprint &written) {
    if (written.begin == written.end)
      return;
    checkDistinct(written);
    for (size_t i = 0; i < operands.size(); ++i) {
      // Two written operands meet once, when the later one has its turn.
      bool hasLaterTurn = written.operand && operands[i].info.written &&
                          &operands[i] >= written.operand;
      if (!operands[i].isScalar() && !hasLaterTurn)
        checkDisjoint(written, {operands[i], call.getOperand(i)});
    }
  };
  for (size_t i = 0; i < operands.size(); ++i)
    if (operands[i].info.written && !operands[i].isScalar())
      checkAgainstOperands({operands[i], call.getOperand(i)});
  checkAgainstOperands(Footprint(workspace));
}
