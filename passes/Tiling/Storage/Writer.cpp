#include "passes/Tiling/Storage/Writer.h"

#include "mlir/IR/TypeUtilities.h"
#include "passes/Support/Encode.h"
#include "passes/Support/Interleaving.h"
#include "passes/Support/StoredRows.h"

#include <numeric>

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

static int64_t getPieceWidth(mla::SegmentAttr segment) {
  return segment.getScale() ? segment.getScale().getGroup()
                            : std::gcd(segment.getWidth(), mla::kWidthGranule);
}

Pieces::Pieces(mla::FormatAttr format) {
  constexpr int64_t kElements = 1024, kFewestTokens = 4;
  int64_t widest = 0;
  for (mla::SegmentAttr segment : format.getSegments()) {
    widest = std::max(widest, getPieceWidth(segment));
    count += segment.getWidth() / getPieceWidth(segment);
  }
  tokens = std::max<int64_t>(llvm::bit_floor(uint64_t(kElements / widest)),
                             kFewestTokens);
}

/// The low bits of the i32 `bits`, as an element of `type`.
static Value toElement(Emitter &b, Value bits, Type type) {
  return b.createOrFold<arith::BitcastOp>(
      type, b.convert(bits, b.getIntegerType(type.getIntOrFloatBitWidth())));
}

/// Writes `tile` at `beyond` elements past byte `offset` of the rows.
void Writer::scatterBytes(Value tile, const Rows &rows, int64_t offset,
                          Value beyond) const {
  auto [tensor, column] = Place::find(b, cache, format, offset);
  rows.scatter(b, tile, tensor, b.add(b.toIndex(beyond), column));
}

/// Writes `tile` at byte `first` of the rows of a shuffled segment. Its rows
/// are not contiguous, so each byte is stored alone.
void Writer::scatterShuffled(Value tile, const Rows &rows, Value first) const {
  Value plane = withRowStride(b, cache, 1);
  MapInputs inputs{.tiles = {tile}, .rows = {rows.rows, rows.outer}};
  emitMap(b, getShape(tile), inputs, [&](MapScalars in) {
    Value code = in[0], row = in[1], page = in[2], zero = b.i32(0);
    Value byte = b.add(shuffleRow(b, row, format.getPlanes().front()),
                       shuffleByte(b, b.add(first, in.coordinates[1])));
    b.when(b.atLeast(row, 0),
           [&] { emitStore(b, code, plane, {page, byte, zero, zero}); });
    return code;
  });
}

/// Writes `vector`, which is scale `number` of each row.
void Writer::scatterInterleaved(Value vector, Rows rows, Value number) const {
  rows.rows = emitMap(
      b, getShape(vector).row(), {.tiles = {rows.rows}}, [&](MapScalars in) {
        return b.select(b.atLeast(in[0], 0), interleaveRow(b, in[0]), -1);
      });
  rows.scatter(b, vector, withRowStride(b, scales, 1),
               b.toIndex(interleaveScale(b, number)));
}

void Writer::writeScales(mla::ScaleAttr scale, Value values, const Rows &rows,
                         Value piece) const {
  Value buffer = scale.getApart() ? scales : cache;
  if (!buffer)
    return;
  Type unit = getElementTypeOrSelf(buffer);
  int64_t unitBytes = unit.getIntOrFloatBitWidth() / 8;
  int64_t units = scale.getElementBytes() / unitBytes;
  for (int index : llvm::seq<int>(units)) {
    Value part = emitMap(
        b, getShape(values).row(), {.tiles = {values}}, [&](MapScalars in) {
          return toElement(
              b, b.shift(emitScaleCode(b, scale, in[0]), -8 * index), unit);
        });
    Value beyond = b.add(b.mul(piece, units), index);
    if (scale.getInterleaved())
      scatterInterleaved(part, rows, beyond);
    else if (scale.getApart())
      rows.scatter(b, part, scales,
                   b.toIndex(b.add(beyond, scale.getOffset() / unitBytes)));
    else
      scatterBytes(part, rows, scale.getOffset(), beyond);
  }
}

/// The tiles have a column for each element of the cache, which holds two
/// codes, one, or half of one.
void Writer::emitPiece(mla::SegmentAttr segment, Value firstColumn,
                       Value piece) const {
  Type unit = cache ? getElementTypeOrSelf(cache) : b.getI8Type();
  int unitBits = unit.getIntOrFloatBitWidth();
  int codeBits = segment.getType().getWidth();
  int64_t tokens = Pieces(format).tokens;
  int64_t units = getPieceWidth(segment) * codeBits / unitBits;
  SmallVector<Value, 2> values;
  for (int index : llvm::seq(std::max(unitBits / codeBits, 1)))
    values.push_back(emitMap(b, {tokens, units}, {}, [&](MapScalars at) {
      Value column = b.div(b.mul(at.coordinates[1], unitBits), codeBits);
      return read(at.coordinates[0], b.add(b.add(column, index), firstColumn));
    }));

  Rows rows = locate();
  MapInputs inputs{.tiles = values};
  if (mla::ScaleAttr scale = segment.getScale()) {
    Value magnitudes = emitMap(b, {tokens, units}, inputs, [&](MapScalars in) {
      auto measure = [&](Value value) {
        return emitMagnitude(b, value, hasNaN(segment) ? 0 : NAN);
      };
      return arith::MaximumFOp::create(b, measure(in.elements.front()),
                                       measure(in.elements.back()));
    });
    Value amax = emitRowMax(b, magnitudes);
    inputs.rows.push_back(
        emitMap(b, tokens, {.tiles = {amax}},
                [&](MapScalars in) { return emitScale(b, segment, in[0]); }));
    writeScales(scale, inputs.rows.front(), rows, piece);
  }
  if (!cache)
    return;

  Value codes = emitMap(b, {tokens, units}, inputs, [&](MapScalars in) {
    Value bits = b.i32(0);
    for (int index : llvm::seq<int>(values.size())) {
      Value value = segment.getScale()
                        ? emitUnscaled(b, in[index], in.elements.back())
                        : in[index];
      bits =
          b.bitOr(b.shift(emitCode(b, segment, value), index * codeBits), bits);
    }
    if (codeBits > unitBits)
      bits = b.select(b.equal(b.bitAnd(in.coordinates[1], 1), 0), bits,
                      b.shift(bits, -unitBits));
    return toElement(b, bits, unit);
  });
  if (segment.getShuffled())
    return scatterShuffled(codes, rows, b.mul(piece, units));
  scatterBytes(codes, rows, segment.getOffset(), b.mul(piece, units));
}

void Writer::emit(Value piece) const {
  int64_t firstPiece = 0, firstColumn = 0;
  for (mla::SegmentAttr segment : format.getSegments()) {
    int64_t width = getPieceWidth(segment), count = segment.getWidth() / width;
    Value own = b.sub(piece, firstPiece);
    b.when(b.inRange(own, count), [&] {
      emitPiece(segment, b.add(b.mul(own, width), firstColumn), own);
    });
    firstPiece += count;
    firstColumn += segment.getWidth();
  }
}

} // namespace mlac
