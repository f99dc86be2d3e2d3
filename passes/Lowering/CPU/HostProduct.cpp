// Contractions on the host. A small block of the result stays in vector
// registers for the whole sum, and vectors run along `rhs`'s rows in memory.

#include "passes/Lowering/CPU/HostProduct.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace mlir;

namespace mlac {

void emitLoops(Emitter &b, ArrayRef<int64_t> sizes, ArrayRef<int64_t> steps,
               function_ref<void(ValueRange)> body) {
  OpBuilder::InsertionGuard guard(b);
  SmallVector<Value> indices;
  for (auto [size, step] : llvm::zip(sizes, steps)) {
    Value start = b.index(0), end = b.index(size), stride = b.index(step);
    auto loop = scf::ForOp::create(b, start, end, stride);
    indices.push_back(loop.getInductionVar());
    b.setInsertionPointToStart(loop.getBody());
  }
  body(indices);
}

namespace {

class HostProduct {
public:
  HostProduct(Emitter &b, tile::ContractOp op, Value lhs, Value rhs)
      : b(b), op(op), lhs(lhs), rhs(rhs), transposed(op.getTransposed()) {
    // Eight accumulators and their inputs fill sixteen 256-bit registers.
    constexpr int64_t kLanes = 8, kRows = 4, kVectors = 2;
    Coord size = tile::getShape(op);
    int64_t lanes =
        std::gcd(kLanes, transposed ? op.getReductionSize() : size.column());
    type = VectorType::get(lanes, b.getF32Type());
    rows = std::gcd(kRows, size.row());
    columnStep = transposed ? 1 : lanes;
    vectors = std::gcd(kVectors, size.column() / columnStep);
  }

  void emit(Value acc, Value result) {
    emitLoops(b, op.getType().getShape(), {rows, vectors * columnStep},
              [&](ValueRange origin) {
                ValueRange sums = emitSums(origin[0], origin[1]);
                for (auto [index, sum] : llvm::enumerate(sums))
                  store(sum, acc, result, b.add(origin[0], index / vectors),
                        b.add(origin[1], index % vectors * columnStep));
              });
  }

private:
  Value loadVector(Value tile, Value row, Value column) {
    auto stored = type.clone(getElementTypeOrSelf(tile));
    return b.convert(
        vector::LoadOp::create(b, stored, tile, ValueRange{row, column}), type);
  }

  Value loadLhs(Value row, Value k) {
    if (transposed)
      return loadVector(lhs, row, k);
    Value element = memref::LoadOp::create(b, lhs, ValueRange{row, k});
    return vector::BroadcastOp::create(b, type,
                                       b.convert(element, b.getF32Type()));
  }

  ValueRange emitSums(Value row, Value column) {
    SmallVector<Value> zeros(rows * vectors,
                             arith::ConstantOp::create(b, b.getZeroAttr(type)));
    Value start = b.index(0), end = b.index(op.getReductionSize());
    Value step = b.index(transposed ? type.getNumElements() : 1);
    auto emitStep = [&](OpBuilder &, Location, Value k, ValueRange sums) {
      SmallVector<Value> factors, next;
      for (int64_t index : llvm::seq(vectors)) {
        Value own = b.add(column, index * columnStep);
        factors.push_back(transposed ? loadVector(rhs, own, k)
                                     : loadVector(rhs, k, own));
      }
      for (int64_t index : llvm::seq(rows)) {
        Value left = loadLhs(b.add(row, index), k);
        for (Value right : factors)
          next.push_back(
              vector::FMAOp::create(b, left, right, sums[next.size()]));
      }
      scf::YieldOp::create(b, next);
    };
    return scf::ForOp::create(b, start, end, step, zeros, emitStep)
        .getResults();
  }

  void store(Value sum, Value acc, Value result, Value row, Value column) {
    SmallVector<Value> at{row, column};
    if (!transposed) {
      if (acc)
        sum = b.add(sum, loadVector(acc, row, column));
      vector::StoreOp::create(b, sum, result, at);
      return;
    }
    sum = vector::ReductionOp::create(b, vector::CombiningKind::ADD, sum,
                                      arith::FastMathFlags::reassoc);
    if (acc)
      sum = b.add(sum, memref::LoadOp::create(b, acc, at));
    memref::StoreOp::create(b, sum, result, at);
  }

  Emitter &b;
  tile::ContractOp op;
  Value lhs, rhs;
  /// If so, a vector holds partial sums of one element; if not, adjacent
  /// elements.
  bool transposed;
  VectorType type;
  int64_t rows, vectors, columnStep;
};

} // namespace

void emitHostProduct(Emitter &b, tile::ContractOp op, Value lhs, Value rhs,
                     Value acc, Value result) {
  HostProduct(b, op, lhs, rhs).emit(acc, result);
}

} // namespace mlac
