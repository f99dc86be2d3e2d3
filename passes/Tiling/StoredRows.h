// Reading a cache's bytes where its format puts them.

#ifndef MLAC_PASSES_TILING_STOREDROWS_H
#define MLAC_PASSES_TILING_STOREDROWS_H

#include "passes/Tiling/Scope.h"
#include "passes/Tiling/Tiles.h"

namespace mlac {

/// Whether a cache's rows are elements of `type`, but for a scale of the row.
bool isStoredAs(mla::FormatAttr format, mlir::Type type);

/// The paged `tensor`, with the rows of a page `stride` apart.
mlir::Value withRowStride(Emitter &b, mlir::Value tensor, int64_t stride);

/// A tensor with a cache's leading axes, and a column of it.
struct Place {
  /// Of byte `offset` of each row of `cache`, which holds bytes unless that is
  /// 0.
  static Place find(Emitter &b, mlir::Value cache, mla::FormatAttr format,
                    int64_t offset);

  mlir::Value tensor, column;
};

/// The rows of a cache, in a kernel, apart from any f32 scale of a whole row.
class StoredRows {
public:
  StoredRows(Emitter &b, const Scope &scope, const mla::Cache &cache)
      : b(b), format(cache.getFormat()), bytes(scope[cache.rows]),
        scales(scope[cache.scales]) {}

  /// Decodes them only if they are not stored as `element`.
  mlir::Value gather(const Rows &rows, mlir::Type element) const;

  /// The codes of a format of one segment, with FP4 in pairs, and for that its
  /// scales.
  mlir::Value gatherCodes(const Rows &rows) const;
  mlir::Value gatherGroupScales(const Rows &rows) const;

  bool haveScales() const { return format.getRowScale() != nullptr; }
  mlir::Value gatherScales(const Rows &rows) const;
  /// Of the row at `indices`.
  mlir::Value loadScale(mlir::ValueRange indices) const;

private:
  Place findScales() const;

  Emitter &b;
  mla::FormatAttr format;
  mlir::Value bytes, scales;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_STOREDROWS_H
