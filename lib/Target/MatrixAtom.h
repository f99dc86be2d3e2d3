// An *atom* is a family of MMA instructions, each of which computes
//
//   D[m, n] = C[m, n] + A[m, k] * B[n, k]

#ifndef MLAC_LIB_TARGET_MATRIXATOM_H
#define MLAC_LIB_TARGET_MATRIXATOM_H

#include "lib/Layout/Layout.h"
#include "lib/Support/Emitter.h"

#include <variant>

namespace mlac {

/// An instruction's A or B, in a tile that it reads from shared memory.
struct SharedFragment {
  /// The tile's address, plus the offset of this warp's rows or columns.
  mlir::Value address;
  SharedLayout layout;
  /// The fragment's first element.
  Coord origin;
  /// The tile's axis that k runs along.
  int reductionAxis;
  /// If it has scales, the first one's place in tensor memory.
  int64_t scaleColumn = 0, scaleByte = 0;
};

/// An instruction's A or B: a thread's words, the last of them its scale if it
/// has one; or a place in shared memory.
using Fragment = std::variant<llvm::SmallVector<mlir::Value>, SharedFragment>;

class MatrixAtom {
public:
  /// Which lanes hold an instruction's A or B in registers, as (m or n, k).
  /// Here and below, a byte of FP4 counts as two.
  struct Operand {
    llvm::SmallVector<Coord, 6> lanes;
    /// Lane 0's elements, in the order of the instruction's registers.
    llvm::SmallVector<Coord, 8> elements;

    /// The layout of a whole operand tile, whose m or n becomes `resultAxis` of
    /// `result`.
    ThreadLayout getOperandLayout(const ThreadLayout &result, int resultAxis,
                                  int reductionAxis) const {
      ThreadLayout layout(lanes, result.project(resultAxis).getWarps());
      return reductionAxis == 1 ? layout : layout.transpose();
    }
  };

  static bool isHalf(mlir::Type element) {
    return element.isBF16() || element.isF16();
  }

  static bool isE4m3(mlir::Type element) {
    return llvm::isa<mlir::Float8E4M3FNType>(element);
  }
  static bool isE8m0(mlir::Type element) {
    return llvm::isa<mlir::Float8E8M0FNUType>(element);
  }
  /// Two `f4E2M1FN`.
  static bool isPair(mlir::Type element) { return element.isInteger(8); }

  using TypeTest = bool (*)(mlir::Type);

  /// The scales that an instruction can apply to each `group` of k.
  struct Scaling {
    TypeTest takes;
    int64_t group;
    /// Who holds them, if that is in registers.
    Operand operand;
  };

  struct Shape {
    /// Whether A can have elements of a type. B has the same, unless it has a
    /// test of its own.
    TypeTest takes = isHalf, takesB = nullptr;
    int64_t m, k;
    /// n is a multiple of `nStep`, up to `maxN`.
    int64_t nStep, maxN;
    /// Warps may divide n among them in multiples of this.
    int64_t nShare;
    /// The layout of C and D, over the warps that execute one instruction.
    ThreadLayout accumulator;
    Operand a, b;
    /// If so, instructions run asynchronously and read B, and A if it is there,
    /// from shared memory. Otherwise all their operands are registers.
    bool readsShared = false;
    /// Whether a result in registers can be the next MMA's operand, with no
    /// change of layout.
    bool takesResults = true;
    /// Whether k may run across the rows of an operand in shared memory, that
    /// is, whether the instruction can transpose it.
    bool readsAcrossRows = true;
    /// Whether A passes through registers even if it `readsShared`, where it is
    /// widened if B's type is wider; and whether that load can transpose it.
    bool loadsA = false, transposesA = false;
    /// Whether it accumulates in fewer bits than f32, as Hopper's FP8 MMA does,
    /// so that small terms are lost beside a large C.
    bool hasNarrowAccumulator = false;
    /// Whether it stands in for an atom that `hasNarrowAccumulator`, in the
    /// same layouts, by widening the operands to f16. That is slow, and takes
    /// registers.
    bool widens = false;
    /// If so, D is in tensor memory, one thread issues the instruction, and
    /// `accumulator` is the layout in which D is loaded.
    bool isIssued = false;
    std::optional<Scaling> scaling;

    bool takesOperands(mlir::Type ofA, mlir::Type ofB) const {
      return takes(ofA) && (takesB ? takesB(ofB) : ofA == ofB);
    }
  };

  /// The A and B of each of a chain of instructions.
  using Steps = llvm::ArrayRef<std::pair<Fragment, Fragment>>;

  MatrixAtom(llvm::StringRef name, Shape shape)
      : name(name), shape(std::move(shape)) {}
  virtual ~MatrixAtom() = default;

  llvm::StringRef getName() const { return name; }
  const Shape &getShape() const { return shape; }
  int64_t getWarps() const {
    return int64_t(1) << shape.accumulator.getWarps().size();
  }

  /// Thread 0's elements, in the order of the instruction's registers.
  virtual llvm::SmallVector<Coord> getAccumulatorElements(int64_t n) const = 0;

  /// Emits the instructions, accumulating onto `acc`, or onto zero if that is
  /// empty. `element` is A's.
  virtual llvm::SmallVector<mlir::Value> multiply(Emitter &b,
                                                  mlir::Type element, int64_t n,
                                                  Steps steps,
                                                  mlir::ValueRange acc) const {
    llvm_unreachable("this atom is issued");
  }

  /// The same for the D at `column` of tensor memory, from one thread.
  virtual void issue(Emitter &b, mlir::Type element, int64_t n, Steps steps,
                     mlir::Value column, mlir::Value accumulates) const {
    llvm_unreachable("this atom is not issued");
  }

  // The rest matter only to asynchronous instructions.

  /// Opens a group of instructions (`wgmma.fence`). `registers` are those that
  /// were last written by ordinary instructions; they are updated to stand for
  /// the values from here on.
  virtual void begin(Emitter &b,
                     llvm::ArrayRef<mlir::Value *> registers) const {}

  /// Closes the group (`wgmma.commit_group`).
  virtual void end(Emitter &b) const {}

  /// Waits until at most `pending` groups are unfinished, and returns `results`
  /// as values that are safe to use.
  virtual llvm::SmallVector<mlir::Value> await(Emitter &b, int64_t pending,
                                               mlir::ValueRange results) const {
    return results;
  }

private:
  std::string name;
  Shape shape;
};

} // namespace mlac

#endif // MLAC_LIB_TARGET_MATRIXATOM_H
