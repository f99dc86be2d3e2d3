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
  PackedRow(PackedType type, mla::FormatAttr format);

  SmallVector<Piece> pieces;
  SmallVector<Run> runs;
  size_t words = 0;

private:
  Piece add(Piece piece);
  void addScale(Run &run, int64_t element);
  void putWidestFirst();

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

PackedRow::PackedRow(PackedType type, mla::FormatAttr format) : format(format) {
  ThreadLayout layout = getLayout(type);
  for (auto [segment, column, start, width] : getSegmentRanges(type, format)) {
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
  if (type.getFormats().size() > 1)
    putWidestFirst();
}

/// A load needs aligned registers. In this order those of all formats fit the
/// same ones, so no copy has to wait for a load.
void PackedRow::putWidestFirst() {
  SmallVector<Piece> sorted = pieces;
  llvm::sort(sorted, [](const Piece &first, const Piece &second) {
    return std::pair(-first.bytes, first.word) <
           std::pair(-second.bytes, second.word);
  });
  SmallVector<size_t> moved(words);
  size_t next = 0;
  for (const Piece &piece : sorted)
    for (size_t word : llvm::seq(piece.countWords()))
      moved[piece.word + word] = next++;
  for (Piece &piece : pieces)
    piece.word = moved[piece.word];
  for (Run &run : runs) {
    run.codes.word = moved[run.codes.word];
    run.scaleWord = moved[run.scaleWord];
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

static size_t countRowWords(PackedType type) {
  size_t most = 0;
  for (mla::FormatAttr format : type.getFormats())
    most = std::max(most, PackedRow(type, format).words);
  return most;
}

size_t countWords(PackedType type) {
  Coord rows(type.getTile().getDimSize(0), 1);
  return getLayout(type).getRegisters(rows).size() * countRowWords(type) +
         (type.getFormats().size() > 1);
}

static SmallVector<Value> loadPiece(Emitter &b, Value address, int64_t bytes) {
  if (bytes > 4)
    return b.unpack(LLVM::LoadOp::create(
        b, VectorType::get(bytes / 4, b.getI32Type()), address, bytes));
  return {b.zeroExtend(
      LLVM::LoadOp::create(b, b.getIntegerType(8 * bytes), address, bytes),
      b.getI32Type())};
}

static SmallVector<Value> fetchAs(Emitter &b, const Thread &thread, FetchOp op,
                                  const RowNumbers &rows,
                                  mla::FormatAttr format) {
  PackedRow packed(op.getType(), format);
  Value column = thread.getCoordinate(b, getThreadLayout(op), 1);
  auto locate = [&](const Piece &piece, Coord row) {
    mla::SegmentAttr segment = piece.segment;
    mla::ScaleAttr scale = segment.getScale();
    RowAddresses from =
        piece.isScales
            ? RowAddresses::ofScales(b, op, format, scale, op.getScales())
            : RowAddresses(b, op, format, segment.getOffset());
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
      SmallVector<Value> loaded(packed.words);
      for (const Piece &piece : packed.pieces)
        llvm::copy(fetch(piece, row), loaded.begin() + piece.word);
      return loaded;
    };
    SmallVector<Value> zeros(packed.words, b.i32(0));
    llvm::append_range(words, b.choose(b.atLeast(rows[row], 0), load, zeros));
    if (size_t unused = countRowWords(op.getType()) - packed.words)
      words.append(unused, LLVM::PoisonOp::create(b, b.getI32Type()));
  }
  return words;
}

SmallVector<Value> emitFetch(Emitter &b, const Thread &thread, FetchOp op,
                             const RowNumbers &rows) {
  SmallVector<Value> words =
      switchOnFormat(b, op.getType().getFormats(), op.getChoice(),
                     [&](mla::FormatAttr format) {
                       return fetchAs(b, thread, op, rows, format);
                     });
  if (op.getChoice())
    words.push_back(op.getChoice());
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

/// As `decodeFloat`, but by the chip's conversion of FP8, if it has one.
static Value decodeScale(Emitter &b, const GpuTarget &gpu, Value bits,
                         FloatType type) {
  if (!isa<Float8E4M3FNType>(type))
    return decodeFloat(b, bits, type);
  return b.unpack(widenPair(b, gpu, bits, /*pair=*/0, type, b.getF32Type()))
      .front();
}

static Registers decodeAs(Emitter &b, const Thread &thread, DecodeOp op,
                          ValueRange words, mla::FormatAttr format) {
  PackedRow packed(op.getPacked().getType(), format);
  Registers tile = Registers::of(op);
  auto element = cast<FloatType>(op.getType().getElementType());
  for (Coord row : tile.layout.getRegisters({tile.shape.row(), 1})) {
    for (const Run &run : packed.runs) {
      FloatType stored = run.codes.segment.getType();
      mla::ScaleAttr scaling =
          run.codes.threadLimit > 0 ? run.codes.segment.getScale() : nullptr;
      Value scale =
          scaling ? decodeScale(b, thread.gpu,
                                b.shift(words[run.scaleWord], -run.scaleBit),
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
    words = words.drop_front(countRowWords(op.getPacked().getType()));
  }
  return tile;
}

Registers emitDecode(Emitter &b, const Thread &thread, DecodeOp op,
                     ValueRange words) {
  ArrayRef<mla::FormatAttr> formats = op.getPacked().getType().getFormats();
  if (formats.size() == 1)
    return decodeAs(b, thread, op, words, formats.front());
  // In pairs, or each element would cross the branch in a register of its own.
  SmallVector<Value> pairs =
      switchOnFormat(b, formats, words.back(), [&](mla::FormatAttr format) {
        return b.toWords(decodeAs(b, thread, op, words, format).values);
      });
  return Registers::of(op, b.fromWords(pairs, op.getType().getElementType()));
}

} // namespace mlac
