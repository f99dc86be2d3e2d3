// A cache as an op names it: its buffers, and how rows are stored in them.

#ifndef MLAC_DIALECT_MLA_CACHE_H
#define MLAC_DIALECT_MLA_CACHE_H

#include "dialect/MLA/Shapes.h"

namespace mlac::mla {

class FormatAttr;

/// Rows that move whole start at multiples of this many bytes.
inline constexpr int64_t kRowAlignment = 16;

/// Bytes `start` to `start + bytes` of each row. In a page of P rows, those of
/// row t are at `P * start + t * bytes`.
struct Plane {
  int64_t start, bytes;
};

/// Whether a segment can hold elements of `type`.
bool isStoredType(mlir::Type type);

struct Cache {
  /// `[requests?, keys, kv_heads, row]`, or `[pages, page_size, kv_heads, row]`
  /// if `paged`.
  mlir::Value rows;
  /// The format's second buffer, if any, with the same leading axes.
  mlir::Value scales;
  /// Null if the type of `rows` says all.
  mlir::Attribute format;
  bool paged;

  mlir::ShapedType getType() const {
    return llvm::cast<mlir::ShapedType>(rows.getType());
  }
  /// `format`, or the one that the type implies.
  FormatAttr getFormat() const;
  bool isPerRequest() const { return !paged && getType().getRank() == 4; }

  /// The pages, or the requests.
  Axis getOuterAxis() const { return {rows, "cache", 0}; }
  /// The keys, or the rows of a page.
  Axis getRowAxis() const { return Axis::fromEnd(rows, "cache", 3); }
  Axis getKVHeadAxis() const { return Axis::fromEnd(rows, "cache", 2); }
  llvm::SmallVector<AxisMatch> getAxisMatches() const;

  /// Checks all but the axes that must match, for rows of `width` elements.
  mlir::LogicalResult verify(mlir::Operation *op, int64_t width) const;
};

} // namespace mlac::mla

#endif // MLAC_DIALECT_MLA_CACHE_H
