// Moving rows between global memory and a block.

#include "passes/Lowering/GPU/Thread.h"
#include "passes/Lowering/RowAddresses.h"
#include "passes/Support/Interleaving.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

namespace {

/// Tells a thread's columns that a row has from those that pad its tile.
struct RowEnd {
  /// Whether the row has column `first` of the thread whose own start at
  /// `column`. It is a constant if that is known of all threads.
  Value covers(Emitter &b, Value column, Coord first) const {
    std::optional<int64_t> known =
        count ? getConstantIntValue(count) : INT32_MAX;
    if (known && first.column() + threadColumns < *known)
      return b.constant(b.getI1Type(), 1);
    return b.less(b.add(column, first.column()), count);
  }

  /// Null if the tile has no padding.
  Value count;
  /// The most that a thread adds to its columns.
  int64_t threadColumns;
};

} // namespace

template <typename OpT>
static RowEnd findRowEnd(Emitter &b, OpT op, Type element,
                         const Registers &tile) {
  return {countRowColumns(b, op, element), tile.layout.getThreadMask(1)};
}

/// The lanes cannot choose where their chunks go, so each loads the chunk that
/// the swizzle puts in its place.
static void copyInLaneOrder(Emitter &b, const Thread &thread, CopyOp op,
                            const Registers &tile, const RowNumbers &rows,
                            Slot slot, int64_t chunk) {
  Type element = slot.type.getElementType();
  SharedLayout plain = slot.getLayout().withoutSwizzle();
  Slot inOrder{slot.address,
               b.getType<SharedType>(slot.type.getShape(), element,
                                     OffsetsAttr::get(b.getContext(), plain))};
  auto getSource = [&](Coord place) {
    return place.column() ^ plain.getOffset(place) ^
           slot.getLayout().getOffset(place);
  };
  Value column = applyLinearMap(
      b, thread.id,
      llvm::map_to_vector(tile.layout.getThreadBits(), getSource));
  ThreadLayout byWarps(SmallVector<Coord>(tile.layout.getLanes().size()),
                       tile.layout.getWarps());
  RowAddresses from(b, op, element);
  int64_t bytes = chunk * from.getElementBytes();

  for (Coord row : rows.getElements()) {
    auto all =
        llvm::filter_to_vector(tile.getRunStarts(1, chunk), [&](Coord first) {
          return first.row() == row.row();
        });
    ArrayRef<Coord> starts = all;
    auto load = [&] {
      SlotAddresses to(b, thread, inOrder, byWarps);
      Value start = from.get(rows[row], rows.getOuter(row),
                             b.bitXor(column, getSource(row)));
      for (Coord first : starts)
        thread.gpu.startCopy(
            b, to[first],
            b.advance(start, first.column() * from.getElementBytes()), bytes,
            /*valid=*/nullptr);
    };
    auto clear = [&] {
      SlotAddresses to(b, thread, inOrder, tile.layout);
      Value zeros = b.pack(SmallVector(bytes / 4, b.i32(0)));
      for (Coord first : starts)
        LLVM::StoreOp::create(b, zeros, to[first], bytes);
    };
    Value count = countRowColumns(b, op, element);
    if (!count) {
      b.branch(b.atLeast(rows[row], 0), load, clear);
      continue;
    }
    for (const Coord &first : all) {
      starts = first;
      Value source = b.add(b.bitXor(column, getSource(row)), first.column());
      b.branch(b.bitAnd(b.atLeast(rows[row], 0), b.less(source, count)), load,
               clear);
    }
  }
}

void emitCopy(Emitter &b, const Thread &thread, CopyOp op,
              const RowNumbers &rows, Slot slot) {
  Registers tile{getShape(op.getSlot()), op.getThreadsAttr().getLayout()};
  int64_t chunk =
      std::min(SharedLayout::kChunkBytes / slot.type.getElementBytes(),
               tile.shape.column());
  if (thread.gpu.getLimits().copiesInLaneOrder)
    return b.when(thread.isFirst(b, tile.layout.getReplicaMask()), [&] {
      copyInLaneOrder(b, thread, op, tile, rows, slot, chunk);
    });

  RowAddresses from(b, op, slot.type.getElementType());
  SlotAddresses to(b, thread, slot, tile.layout);
  Value column = thread.getCoordinate(b, tile.layout, 1);
  RowEnd end = findRowEnd(b, op, slot.type.getElementType(), tile);
  b.when(thread.isFirst(b, tile.layout.getReplicaMask()), [&] {
    Value rowStart, isValid;
    for (Coord first : tile.getRunStarts(1, chunk)) {
      if (first.column() == 0) {
        rowStart =
            from.get(rows[first.row()], rows.getOuter(first.row()), column);
        isValid = b.atLeast(rows[first.row()], 0);
      }
      Value source =
          b.advance(rowStart, first.column() * from.getElementBytes());
      thread.gpu.startCopy(b, to[first], source, chunk * from.getElementBytes(),
                           b.bitAnd(isValid, end.covers(b, column, first)));
    }
  });
}

static void loadRows(Emitter &b, const Thread &thread, RowAddresses &from,
                     Type element, const RowNumbers &rows, Registers &tile,
                     int64_t run, const RowEnd &end) {
  Value column = thread.getCoordinate(b, tile.layout, 1);
  for (Coord row : rows.getElements()) {
    auto starts =
        llvm::filter_to_vector(tile.getRunStarts(1, run), [&](Coord first) {
          return first.row() == row.row();
        });
    Type type;
    auto load = [&](OpBuilder &, Location) {
      Value start = from.get(rows[row], rows.getOuter(row), column);
      scf::YieldOp::create(
          b, llvm::map_to_vector(starts, [&](Coord first) -> Value {
            Value isInRow = end.covers(b, column, first);
            // Padding reads the start of the tile's row, which then exists.
            Value address =
                b.advance(start, first.column() * from.getElementBytes());
            if (!matchPattern(isInRow, m_One()))
              address = LLVM::SelectOp::create(
                  b, isInRow, address,
                  from.get(rows[row], rows.getOuter(row), b.i32(0)));
            Value loaded = loadRun(b, address, element, run);
            type = loaded.getType();
            return b.select(isInRow, loaded,
                            arith::ConstantOp::create(b, b.getZeroAttr(type)));
          }));
    };
    auto zero = [&](OpBuilder &, Location) {
      Value zeros = arith::ConstantOp::create(b, b.getZeroAttr(type));
      scf::YieldOp::create(b, SmallVector<Value>(starts.size(), zeros));
    };
    auto branch = scf::IfOp::create(b, b.atLeast(rows[row], 0), load, zero);
    for (auto [first, loaded] : llvm::zip(starts, branch.getResults()))
      tile.setRun(first, 1, unpackRun(b, loaded, element));
  }
}

void emitGather(Emitter &b, const Thread &thread, GatherOp op,
                const RowNumbers &rows, Registers &tile) {
  Type element = op.getType().getElementType();
  RowAddresses from(b, op, element);
  int64_t run = std::gcd(tile.layout.getRun(tile.shape, 1),
                         SharedLayout::kChunkBytes / from.getElementBytes());
  RowEnd end = findRowEnd(b, op, element, tile);
  if (!op.getUnaligned() || run == 1)
    return loadRows(b, thread, from, element, rows, tile, run, end);

  // In whole words, or LLVM would give each narrow element a register.
  Type held = getRegisterType(element);
  bool isInWords = tile.values.size() * from.getElementBytes() % 4 == 0 &&
                   from.getElementBytes() < 4;
  auto loadIn = [&](int64_t count) {
    return [&, count](OpBuilder &, Location) {
      loadRows(b, thread, from, element, rows, tile, count, end);
      scf::YieldOp::create(b, isInWords ? b.toWords(tile.values) : tile.values);
    };
  };
  ValueRange loaded =
      scf::IfOp::create(b, from.areAligned(run * from.getElementBytes()),
                        loadIn(run), loadIn(1))
          .getResults();
  tile.values =
      isInWords ? b.fromWords(loaded, held) : SmallVector<Value>(loaded);
}

void emitGatherScales(Emitter &b, const Thread &thread, GatherScalesOp op,
                      const RowNumbers &rows, Registers &tile) {
  mla::ScaleAttr scale = op.getFormat().getScaledFp4().getScale();
  auto from =
      RowAddresses::ofScales(b, op, op.getFormat(), scale, op.getTensor());
  bool isInterleaved = scale.getInterleaved();
  Value column = thread.getCoordinate(b, tile.layout, 1);
  if (isInterleaved)
    column = interleaveScale(b, column);

  for (Coord row : rows.getElements()) {
    auto own = llvm::filter_to_vector(tile.getElements(), [&](Coord element) {
      return element.row() == row.row();
    });
    auto load = [&] {
      Value start = from.get(rows[row], rows.getOuter(row), column);
      return llvm::map_to_vector(own, [&](Coord element) -> Value {
        int64_t offset = isInterleaved ? interleaveScale(element.column())
                                       : element.column();
        return LLVM::LoadOp::create(b, b.getI8Type(), b.advance(start, offset));
      });
    };
    SmallVector<Value> zeros(own.size(), b.constant(b.getI8Type(), 0));
    for (auto [element, byte] :
         llvm::zip(own, b.choose(b.atLeast(rows[row], 0), load, zeros)))
      tile[element] = byte;
  }
}

void emitPrefetch(Emitter &b, const Thread &thread, PrefetchOp op) {
  // Only the planes that hold elements are worth prefetching, and those are
  // whole 16-byte chunks.
  mla::FormatAttr format = op.getFormat();
  std::map<int64_t, int64_t> planes;
  for (mla::SegmentAttr segment : format.getSegments()) {
    mla::Plane plane = format.getPlaneAt(segment.getOffset());
    planes[plane.start] = plane.bytes;
  }
  Value isDue =
      b.bitAnd(b.less(b.i32(0), op.getCount()), b.equal(thread.id, 0));
  for (auto [start, bytes] : planes) {
    RowAddresses rows(b, op, format, start);
    // An instruction for each row would cost more than it gains.
    b.when(b.bitAnd(isDue, rows.haveStride(bytes)), [&] {
      thread.gpu.prefetch(b, rows.get(op.getFirst(), nullptr, b.i32(0)),
                          b.mul(op.getCount(), bytes));
    });
  }
}

/// Doubles each thread's runs of columns, by trading every other one with the
/// lane that holds the adjacent ones. Returns false if the layout is such that
/// no lane does.
static bool doubleRuns(Emitter &b, const Thread &thread, Registers &tile) {
  int64_t run = tile.layout.getRun(tile.shape, 1);
  ArrayRef<Coord> lanes = tile.layout.getLanes();
  size_t laneBit = llvm::find(lanes, Coord(0, run)) - lanes.begin();
  int64_t far = run;
  while (tile.layout.getThreadMask(1) & far)
    far *= 2;
  Type element = tile.values.front().getType();
  if (laneBit == lanes.size() || tile.shape.column() % (2 * far) != 0 ||
      run * element.getIntOrFloatBitWidth() % 16 != 0 ||
      tile.values.size() * element.getIntOrFloatBitWidth() % 64 != 0)
    return false;

  Registers traded{tile.shape, tile.layout.withLane(laneBit, {0, far}),
                   tile.values};
  Value isLow = thread.isFirst(b, 1 << laneBit);
  auto starts =
      llvm::filter_to_vector(tile.getRunStarts(1, run), [&](Coord first) {
        return !(first.column() & far);
      });
  // Short runs share a word, so that each shuffle is full.
  auto getWords = [&](int64_t distance) {
    SmallVector<Value> elements;
    for (Coord first : starts)
      elements.append(tile.getRun(first + Coord(0, distance), 1, run));
    return b.toWords(elements);
  };
  SmallVector<Value> nearWords = getWords(0), farWords = getWords(far);
  for (auto [nearWord, farWord] : llvm::zip(nearWords, farWords)) {
    Value got = thread.gpu.shuffleXor(b, b.select(isLow, farWord, nearWord),
                                      1 << laneBit);
    nearWord = b.select(isLow, nearWord, got);
    farWord = b.select(isLow, got, farWord);
  }
  SmallVector<Value> low = b.fromWords(nearWords, element),
                     high = b.fromWords(farWords, element);
  for (auto [index, first] : llvm::enumerate(starts)) {
    traded.setRun(first, 1, ValueRange(low).slice(index * run, run));
    traded.setRun(first + Coord(0, run), 1,
                  ValueRange(high).slice(index * run, run));
  }
  tile = std::move(traded);
  return true;
}

/// Emits the instruction that writes a run of elements at an address.
using WriteFn = function_ref<void(Value, ValueRange)>;

static void writeRuns(Emitter &b, const Thread &thread, RowAddresses &to,
                      const Registers &tile, const RowNumbers &rows,
                      int64_t run, const RowEnd &end, WriteFn write) {
  Value column = thread.getCoordinate(b, tile.layout, 1);
  Value isOwner = thread.isFirst(b, tile.layout.getReplicaMask());
  for (Coord row : rows.getElements())
    b.when(b.bitAnd(b.atLeast(rows[row], 0), isOwner), [&] {
      Value start = to.get(rows[row], rows.getOuter(row), column);
      for (Coord first : tile.getRunStarts(1, run))
        if (first.row() == row.row())
          b.when(end.covers(b, column, first), [&] {
            write(b.advance(start, first.column() * to.getElementBytes()),
                  tile.getRun(first, 1, run));
          });
    });
}

/// Writes runs of up to `widest` elements. With `tradesLanes`, lanes first
/// exchange elements to make their runs that long.
template <typename OpT>
static void writeRows(Emitter &b, const Thread &thread, OpT op, Registers tile,
                      const RowNumbers &rows, int64_t widest, bool tradesLanes,
                      WriteFn write) {
  RowAddresses to(b, op, op.getTile().getType().getElementType());
  auto getRun = [&] {
    return std::gcd(tile.layout.getRun(tile.shape, 1), widest);
  };
  while (tradesLanes && getRun() < widest && doubleRuns(b, thread, tile)) {
  }
  RowEnd end{};
  if constexpr (std::is_same_v<OpT, ScatterOp>)
    end = findRowEnd(b, op, op.getTile().getType().getElementType(), tile);
  // Only the workspace is known to be row-major, and its granules aligned.
  if (getRun() == 1 || (op.getTensor().getType().getLayout().isIdentity() &&
                        tile.shape.column() % mla::kWidthGranule == 0))
    return writeRuns(b, thread, to, tile, rows, getRun(), end, write);

  // An output need only be aligned to its elements.
  b.branch(
      to.areAligned(getRun() * to.getElementBytes()),
      [&] { writeRuns(b, thread, to, tile, rows, getRun(), end, write); },
      [&] { writeRuns(b, thread, to, tile, rows, 1, end, write); });
}

void emitScatter(Emitter &b, const Thread &thread, ScatterOp op, Registers tile,
                 const RowNumbers &rows) {
  int64_t bytes = op.getTile().getType().getElementTypeBitWidth() / 8;
  // The lanes of a row of f32 already fill whole sectors.
  writeRows(
      b, thread, op, std::move(tile), rows, SharedLayout::kChunkBytes / bytes,
      /*tradesLanes=*/bytes < 4, [&](Value address, ValueRange run) {
        LLVM::StoreOp::create(b, b.pack(run), address, run.size() * bytes);
      });
}

void emitScatterAdd(Emitter &b, const Thread &thread, ScatterAddOp op,
                    Registers tile, const RowNumbers &rows) {
  bool isF32 = op.getTile().getType().getElementType().isF32();
  writeRows(b, thread, op, std::move(tile), rows,
            isF32 ? thread.gpu.getLimits().atomicAddWidth : 1,
            /*tradesLanes=*/true, [&](Value address, ValueRange run) {
              thread.gpu.addToGlobal(b, address, run);
            });
}

} // namespace mlac
