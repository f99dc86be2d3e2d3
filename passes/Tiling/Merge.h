// An online softmax over parts instead of keys. A block merges one small tile,
// and loads several parts of it at once.

#ifndef MLAC_PASSES_TILING_MERGE_H
#define MLAC_PASSES_TILING_MERGE_H

#include "passes/Tiling/Results.h"

namespace mlac {

struct MergeShape {
  int64_t rows, columns, partsAtOnce;

  /// Whole rows, for a few parts of each of many rows. Only a GPU needs to be
  /// told to overlap loads.
  static MergeShape getWide(int64_t width, const Target &target) {
    return {4, width, target.asGpu() ? 4 : 1};
  }
  /// For many parts of a few rows, which must spread over the whole chip.
  static MergeShape getDeep() { return {8, mla::kWidthGranule, 16}; }
  /// For parts with scales, of which a tile can have one to a row. Each costs a
  /// register, so fewer blocks fit a processor, and they must be larger.
  static MergeShape getScaled(bool isDeep) {
    return {isDeep ? 16 : 32, mla::kWidthGranule, isDeep ? 16 : 4};
  }
};

/// Some keys' softmax, as vectors, and their weighted sum of values, as a tile.
struct Part {
  mlir::Value max, sum, values;
  /// If not null, their largest score.
  mlir::Value peak;
  /// If not null, what each row of `values` has yet to be multiplied by.
  mlir::Value scales = nullptr;
};

/// Merges `count` parts. `load` gives part `number`, or an empty one if that is
/// past them.
Part emitMerge(Emitter &b, MergeShape shape, mlir::Value count, bool hasPeak,
               llvm::function_ref<Part(mlir::Value number)> load);

/// Normalises the values of `merged`, and writes them from `column` on.
void writeOut(Emitter &b, const Scope &scope, const Results &results,
              const Part &merged, mlir::Value sinks, Results::RowsFn getRows,
              mlir::Value column);

} // namespace mlac

#endif // MLAC_PASSES_TILING_MERGE_H
