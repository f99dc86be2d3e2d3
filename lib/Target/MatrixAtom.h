// A family of matrix instructions, D[m, n] = C[m, n] + A[m, k] * B[n, k].

#ifndef MLAC_LIB_TARGET_MATRIXATOM_H
#define MLAC_LIB_TARGET_MATRIXATOM_H

#include "lib/Layout/Layout.h"
#include "lib/Support/Emitter.h"

#include <variant>

namespace mlac {

/// An instruction's A or B, in a tile that it reads from shared memory.
struct SharedFragment {
  /// The tile's address, moved by this warp's share.
  mlir::Value address;
  SharedLayout layout;
  /// The fragment's first element.
  Coord origin;
  /// The tile's axis that k runs along.
  int reductionAxis;
};

/// An instruction's A or B: a thread's words, or a place in shared memory.
using Fragment = std::variant<llvm::SmallVector<mlir::Value>, SharedFragment>;

class MatrixAtom {
public:
  /// Who holds an instruction's A or B in registers, as (m or n, k).
  struct Operand {
    llvm::SmallVector<Coord, 6> lanes;
    /// Lane 0's elements, in the order of the instruction's registers.
    llvm::SmallVector<Coord, 8> elements;

    /// The layout of a whole factor that gives `resultAxis` of `result`.
    ThreadLayout getFactorLayout(const ThreadLayout &result, int resultAxis,
                                 int reductionAxis) const {
      ThreadLayout layout(lanes, result.project(resultAxis).getWarps());
      return reductionAxis == 1 ? layout : layout.transpose();
    }
  };

  static bool isHalf(mlir::Type element) {
    return element.isBF16() || element.isF16();
  }

  struct Shape {
    /// Whether A and B can have elements of a type.
    bool (*takes)(mlir::Type) = isHalf;
    int64_t m, k;
    /// n is a multiple of `nStep`, up to `maxN`.
    int64_t nStep, maxN;
    /// Warps may share out n in multiples of this.
    int64_t nShare;
    /// Who holds C and D, over the warps that execute one instruction.
    ThreadLayout accumulator;
    Operand a, b;
    /// If so, instructions run asynchronously and read B, and A if it is there,
    /// from shared memory. Otherwise all their operands are registers.
    bool readsShared = false;
    /// Whether a result has the layout of a factor in registers.
    bool takesResults = true;
    /// Whether k may run across the rows of a factor in shared memory.
    bool readsAcrossRows = true;
  };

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

  /// Emits an instruction for each (A, B), accumulating onto `acc`, or onto
  /// zero if that is empty.
  virtual llvm::SmallVector<mlir::Value>
  multiply(Emitter &b, mlir::Type element, int64_t n,
           llvm::ArrayRef<std::pair<Fragment, Fragment>> steps,
           mlir::ValueRange acc) const = 0;

  // The rest matter only to asynchronous instructions.

  /// Opens a product. `registers` are those that were last written by ordinary
  /// instructions; they are updated to stand for the values from here on.
  virtual void begin(Emitter &b,
                     llvm::ArrayRef<mlir::Value *> registers) const {}

  /// Closes a product.
  virtual void end(Emitter &b) const {}

  /// Waits until at most `pending` products are unfinished, and returns
  /// `results` as values that are safe to use.
  virtual llvm::SmallVector<mlir::Value> await(Emitter &b, int64_t pending,
                                               mlir::ValueRange results) const {
    return results;
  }

private:
  llvm::StringRef name;
  Shape shape;
};

} // namespace mlac

#endif // MLAC_LIB_TARGET_MATRIXATOM_H
