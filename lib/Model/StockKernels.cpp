#include "lib/Model/StockKernels.h"

#include "lib/Model/CacheArguments.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace mlac::model {

constexpr int64_t kDynamic = ShapedType::kDynamic;

namespace {

/// The optional operands and attributes that place queries in their requests.
struct QueryPositions {
  explicit QueryPositions(KernelBuilder &b)
      : queryOffsets(b.addOptionalArgument("query_offsets",
                                           getTensorType(1, b.getI32Type()))),
        causal(b.hasFlag("causal") ? b.getUnitAttr() : nullptr),
        offset(b.addOptionalArgument("offset", getTensorType(1, b.getI32Type()),
                                     b.getI32Type())),
        keyStride(b.getNumberOptionAttr("key_stride")) {}

  Value queryOffsets;
  UnitAttr causal;
  Value offset;
  IntegerAttr keyStride;
};

/// Builds the query and the views of attention or of index scores.
struct ReaderBuilder {
  explicit ReaderBuilder(KernelBuilder &b)
      : b(b), width(b.getNumberOption("width")),
        queryAxes(1 + b.hasFlag("batched")),
        queryStorage(b.getFormatOption("q", width)),
        query(
            b.addArgument("q", getRowsType(queryAxes + 1, queryStorage.rowSize,
                                           queryStorage.elementType))),
        decodedType(queryStorage.elementType.isF16() ? b.getF16Type()
                                                     : b.getBF16Type()) {}

  /// The names of the view's options and arguments start with `prefix`. Any
  /// indices pass through `mla.sort_indices` if it `sorts`.
  Value buildView(StringRef prefix, bool sorts = false);
  Type getViewType();

  KernelBuilder &b;
  int64_t width;
  /// The axes before the heads: queries, and requests if batched.
  int64_t queryAxes;
  RowStorage queryStorage;
  Value query;
  /// The views' element type: f16 if the query or a cache is, and else bf16.
  Type decodedType;
};

} // namespace

static UnitAttr getFlagAttr(KernelBuilder &b, const Twine &key) {
  return b.hasFlag(key) ? b.getUnitAttr() : nullptr;
}

static IntegerAttr getTypicalHeadsAttr(Builder &b, const StockKernel &kernel) {
  return kernel.typicalHeads ? b.getI32IntegerAttr(kernel.typicalHeads)
                             : nullptr;
}

static Value addOptionalSink(KernelBuilder &b) {
  return b.addOptionalArgument("sink", getTensorType(1, b.getF32Type()));
}

/// `[pages, 1, heads, bytes]`, for rows of `scales` scales.
static Type getInterleavedType(Builder &b, int64_t scales) {
  return RankedTensorType::get(
      {kDynamic, 1, kDynamic, mla::getInterleavedBytes(scales)}, b.getI8Type());
}

Type ReaderBuilder::getViewType() {
  if (mla::isValidWidth(width))
    return b.getType<mla::KVType>(width, decodedType);
  b.refuse("needs a 'width=' that is a multiple of " + Twine(mla::kWidthStep) +
           " up to " + Twine(mla::kMaxWidth));
  return b.getType<mla::KVType>(mla::kMaxWidth, decodedType);
}

Value ReaderBuilder::buildView(StringRef prefix, bool sorts) {
  Type i32 = b.getI32Type();
  CacheArguments cache(b, prefix, width);
  if (cache.storage.elementType.isF16())
    decodedType = b.getF16Type();
  Value rows = cache.addRows();
  Value indices = b.addOptionalArgument(
      prefix + "indices",
      RankedTensorType::get(getShape(queryAxes, {cache.kvHeads, kDynamic}),
                            i32));
  Value scales = cache.addScales();
  Value tensorScale = cache.addTensorScale();
  CacheArguments::Values values = cache.addValues();
  Value table = b.addOptionalArgument(
      prefix + "table",
      getTensorType(2 - b.hasOption(prefix + "offsets"), i32));
  Value offsets =
      b.addOptionalArgument(prefix + "offsets", getTensorType(1, i32));
  Value lengths = b.addOptionalArgument(
      prefix + "lengths",
      getTensorType(1 + b.hasFlag(prefix + "by_query"), i32));
  bool isCumulative = b.hasFlag(prefix + "cumulative");
  IntegerAttr block = b.getNumberOptionAttr(prefix + "block");
  if (sorts && indices)
    indices = mla::SortIndicesOp::create(
        b, cast<ShapedType>(indices.getType()).clone(i32), indices,
        std::exchange(lengths, nullptr));
  return mla::GatherKVOp::create(
      b, getViewType(), rows, indices, lengths, table, offsets, scales,
      tensorScale, values.rows, values.scales, cache.isPaged, isCumulative,
      block, cache.storage.format, values.format);
}

static void buildAttention(KernelBuilder &b, const StockKernel &kernel) {
  ReaderBuilder reader(b);
  Value view = reader.buildView("");
  if (b.hasFlag("extra")) {
    Value extra = reader.buildView("extra_");
    view = mla::ConcatKVOp::create(b, extra.getType(), ValueRange{view, extra});
  }
  QueryPositions positions(b);
  Value scale = b.addArgument("scale", b.getF32Type());
  Value sink = addOptionalSink(b);
  Value queryScale = b.addOptionalScale("q_scale");
  FloatAttr emptyLse;
  if (b.hasFlag("empty_positive"))
    emptyLse = b.getF32FloatAttr(std::numeric_limits<float>::infinity());
  UnitAttr batchInvariant = getFlagAttr(b, "batch_invariant");
  mla::LossyAttr lossy;
  if (auto kind = mla::symbolizeLossy(b.getWordOption("lossy", {"fp8", "fp4"})))
    lossy = b.getAttr<mla::LossyAttr>(*kind);

  int64_t valueWidth = b.getNumberOption("d_v");
  Type outType = getRowsType(reader.queryAxes + 1, valueWidth,
                             b.getTypeOption("out", reader.decodedType));
  Type lseType = getTensorType(reader.queryAxes + 1, b.getF32Type());
  auto op = mla::AttentionOp::create(
      b, outType, lseType, b.hasFlag("max_logits") ? lseType : nullptr,
      reader.query, view, scale, sink, positions.offset, positions.queryOffsets,
      queryScale, positions.causal, positions.keyStride,
      b.getNumberOptionAttr("window"), /*base2=*/nullptr, emptyLse,
      batchInvariant, getTypicalHeadsAttr(b, kernel),
      /*schedule=*/nullptr, lossy);
  b.addResult("out", op.getOut());
  b.addResult("lse", op.getLse());
  b.addResult("max_logits", op.getMaxLogits());
}

/// The scales of quantised queries, or null. `mla.index_scores` takes them in
/// rows, so interleaved scales are reordered first.
static Value buildQueryScales(KernelBuilder &b, const ReaderBuilder &reader) {
  const RowStorage &storage = reader.queryStorage;
  if (!storage.scalesPerRow)
    return nullptr;
  Type inRows = getRowsType(reader.queryAxes + 1, storage.scalesPerRow,
                            storage.scaleType);
  if (!b.hasFlag("q_interleaved"))
    return b.addArgument("q_scales", inRows);
  Value interleaved =
      b.addArgument("q_scales", getInterleavedType(b, storage.scalesPerRow));
  Value queries = b.addArgument("queries", b.getI32Type());
  return mla::ReorderScalesOp::create(b, inRows, interleaved, queries);
}

/// Gives `op` a score region that leaves each product as it is.
static void dropRelu(KernelBuilder &b, mla::IndexScoresOp op) {
  OpBuilder::InsertionGuard guard(b);
  Type index = b.getIndexType();
  SmallVector<Type> types{b.getF32Type(), index, index, index, index};
  Block *body = b.createBlock(&op.getScore(), {}, types,
                              SmallVector(types.size(), b.getLoc()));
  mla::YieldOp::create(b, body->getArgument(0));
}

static mla::IndexScoresOp addScores(KernelBuilder &b,
                                    const StockKernel &kernel) {
  ReaderBuilder reader(b);
  Value view = reader.buildView("", /*sorts=*/kernel.name.family == "select");
  Value columns = b.addArgument("columns", b.getI32Type());
  Value weights = b.addOptionalArgument(
      "weights", getTensorType(reader.queryAxes + 1, b.getF32Type()));
  IntegerAttr block = b.getNumberOptionAttr("score_block");
  Value queryScales = buildQueryScales(b, reader);
  Type boundType = getTensorType(reader.queryAxes, b.getI32Type());
  Value starts = b.addOptionalArgument("starts", boundType);
  Value ends = b.addOptionalArgument("ends", boundType);
  UnitAttr relative = getFlagAttr(b, "relative");
  UnitAttr clean = getFlagAttr(b, "clean");
  QueryPositions positions(b);
  auto op = mla::IndexScoresOp::create(
      b,
      getTensorType(reader.queryAxes + 2,
                    b.getTypeOption("scores", b.getF32Type())),
      /*lengths=*/Type(), reader.query, view, weights, queryScales, starts,
      ends, positions.offset, positions.queryOffsets, columns, block,
      reader.queryStorage.format, positions.causal, positions.keyStride,
      getFlagAttr(b, "unit_weights"), relative, clean, /*budget=*/nullptr,
      getTypicalHeadsAttr(b, kernel),
      /*schedule=*/nullptr);
  if (b.hasFlag("no_relu"))
    dropRelu(b, op);
  return op;
}

static void buildScores(KernelBuilder &b, const StockKernel &kernel) {
  b.addResult("out", addScores(b, kernel).getScores());
}

static void buildSelect(KernelBuilder &b, const StockKernel &kernel) {
  mla::IndexScoresOp op = addScores(b, kernel);
  Value scores = op.getScores(), table, pageSize;
  UnitAttr slots = getFlagAttr(b, "slots");
  // Candidates are to their columns what a page table is to positions.
  if (auto view = op.getView().getDefiningOp<mla::GatherKVOp>();
      view.getIndices() && !slots) {
    table = view.getIndices();
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(op);
    pageSize = arith::ConstantIntOp::create(b, view.getBlockSize(), 32);
  }
  Value k = b.addArgument("k", b.getI32Type());
  IntegerAttr first = b.getNumberOptionAttr("first");
  IntegerAttr last = b.getNumberOptionAttr("last");
  b.addResult("out",
              mla::TopKOp::create(
                  b, cast<ShapedType>(scores.getType()).clone(b.getI32Type()),
                  scores, k,
                  /*lengths=*/Value(), /*starts=*/Value(), table, pageSize,
                  first, last, /*keep_hidden=*/nullptr, slots,
                  getFlagAttr(b, "tail")));
}

static void buildTopK(KernelBuilder &b, const StockKernel &) {
  // The op refuses any larger rank. Clamping bounds the size of the types.
  constexpr int64_t kMaxRank = 4;
  int64_t rank = std::min(b.getNumberOption("rank"), kMaxRank + 1);
  int64_t windowRank = std::min(b.getNumberOption("window_rank", 1), kMaxRank);
  Type i32 = b.getI32Type();
  Value scores =
      b.addArgument("scores", getTensorType(rank, b.getTypeOption("scores")));
  Value k = b.addArgument("k", i32);
  Value lengths =
      b.addOptionalArgument("lengths", getTensorType(windowRank, i32));
  Value starts =
      b.addOptionalArgument("starts", getTensorType(windowRank, i32));
  Value table =
      b.addOptionalArgument("table", getTensorType(windowRank + 1, i32));
  Value pageSize = table ? b.addArgument("page_size", i32) : nullptr;
  IntegerAttr first = b.getNumberOptionAttr("first");
  IntegerAttr last = b.getNumberOptionAttr("last");
  b.addResult("out",
              mla::TopKOp::create(b, getTensorType(rank, i32), scores, k,
                                  lengths, starts, table, pageSize, first, last,
                                  getFlagAttr(b, "keep_hidden"),
                                  /*slots=*/nullptr, /*tail=*/nullptr));
}

/// Builds `store` or `gather`, which have the same options.
static void buildCacheAccess(KernelBuilder &b, const StockKernel &kernel) {
  bool isStore = kernel.name.family == "store";
  int64_t width = b.getNumberOption("width");
  CacheArguments cache(b, "", width, isStore);
  Type rowsType = RankedTensorType::get({kDynamic, cache.kvHeads, width},
                                        b.getTypeOption("rows"));
  Value stored = cache.addRows();
  Value slots =
      b.addArgument("slots", getTensorType(1, b.getTypeOption("slots")));
  Value scales = cache.addScales();
  Value tensorScale = cache.addTensorScale();
  if (isStore)
    mla::StoreKVOp::create(b, b.addArgument("rows", rowsType), stored, slots,
                           scales, tensorScale, cache.isPaged,
                           cache.storage.format);
  else
    b.addResult("out", mla::LoadKVOp::create(b, rowsType, stored, slots, scales,
                                             tensorScale, cache.isPaged,
                                             cache.storage.format));
}

static void buildQuantize(KernelBuilder &b, const StockKernel &) {
  int64_t width = b.getNumberOption("width");
  RowStorage storage = b.getFormatOption("format", width);
  Value rows =
      b.addArgument("rows", getRowsType(2, width, b.getTypeOption("rows")));
  SmallVector<Type, 1> scaleTypes;
  if (storage.scalesPerRow)
    scaleTypes.push_back(
        getRowsType(2, storage.scalesPerRow, storage.scaleType));
  else if (b.hasFlag("tensor_scale"))
    scaleTypes.push_back(RankedTensorType::get({1}, b.getF32Type()));
  auto op = mla::QuantizeOp::create(
      b, getRowsType(2, storage.rowSize, storage.elementType), scaleTypes, rows,
      storage.format);
  b.addResult("out", op.getCodes());
  for (Value scales : op.getFactors())
    b.addResult("scales", scales);
}

static void buildInterleave(KernelBuilder &b, const StockKernel &) {
  int64_t count = b.getNumberOption("count");
  SmallVector<int64_t> shape = getShape(2, count);
  if (b.hasFlag("paged"))
    shape.insert(shape.begin() + 1, mla::kInterleavedRows);
  Value scales =
      b.addArgument("scales", RankedTensorType::get(shape, b.getI8Type()));
  b.addResult("out", mla::ReorderScalesOp::create(
                         b, getInterleavedType(b, count), scales,
                         /*tokens=*/Value()));
}

static void buildMerge(KernelBuilder &b, const StockKernel &) {
  int64_t lseRank = 2 + b.hasFlag("batched");
  int64_t width = b.getNumberOption("d_v");
  Type partType = b.getTypeOption("outs"), f32 = b.getF32Type();
  Value outs = b.addArgument("outs", getRowsType(lseRank + 1, width, partType));
  Value lses = b.addArgument("lses", getTensorType(lseRank + 1, f32));
  Type outType = getRowsType(lseRank, width, b.getTypeOption("out", partType));
  auto op = mla::CombineOp::create(b, outType, getTensorType(lseRank, f32),
                                   /*max_logits=*/Type(), outs, lses,
                                   /*maxima=*/Value(), addOptionalSink(b),
                                   /*base2=*/false,
                                   /*empty_lse=*/FloatAttr());
  b.addResult("out", op.getOut());
  b.addResult("lse", op.getLse());
}

static llvm::Expected<OwningOpRef<func::FuncOp>>
buildKernel(const StockKernel &kernel, const FormatTable &formats) {
  static const std::map<StringRef,
                        void (*)(KernelBuilder &, const StockKernel &)>
      families{{"attention", buildAttention},
               {"gather", buildCacheAccess},
               {"interleave", buildInterleave},
               {"merge", buildMerge},
               {"quantize", buildQuantize},
               {"scores", buildScores},
               {"select", buildSelect},
               {"store", buildCacheAccess},
               {"topk", buildTopK}};
  KernelBuilder b(kernel.name, formats);
  if (auto family = families.find(kernel.name.family); family != families.end())
    family->second(b, kernel);
  else
    b.refuse("must start with one of " +
             llvm::join(llvm::make_first_range(families), ", "));
  return b.finish();
}

llvm::Expected<OwningOpRef<ModuleOp>>
buildKernels(ArrayRef<StockKernel> kernels, const FormatTable &formats) {
  OwningOpRef<ModuleOp> module =
      ModuleOp::create(UnknownLoc::get(&formats.getContext()));
  llvm::StringSet<> built;
  for (const StockKernel &kernel : kernels) {
    if (!built.insert(kernel.name.str()).second)
      continue;
    auto function = buildKernel(kernel, formats);
    if (!function)
      return function.takeError();
    module->push_back(function->release());
  }
  return module;
}

void printKernels(ModuleOp module, llvm::raw_ostream &os) {
  for (func::FuncOp function : module.getOps<func::FuncOp>()) {
    // An argument is printed under the name in its location, from which the
    // parser restores its `mla.name`.
    OwningOpRef<func::FuncOp> copy = function.clone();
    copy->removeArgAttrsAttr();
    copy->print(os, OpPrintingFlags().useLocalScope().printNameLocAsPrefix());
    os << "\n\n";
  }
}

} // namespace mlac::model
