// The threads of a block, in a kernel that is written for them and not in
// tiles.

#ifndef MLAC_PASSES_TILING_THREADS_H
#define MLAC_PASSES_TILING_THREADS_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/Target.h"
#include "passes/Support/Lanes.h"

namespace mlac {

/// An array of i32 in shared memory.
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
  /// Adds 1, atomically.
  void tally(mlir::Value index) const {
    tile::TallyOp::create(b, table, index);
  }
  /// An atomic OR. Returns the entry as it was.
  mlir::Value setBits(mlir::Value index, mlir::Value bits) const {
    return tile::SetBitsOp::create(b, table, index, bits);
  }

private:
  Emitter &b;
  mlir::Value table;
};

/// The indices of row `number` of `tensor`, whose last axis has the columns.
llvm::SmallVector<mlir::Value> locateRow(Emitter &b, mlir::Value tensor,
                                         mlir::Value number);

/// The entries that a block's tables may have in all, if `resident` blocks are
/// to share a processor.
int64_t countTableEntries(const Target &target, int64_t resident);

/// Groups of lanes, with no more groups than a group has lanes, so that two
/// scans of lanes cover the block. All numbers are i32.
class Threads {
public:
  /// A lane for each bit of a word, which a warp of any GPU has.
  static constexpr int64_t kWordLanes = 32;

  /// Leaves `b` where the threads' code goes. The CPU has one thread, whatever
  /// is asked for.
  Threads(Emitter &b, const Target &target, int64_t groups = kWordLanes,
          int64_t lanes = kWordLanes);

  int64_t getCount() const { return groups * lanes.count; }
  void sync() const { tile::SyncOp::create(b); }
  /// Also orders their accesses to tensors.
  void syncGlobal() const { tile::SyncOp::create(b, /*global=*/true); }
  /// In the order of the threads, which must all take part.
  Sums scan(mlir::Value value) const { return scanAll(value).front(); }
  llvm::SmallVector<Sums> scanAll(mlir::ValueRange values) const;
  /// Replaces each of `values` by its reduction over all threads. `combine` is
  /// told which of them it is working on.
  void reduce(Emitter::State values,
              llvm::function_ref<mlir::Value(size_t, mlir::Value, mlir::Value)>
                  combine) const;
  mlir::Value findMax(mlir::Value value) const;
  /// Divides the indices below `end` among the threads.
  void forEach(Emitter::Operand end,
               llvm::function_ref<void(mlir::Value)> body) const;
  /// The same, but `get`s the values of several indices before it `put`s any.
  /// `put` may change `state`, whose last values are returned.
  mlir::ValueRange
  load(mlir::Value end, llvm::function_ref<mlir::Value(mlir::Value)> get,
       mlir::ValueRange state,
       llvm::function_ref<void(mlir::Value index, mlir::Value, Emitter::State)>
           put) const;
  void load(mlir::Value end, llvm::function_ref<mlir::Value(mlir::Value)> get,
            llvm::function_ref<void(mlir::Value index, mlir::Value)> put) const;
  /// This thread's own consecutive indices below `end`: the first, and the end.
  std::pair<mlir::Value, mlir::Value> getRange(mlir::Value end) const;

  Emitter &b;
  int64_t groups;
  mlir::Value id;
  Lanes lanes;
  mlir::Value group;

private:
  static constexpr int64_t kMaxReduced = 4;
  Table totals;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_THREADS_H
