// Runs the regions of `mla.map_rows` and `mla.online_reduce`.

#ifndef MLAC_LIB_REFERENCE_ROWPROGRAM_H
#define MLAC_LIB_REFERENCE_ROWPROGRAM_H

#include "lib/Reference/Lossy.h"
#include "lib/Reference/ScalarOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlac::reference {

/// A value of a row program: a vector's elements, or a scalar as one element.
using RowValue = std::vector<Scalar>;

/// A valid and visible key, decoded.
struct DecodedKey {
  int64_t position;
  std::vector<double> row;
  /// Empty if the values are the row's first elements.
  std::vector<double> values;
  /// The format's scale for the whole row, if `row` is without it.
  double scale = 1;
};

/// One row, and what its program has computed so far.
struct Row {
  explicit Row(Shape index, int64_t request = 0, int64_t position = 0)
      : index(std::move(index)), request(request), position(position) {}

  Shape index;
  /// In an `mla.online_reduce`.
  int64_t request, position;
  llvm::DenseMap<mlir::Value, RowValue> values;
};

class RowProgram {
public:
  /// Prepares the regions of `op` to run many times and on many threads. With a
  /// `rounding`, products and weights are as `lossy` permits.
  static std::optional<RowProgram>
  create(mlir::Operation *op, const Frame &frame,
         std::optional<QueryRounding> rounding = std::nullopt);

  /// Runs `block`, whose arguments are set, on `rows` in step with each other.
  /// `mla.sum_heads` sums over those, and `keys` are a step's tile.
  mlir::LogicalResult run(mlir::Block &block, llvm::MutableArrayRef<Row> rows,
                          llvm::ArrayRef<DecodedKey> keys = {}) const;

  RowValue get(const Row &row, mlir::Value value) const;
  /// The elements of `value`, unless one is undefined.
  mlir::FailureOr<std::vector<double>> getFloats(const Row &row,
                                                 mlir::Value value) const;
  /// Sets all of `to` at once, so they may be among `from`.
  void assign(Row &row, mlir::ValueRange to, mlir::ValueRange from) const;

private:
  using Keys = llvm::ArrayRef<DecodedKey>;

  /// The region of an `mla.map`.
  struct PreparedMap {
    ScalarRegion region;
    /// The region's inputs after its arguments: the coordinates in it, and the
    /// row's scalars that it uses.
    llvm::SmallVector<mlir::Value> others;
  };

  RowProgram(const Frame &frame, std::optional<QueryRounding> rounding)
      : frame(&frame), rounding(rounding) {}

  mlir::LogicalResult prepare(mlir::Operation *op);
  mlir::LogicalResult prepareMap(mla::MapOp op);

  mlir::FailureOr<Shape> getIndices(const Row &row,
                                    mlir::ValueRange values) const;

  mlir::LogicalResult runOp(mlir::Operation *op, Row &row, Keys keys) const;
  void runScalarOp(mlir::Operation *op, Row &row) const;
  void runMap(mla::MapOp op, Row &row, Keys keys) const;
  mlir::LogicalResult runRead(mla::RowOp op, Row &row) const;
  mlir::LogicalResult runLoop(mlir::scf::ForOp op, Row &row) const;
  mlir::LogicalResult runSum(mla::SumHeadsOp op,
                             llvm::MutableArrayRef<Row> rows) const;

  const Frame *frame;
  std::optional<QueryRounding> rounding;
  llvm::DenseMap<mlir::Value, ScalarFunction> functions;
  llvm::DenseMap<mlir::Operation *, PreparedMap> maps;
  /// What each `mla.row` that decodes reads.
  llvm::DenseMap<mlir::Operation *, Storage> storages;
};

/// Of the results that hold `yielded` for each of `rows`.
llvm::SmallVector<Shape> getResultShapes(llvm::ArrayRef<int64_t> rows,
                                         mlir::ValueRange yielded);

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_ROWPROGRAM_H
