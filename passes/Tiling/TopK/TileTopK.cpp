// `mla.topk`. A block selects from a row. Short rows get smaller blocks, which
// hold them in registers. If rows are few and long, each gets a cluster.
// Without clusters, a block then selects from one part of the row, and a second
// launch from what the parts chose.

#include "passes/Tiling/TopK/TileTopK.h"

#include "lib/Target/GpuTarget.h"
#include "passes/Tiling/TopK/BitPlanes.h"
#include "passes/Tiling/TopK/Histograms.h"
#include "passes/Tiling/TopK/TopKRow.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// The blocks for short rows: their labels, and their groups of lanes.
constexpr std::array<std::pair<llvm::StringLiteral, int64_t>, 2> kShortBlocks{
    {{"top-k (warp)", 1}, {"top-k (short)", 8}}};
constexpr int64_t kClusterBlocks = 8, kClusterGroups = 8, kClusterResident = 2;
/// A row gets a cluster if it has one of these: so many processors to itself,
/// and so many columns.
constexpr std::array<std::pair<int64_t, int64_t>, 3> kWorthCluster{
    {{8, 0}, {4, 48'000}, {2, 384'000}}};
constexpr int64_t kMaxRowParts = 32;
/// Shorter rows are not worth a second launch, nor shorter parts a block.
constexpr int64_t kMinSplitLength = 40'000, kMinPartLength = 8'000;

/// A power of two up to `most`, such that there are about as many scores in a
/// part as the parts choose together. All are indices.
static Value countParts(Emitter &b, Value length, Value k, Value most) {
  Value parts = b.index(1);
  for (int64_t count = 2; count <= kMaxRowParts; count *= 2) {
    Value least = b.max(b.mul(k, count * count),
                        std::max(count * kMinPartLength, kMinSplitLength));
    parts = b.select(b.bitAnd(b.atLeast(most, count), b.atLeast(length, least)),
                     b.index(count), parts);
  }
  return parts;
}

namespace {

/// What the parts of each row chose: `[rows, parts * k]`.
struct Choices {
  Value keys, positions;
};

/// What all launches know.
struct TopK {
  mla::TopKOp op;
  Chunk chunk;
  /// The op's rows and the chunk's, and the most parts that one may have.
  Value rows, chunkRows, parts;
  Choices choices;
  /// In a chain, the plan's reader of the keys.
  const Reader *scorer;

  TopK passTo(Kernel &kernel) const {
    return {op,
            chunk.passTo(kernel),
            kernel.receive(rows),
            kernel.receive(chunkRows),
            kernel.receive(parts),
            {kernel.receive(choices.keys), kernel.receive(choices.positions)},
            scorer};
  }
  /// Emits `body` for the chunk's row `inChunk` and its number of parts, if the
  /// op has that row.
  void withRow(Kernel &kernel, Value inChunk,
               function_ref<void(TopKRow &, Value)> body) const;
};

} // namespace

void TopK::withRow(Kernel &kernel, Value inChunk,
                   function_ref<void(TopKRow &, Value)> body) const {
  Emitter &b = kernel.b;
  Value number = chunk.number
                     ? b.add(b.mul(b.toI32(chunk.number), chunkRows), inChunk)
                     : inChunk;
  std::optional<Reader> reader;
  std::optional<Scores> source;
  if (scorer) {
    int64_t last = cast<ShapedType>(chunk.scores.getType()).getRank() - 1;
    source.emplace(Scores{
        reader.emplace(kernel, *scorer), *mla::ScoreOutput::of(scorer->op),
        chunk, b.toI32(b.createOrFold<memref::DimOp>(chunk.scores, last))});
  }
  b.when(b.less(number, rows), [&] {
    TopKRow row(b, kernel.scope, op, chunk.scores, number, inChunk,
                source ? &*source : nullptr);
    auto count = [&] {
      return SmallVector{b.toI32(countParts(
          b, b.toIndex(row.length), b.toIndex(row.k), b.toIndex(parts)))};
    };
    body(row, b.choose(b.atLeast(parts, 2), count, parts).front());
  });
}

static void emitShort(Kernel &kernel, const Target &target, const TopK &top,
                      int64_t groups) {
  Emitter &b = kernel.b;
  Threads threads(b, target, groups);
  top.withRow(kernel, BlockIdOp::create(b), [&](TopKRow &row, Value) {
    row.findEnds(threads);
    auto load = [&](Value entry) { return row.load(entry); };
    auto getKey = [&](Value word, Value entry) {
      return row.getKey(word, entry);
    };
    row.write(threads,
              selectByBitPlanes(threads, {row.length, load, getKey},
                                b.min(row.k, row.length), b.i32(kNaNKey)),
              std::identity());
  });
}

/// Selects from `count` of the row's positions, from `first` on.
static Chosen selectFrom(const Threads &threads, const TopKRow &row,
                         Value first, Value count, Value floor,
                         int64_t blocks = 1) {
  Emitter &b = threads.b;
  auto load = [&](Value entry) { return row.load(b.add(first, entry)); };
  auto getKey = [&](Value word, Value entry) {
    return row.getKey(word, b.add(first, entry));
  };
  auto reaches = [&](Value word, Value entry, Value low) {
    return row.reaches(word, b.add(first, entry), low);
  };
  Value total = blocks > 1 ? row.length : count;
  return selectByHistograms(threads, {count, load, getKey, reaches},
                            b.min(row.k, total), floor, blocks, total);
}

static void emitCluster(Kernel &kernel, const Target &target, const TopK &top) {
  Emitter &b = kernel.b;
  kernel.getOp().setCluster(kClusterBlocks);
  kernel.getOp()->setAttr(TileDialect::kResidentAttr,
                          b.getI64IntegerAttr(kClusterResident));
  Threads threads(b, target, kClusterGroups);
  top.withRow(kernel, BlockIdOp::create(b), [&](TopKRow &row, Value) {
    row.findEnds(threads);
    auto [first, count] = divideEntries(b, row.length, kClusterBlocks);
    row.write(
        threads,
        selectFrom(threads, row, first, count, b.i32(kNaNKey), kClusterBlocks),
        [&](Value entry) { return b.add(first, entry); });
  });
}

static void emitParts(Kernel &kernel, const Target &target, const TopK &top) {
  Emitter &b = kernel.b;
  Threads threads(b, target);
  Value block = BlockIdOp::create(b);
  Value inChunk = b.div(block, top.parts), part = b.rem(block, top.parts);
  auto select = [&](TopKRow &row, Value parts) {
    row.findEnds(threads);
    Value size = b.ceilDiv(row.length, parts), first = b.mul(part, size);
    Value count = b.min(size, b.sub(row.length, first));
    // A part keeps what is hidden, so that it has all k for the merge to read.
    Value isWhole = b.equal(parts, 1);
    Chosen chosen = selectFrom(threads, row, first, count,
                               b.select(isWhole, b.i32(kNaNKey), kHiddenKey));
    auto getPosition = [&](Value place) {
      return b.add(first, chosen.entries.get(place));
    };
    auto keep = [&](Value place, Value key) {
      SmallVector<Value> at{b.toIndex(inChunk),
                            b.toIndex(b.add(b.mul(part, row.k), place))};
      memref::StoreOp::create(b, key, top.choices.keys, at);
      memref::StoreOp::create(b, getPosition(place), top.choices.positions, at);
    };
    b.branch(
        isWhole, [&] { row.write(threads, chosen, std::identity()); },
        // Every part is longer than k.
        [&] {
          threads.load(
              row.k,
              [&](Value place) {
                Value position = getPosition(place);
                return row.getKey(row.load(position), position);
              },
              keep);
        });
  };
  top.withRow(kernel, inChunk, [&](TopKRow &row, Value parts) {
    b.when(b.less(part, parts), [&] { select(row, parts); });
  });
}

static void emitMerge(Kernel &kernel, const Target &target, const TopK &top) {
  Emitter &b = kernel.b;
  Threads threads(b, target);
  Value inChunk = BlockIdOp::create(b);
  auto load = [&](Value tensor, Value entry) -> Value {
    return memref::LoadOp::create(
        b, tensor, ValueRange{b.toIndex(inChunk), b.toIndex(entry)});
  };
  top.withRow(kernel, inChunk, [&](const TopKRow &row, Value parts) {
    b.when(b.atLeast(parts, 2), [&] {
      auto getKey = [&](Value entry) { return load(top.choices.keys, entry); };
      row.write(
          threads,
          selectByHistograms(threads, {b.mul(parts, row.k), getKey}, row.k,
                             b.i32(kNaNKey)),
          [&](Value entry) { return load(top.choices.positions, entry); });
    });
  });
}

/// Of the axes of `op`'s rows from `first` on, as an index.
static Value countRows(Plan &plan, mla::TopKOp op, int64_t first = 0) {
  Value rows = plan.getEmitter().index(1);
  for (int64_t axis : llvm::seq(first, op.getRowRank()))
    rows =
        plan.getEmitter().mul(plan.getSize({op.getScores(), "", axis}), rows);
  return rows;
}

void declareTopK(Plan &plan, mla::TopKOp op) {
  plan.requireMatches(op.getAxisMatches());
  plan.requireCountable("columns", op.getColumnAxis());
  Value rows = countRows(plan, op);
  plan.requireAtMost(op.getScores(), rows, "rows", kMaxCount / 2);
  if (op.getPageSize())
    plan.getCount("page_size", op.getPageSize(), 1, kMaxCount);

  SmallVector<Value> sizes;
  for (int64_t axis : llvm::seq(op.getRowRank()))
    sizes.push_back(plan.getSize({op.getScores(), "", axis}));
  if (op.getK())
    sizes.push_back(plan.getEmitter().add(
        plan.getCount("k", op.getK(), 0, mla::kMaxTopK), op.getTail()));
  plan.addResult(op, sizes);
}

void launchTopK(Plan &plan, mla::TopKOp op, const Chunk &chunk) {
  Emitter &host = plan.getEmitter();
  Value k = plan.getSize(mla::Axis::fromEnd(op, "", 1));
  Value rows = countRows(plan, op);
  Value chunkRows = chunk.number
                        ? host.mul(host.toIndex(chunk.size),
                                   countRows(plan, op, op.getRowRank() - 1))
                        : rows;
  Value columns = plan.getSize(op.getColumnAxis());
  const GpuTarget *gpu = plan.getTarget().asGpu();
  bool hasClusters = gpu && gpu->getClusters();
  Value processors =
      host.div(ProcessorsOp::create(host), host.max(chunkRows, 1));
  Value parts =
      hasClusters ? host.index(1) : countParts(host, columns, k, processors);
  Value active = host.select(host.equal(k, 0), host.index(0), chunkRows);
  Value splitRows = host.select(host.equal(parts, 1), host.index(0), active);
  auto addChoices = [&] {
    return plan.addWorkspace({splitRows, host.mul(parts, k)},
                             host.getI32Type());
  };
  std::optional<Reader> scorer;
  if (auto source = mla::ScoreOutput::of(op.getScores().getDefiningOp()))
    scorer.emplace(host, plan.getScope(),
                   cast<mla::OnlineReduceOp>(source->op));
  TopK top{op,
           chunk,
           host.toI32(rows),
           host.toI32(chunkRows),
           host.toI32(parts),
           {addChoices(), addChoices()},
           scorer ? &*scorer : nullptr};
  if (gpu)
    for (auto [label, least] : kShortBlocks) {
      int64_t groups =
          std::max(least, gpu->getLimits().warpSize / Threads::kWordLanes);
      Value fits =
          host.less(columns, groups * Threads::kWordLanes * kWordBits + 1);
      plan.launch(label, nullptr, host.select(fits, active, 0),
                  [&](Kernel &kernel) {
                    emitShort(kernel, *gpu, top.passTo(kernel), groups);
                  });
      active = host.select(fits, host.index(0), active);
    }
  if (hasClusters) {
    Value pays = host.constant(host.getI1Type(), 0);
    for (auto [spare, length] : kWorthCluster)
      pays = host.bitOr(host.bitAnd(host.atLeast(processors, spare),
                                    host.atLeast(columns, length)),
                        pays);
    plan.launch(
        "top-k (cluster)", nullptr,
        host.select(pays, host.mul(active, kClusterBlocks), 0),
        [&](Kernel &kernel) { emitCluster(kernel, *gpu, top.passTo(kernel)); });
    active = host.select(pays, host.index(0), active);
  }
  plan.launch("top-k", nullptr, host.mul(active, parts), [&](Kernel &kernel) {
    emitParts(kernel, plan.getTarget(), top.passTo(kernel));
  });
  plan.launch("top-k (merge)", nullptr, splitRows, [&](Kernel &kernel) {
    emitMerge(kernel, plan.getTarget(), top.passTo(kernel));
  });
}

void planTopK(Plan &plan, mla::TopKOp op) {
  declareTopK(plan, op);
  if (!op->use_empty())
    launchTopK(plan, op, {.scores = plan.getScope()[op.getScores()]});
}

} // namespace mlac
