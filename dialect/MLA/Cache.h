// A cache as an op names it: its buffers, and how rows are stored in them.

#ifndef MLAC_DIALECT_MLA_CACHE_H
#define MLAC_DIALECT_MLA_CACHE_H

#include "dialect/MLA/Shapes.h"

namespace mlac::mla {

class FormatAttr;
class KVType;

/// Rows that move whole start at multiples of this many bytes.
inline constexpr int64_t kRowAlignment = 16;

/// Bytes `start` to `start + bytes` of each row. In a page of P rows, those of
/// row t are at `P * start + t * bytes`.
struct Plane {
  int64_t start, bytes;
};

/// Interleaved scales: the rows of a page, and how many scales of a row lie
/// side by side.
inline constexpr int64_t kInterleavedRows = 128, kInterleavedRun = 4;

/// A shuffled segment: the rows that take turns, and the bytes of a turn.
inline constexpr int64_t kShuffledRows = 16, kShuffledRun = 16;

/// The bytes of a page of interleaved scales, with `scales` to a row.
inline int64_t getInterleavedBytes(int64_t scales) {
  return kInterleavedRows * llvm::alignTo(scales, kInterleavedRun);
}

struct Cache {
  /// `[requests?, keys, kv_heads, row]`, or `[pages, page_size, kv_heads, row]`
  /// if `paged`.
  mlir::Value rows;
  /// The format's second buffer, if any, with the same leading axes.
  mlir::Value scales;
  /// Null if the type of `rows` says all.
  mlir::Attribute format;
  bool paged;
  /// What the op calls the two buffers.
  llvm::StringRef name = "cache", scalesName = "scales";

  mlir::ShapedType getType() const {
    return llvm::cast<mlir::ShapedType>(rows.getType());
  }
  /// `format`, or the one that the type implies.
  FormatAttr getFormat() const;
  bool isPerRequest() const { return !paged && getType().getRank() == 4; }

  /// The pages, or the requests.
  Axis getOuterAxis() const { return {rows, name, 0}; }
  /// The keys, or the rows of a page.
  Axis getRowAxis() const { return Axis::fromEnd(rows, name, 3); }
  Axis getKVHeadAxis() const { return Axis::fromEnd(rows, name, 2); }
  llvm::SmallVector<AxisMatch> getAxisMatches() const;
  /// For a tensor that has a row for each of the cache's.
  llvm::SmallVector<AxisMatch>
  matchLeadingAxes(mlir::Value other, llvm::StringRef otherName) const;

  /// Checks all but the axes that must match, for rows of `width` elements.
  mlir::LogicalResult verify(mlir::Operation *op, int64_t width) const;
  /// Checks that any 16-bit elements are those of `view`.
  mlir::LogicalResult verifyElement(mlir::Operation *op, KVType view) const;
};

} // namespace mlac::mla

#endif // MLAC_DIALECT_MLA_CACHE_H
