#include "passes/Lowering/GPU/Packed.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "passes/Lowering/Decode.h"
#include "passes/Lowering/RowAddresses.h"
#include "passes/Support/Interleaving.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {
namespace {

/// One load, of part of a segment's codes or of its scales.
struct Piece {
  mla::SegmentAttr segment;
  bool isScales;
  /// In bytes from the first code or scale, for the thread that has column 0.
  int64_t offset, bytes;
  /// Its first word among the row's.
  size_t word;
  /// Threads whose first column is this or more have only padding here.
  int64_t threadLimit;

  size_t countWords() const { return llvm::divideCeil(bytes, 4); }
};

/// Consecutive elements of a row that one piece holds.
struct Run {
  int64_t column, length;
  Piece codes;
  /// The word that has their scale, if any, and its first bit there.
  size_t scaleWord = 0;
  int scaleBit = 0;
};

/// What a thread loads of each of its rows.
class PackedRow {
public:
  explicit PackedRow(PackedType type);

  SmallVector<Piece> pieces;
  SmallVector<Run> runs;
  size_t words = 0;

private:
  Piece add(Piece piece);
  void addScale(Run &run, int64_t element);

  mla::FormatAttr format;
};

} // namespace

static ThreadLayout getLayout(PackedType type) {
  return cast<ThreadsAttr>(type.getTile().getEncoding()).getLayout();
}

bool canDecode(const ThreadLayout &layout) {
  int64_t columns = layout.getThreadMask(1);
  return columns < mla::kWidthGranule && columns % 2 == 0;
}

PackedRow::PackedRow(PackedType type) : format(type.getFormat()) {
  ThreadLayout layout = getLayout(type);
  for (auto [segment, column, start, width] : getSegmentRanges(type)) {
    int64_t bits = segment.getType().getWidth();
    mla::ScaleAttr scale = segment.getScale();
    int64_t length = std::min(layout.getRun({1, mla::kWidthGranule}, 1),
                              8 * SharedLayout::kChunkBytes / bits);
    if (scale)
      length = std::min(length, scale.getGroup());
    for (int64_t first = 0; first < mla::padWidth(width); first += length) {
      if (first & layout.getThreadMask(1))
        continue;
      Run &run = runs.emplace_back(Run{
          column + first, length,
          add({segment, false, (start + first) * bits / 8, length * bits / 8,
               /*word=*/0, /*threadLimit=*/width - first})});
      if (scale && first < width)
        addScale(run, start + first);
    }
  }
}

/// Returns the piece, or the same one if it is there already.
Piece PackedRow::add(Piece piece) {
  for (const Piece &other : pieces)
    if (other.segment == piece.segment && other.isScales == piece.isScales &&
        other.offset == piece.offset)
      return other;
  piece.word = std::exchange(words, words + piece.countWords());
  return pieces.emplace_back(piece);
}

void PackedRow::addScale(Run &run, int64_t element) {
  constexpr int64_t kWidestLoad = 8;
  mla::ScaleAttr scale = run.codes.segment.getScale();
  int64_t bytes = scale.getElementBytes();
  int64_t offset = element / scale.getGroup() * bytes;
  // Scales that all of a row's threads need come several to a load, as far as
  // the format aligns them.
  if (!scale.getApart() && scale.getGroup() >= mla::kWidthGranule) {
    mla::Plane plane = format.getPlaneAt(scale.getOffset());
    bytes =
        std::gcd(plane.start | plane.bytes | scale.getOffset(), kWidestLoad);
  }
  if (scale.getInterleaved())
    offset = interleaveScale(offset);
  int64_t within = offset % bytes;
  run.scaleWord = add({run.codes.segment, true, offset - within, bytes,
                       /*word=*/0, run.codes.threadLimit})
                      .word +
                  within / 4;
  run.scaleBit = int(within % 4 * 8);
}

size_t countWords(PackedType type) {
  Coord rows(type.getTile().getDimSize(0), 1);
  return getLayout(type).getRegisters(rows).size() * PackedRow(type).words;
}

static SmallVector<Value> loadPiece(Emitter &b, Value address, int64_t bytes) {
  if (bytes > 4)
    return b.unpack(LLVM::LoadOp::create(
        b, VectorType::get(bytes / 4, b.getI32Type()), address, bytes));
  return {b.zeroExtend(
      LLVM::LoadOp::create(b, b.getIntegerType(8 * bytes), address, bytes),
      b.getI32Type())};
}

SmallVector<Value> emitFetch(Emitter &b, const Thread &thread, FetchOp op,
                             const RowNumbers &rows) {
  PackedRow packed(op.getType());
  Value column = thread.getCoordinate(b, getThreadLayout(op), 1);
  auto locate = [&](const Piece &piece, Coord row) {
    mla::SegmentAttr segment = piece.segment;
    mla::ScaleAttr scale = segment.getScale();
    RowAddresses from = piece.isScales
                            ? RowAddresses::ofScales(b, op, scale)
                            : RowAddresses(b, op, op.getType().getFormat(),
                                           segment.getOffset());
    Value byte =
        piece.isScales
            ? b.mul(b.div(column, scale.getGroup()), scale.getElementBytes())
            : b.div(b.mul(column, segment.getType().getWidth()), 8);
    return b.advance(
        from.get(rows[row], rows.getOuter(row), byte),
        *getConstantIntValue(from.getDistance(b.i32(piece.offset))));
  };
  auto fetch = [&](const Piece &piece, Coord row) -> SmallVector<Value> {
    auto load = [&] { return loadPiece(b, locate(piece, row), piece.bytes); };
    if (piece.threadLimit > getThreadLayout(op).getThreadMask(1))
      return load();
    return b.choose(b.less(column, piece.threadLimit), load,
                    SmallVector(piece.countWords(), b.i32(0)));
  };

  SmallVector<Value> words;
  for (Coord row : rows.getElements()) {
    auto load = [&] {
      SmallVector<Value> loaded;
      for (const Piece &piece : packed.pieces)
        loaded.append(fetch(piece, row));
      return loaded;
    };
    SmallVector<Value> zeros(packed.words, b.i32(0));
    llvm::append_range(words, b.choose(b.atLeast(rows[row], 0), load, zeros));
  }
  return words;
}

/// The type in which a code is multiplied by its scale, so that the product is
/// rounded only once: `element` if that holds the scale exactly, and else f32.
static FloatType getProductType(DecodeOp op, mla::ScaleAttr scale) {
  auto element = cast<FloatType>(op.getType().getElementType());
  bool isExact = !scale || isa<Float8E4M3FNType>(scale.getType()) ||
                 (isa<Float8E8M0FNUType>(scale.getType()) && element.isBF16());
  return isExact && !op.getFactor() ? element
                                    : Float32Type::get(op.getContext());
}

Registers emitDecode(Emitter &b, const Thread &thread, DecodeOp op,
                     ValueRange words) {
  PackedRow packed(op.getPacked().getType());
  Registers tile = Registers::of(op);
  auto element = cast<FloatType>(op.getType().getElementType());
  for (Coord row : tile.layout.getRegisters({tile.shape.row(), 1})) {
    for (const Run &run : packed.runs) {
      FloatType stored = run.codes.segment.getType();
      mla::ScaleAttr scaling =
          run.codes.threadLimit > 0 ? run.codes.segment.getScale() : nullptr;
      Value scale =
          scaling ? decodeFloat(b, b.shift(words[run.scaleWord], -run.scaleBit),
                                scaling.getType())
                  : nullptr;
      scale = emitTotalScale(b, scale, op.getFactor());
      FloatType product = getProductType(op, scaling);
      int pairsPerWord = 16 / int(stored.getWidth());
      for (int pair = 0; pair < run.length / 2; ++pair) {
        Value values = widenPair(b, thread.gpu,
                                 words[run.codes.word + pair / pairsPerWord],
                                 pair % pairsPerWord, stored, product);
        if (scale) {
          Value factor = b.convert(scale, getElementTypeOrSelf(values));
          values = b.mul(values, b.pack({factor, factor}));
        }
        tile.setRun(row + Coord(0, run.column + 2 * pair), 1,
                    b.unpack(b.convert(values, VectorType::get(2, element))));
      }
    }
    words = words.drop_front(packed.words);
  }
  return tile;
}

} // namespace mlac
