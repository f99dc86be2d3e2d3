// The threads of a block, in a kernel that is written for them and not in
// tiles.

#ifndef MLAC_PASSES_TILING_TOPK_THREADS_H
#define MLAC_PASSES_TILING_TOPK_THREADS_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/Target.h"
#include "passes/Support/Lanes.h"

namespace mlac {

/// An array of i32 in shared memory. `tally` adds 1 atomically.
class Table {
public:
  Table(Emitter &b, int64_t size)
      : b(b), table(tile::TableOp::create(b, size, /*offset=*/nullptr)) {}

  mlir::Value get(mlir::Value index) const {
    return tile::GetOp::create(b, table, index);
  }
  void set(mlir::Value index, mlir::Value value) const {
    tile::SetOp::create(b, table, index, value);
  }
  void tally(mlir::Value index) const {
    tile::TallyOp::create(b, table, index);
  }

private:
  Emitter &b;
  mlir::Value table;
};

/// As many groups as a group has lanes, so that two scans of lanes cover the
/// block. All numbers are i32.
class Threads {
public:
  /// Leaves `b` where the threads' code goes.
  Threads(Emitter &b, const Target &target);

  int64_t getCount() const { return lanes.count * lanes.count; }
  void sync() const { tile::SyncOp::create(b); }
  /// In the order of the threads, which must all take part.
  Sums scan(mlir::Value value) const;
  /// The largest of all the threads' values.
  mlir::Value findMax(mlir::Value value) const;
  /// Divides the indices below `end` among the threads.
  void forEach(Emitter::Operand end,
               llvm::function_ref<void(mlir::Value)> body) const;
  /// The same, but `get`s the values of several indices before it `put`s any.
  void load(mlir::Value end, llvm::function_ref<mlir::Value(mlir::Value)> get,
            llvm::function_ref<void(mlir::Value index, mlir::Value)> put) const;

  Emitter &b;
  mlir::Value id;
  Lanes lanes;
  mlir::Value group;

private:
  Table totals;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_TOPK_THREADS_H
