// Reading a cache's bytes where its format puts them.

#ifndef MLAC_PASSES_SUPPORT_STOREDROWS_H
#define MLAC_PASSES_SUPPORT_STOREDROWS_H

#include "passes/Support/Tiles.h"

namespace mlac {

/// Whether a cache's rows are elements of `type`, with no scale.
bool isStoredAs(mla::FormatAttr format, mlir::Type type);

/// The paged `tensor`, with the rows of a page `stride` apart.
mlir::Value withRowStride(Emitter &b, mlir::Value tensor, int64_t stride);

/// A tensor with a cache's leading axes, and a column of it.
struct Place {
  /// The place of byte `offset` of each row of `cache`, which holds bytes
  /// unless that is 0.
  static Place find(Emitter &b, mlir::Value cache, mla::FormatAttr format,
                    int64_t offset);

  mlir::Value tensor, column;
};

/// The rows of a cache, in a kernel.
class StoredRows {
public:
  /// `bytes` and `scales` are the kernel's copies of the cache's buffers.
  StoredRows(Emitter &b, mla::FormatAttr format, mlir::Value bytes,
             mlir::Value scales)
      : b(b), format(format), bytes(bytes), scales(scales) {}
  StoredRows(Emitter &b, const mla::Cache &cache, mlir::Value bytes,
             mlir::Value scales)
      : StoredRows(b, cache.getFormat(), bytes, scales) {}

  /// Decodes them only if they are not stored as `element`. `appliesRowScale`
  /// is for an f32 scale of a whole row, and `factor` is the whole tensor's
  /// scale, or null.
  mlir::Value gather(const Rows &rows, mlir::Type element, bool appliesRowScale,
                     mlir::Value factor = nullptr) const;

  /// The codes of a format of one segment, with FP4 in pairs, and for that its
  /// scales.
  mlir::Value gatherCodes(const Rows &rows) const;
  mlir::Value gatherGroupScales(const Rows &rows) const;

  /// The f32 scales of whole rows.
  mlir::Value gatherScales(const Rows &rows) const;
  /// The scale of the row at `indices`.
  mlir::Value loadScale(mlir::ValueRange indices) const;

private:
  Place findScales() const;

  Emitter &b;
  mla::FormatAttr format;
  mlir::Value bytes, scales;
};

} // namespace mlac

#endif // MLAC_PASSES_SUPPORT_STOREDROWS_H
