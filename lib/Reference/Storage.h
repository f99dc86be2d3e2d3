// Rows in their stored form: where each byte lies, and what it means.

#ifndef MLAC_LIB_REFERENCE_STORAGE_H
#define MLAC_LIB_REFERENCE_STORAGE_H

#include "dialect/MLA/MLA.h"
#include "lib/Reference/Tensor.h"

namespace mlac::reference {

/// The buffers of a cache. Its rows are numbered across all leading axes.
class Storage {
public:
  /// `scales` is the format's second buffer. With several planes, `bytes` is a
  /// paged cache of one KV head.
  Storage(mla::FormatAttr format, Tensor bytes, std::optional<Tensor> scales)
      : format(format), bytes(std::move(bytes)), scales(std::move(scales)) {}

  mla::FormatAttr getFormat() const { return format; }
  int64_t getRowCount() const;
  int64_t getKVHeads() const { return bytes.getSizeFromEnd(2); }
  int64_t getWidth() const { return format.getWidth(); }

  /// Each code times its scale and `factor`, in f32, and rounded to `type`.
  void decode(int64_t row, llvm::MutableArrayRef<double> values,
              mlir::FloatType type, float factor = 1) const;
  void encode(int64_t row, llvm::ArrayRef<float> values);
  /// Copies the bytes that the format uses.
  void copyRow(int64_t row, int64_t from);

  /// The one f32 scale of a whole row, if the format has that, or else 1.
  double readRowScale(int64_t row) const {
    return format.getRowScale() ? readScale(row, format.getRowScale(), 0) : 1;
  }
  Storage withoutRowScale() const {
    return {format.dropRowScale(), bytes, scales};
  }
  /// The same format in other buffers, where those are given.
  Storage withBuffers(const std::optional<Tensor> &otherBytes,
                      const std::optional<Tensor> &otherScales) const {
    return {format, otherBytes.value_or(bytes),
            otherScales ? otherScales : scales};
  }

  // `column` and `group` count within the segment.
  llvm::APFloat readCode(int64_t row, mla::SegmentAttr segment,
                         int64_t column) const;
  void writeCode(int64_t row, mla::SegmentAttr segment, int64_t column,
                 const llvm::APFloat &code);
  llvm::APFloat readStoredScale(int64_t row, mla::ScaleAttr scale,
                                int64_t group) const;
  void writeScale(int64_t row, mla::ScaleAttr scale, int64_t group,
                  const llvm::APFloat &value);

private:
  /// The address of byte `offset` of a row.
  char *locate(int64_t row, int64_t offset) const;
  /// The run of a row's codes that has `column`, which is changed to count from
  /// there.
  char *locateCodes(int64_t row, mla::SegmentAttr segment,
                    int64_t &column) const;
  char *locateScale(int64_t row, mla::ScaleAttr scale, int64_t group) const;
  double readScale(int64_t row, mla::ScaleAttr scale, int64_t group) const;

  mla::FormatAttr format;
  Tensor bytes;
  std::optional<Tensor> scales;
};

/// The scale that a segment's rule gives one group of a row.
llvm::APFloat chooseScale(mla::SegmentAttr segment,
                          llvm::ArrayRef<float> group);

/// The nearest code, with finite values clamped to `limit`.
llvm::APFloat roundSaturating(mlir::FloatType type, double value, double limit);

/// The largest finite magnitude.
float getLargestMagnitude(llvm::ArrayRef<float> values);

/// `value / scale`. A finite value stays so, and gives 0 if `scale` is 0.
float unscale(float value, float scale);

/// Which byte of a page's interleaved scales is one of a row's.
inline int64_t locateInterleaved(int64_t row, int64_t scale) {
  return scale / 4 * 512 + row % 32 * 16 + row / 32 * 4 + scale % 4;
}

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_STORAGE_H
