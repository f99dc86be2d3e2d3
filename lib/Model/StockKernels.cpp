#include "lib/Model/StockKernels.h"

#include "lib/Model/ProgramWriter.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace mlac::model {

using Program = Expected<std::string>;

constexpr StringLiteral kList = "tensor<?xi32>", kOneScale = "tensor<1xf32>";

static std::string makeRows(int64_t dynamicAxes, int64_t width,
                            StringRef element) {
  return makeTensor(dynamicAxes, Twine(width) + "x" + element);
}

/// The last axis of the interleaved scales of a page.
static int64_t countInterleavedBytes(int64_t scales) {
  return 128 * alignTo(scales, 4);
}

namespace {

/// A cache among a function's arguments, whose names start with `prefix`.
struct Cache {
  Cache(ProgramWriter &w, StringRef prefix, int64_t width)
      : w(w), prefix(prefix), format(w.getFormat(prefix + "cache", width)),
        isPaged(w.has(prefix + "paged")),
        rowAxes(isPaged || w.has(prefix + "by_request") ? 2 : 1),
        heads(w.has(prefix + "one_head") || format.hasOneHead ? "1x" : "?x") {}

  /// With the cache's leading axes.
  std::string getType(const Twine &row) const {
    int64_t pageSize = isPaged ? w.getNumber(prefix + "page_size", 0) : 0;
    return asBuffer(pageSize
                        ? makeTensor(1, Twine(pageSize) + "x" + heads + row)
                        : makeTensor(rowAxes, heads + row));
  }
  std::string asBuffer(const std::string &tensor) const {
    return isWritten ? "memref" + tensor.substr(tensor.find('<')) : tensor;
  }
  std::string declare() {
    return w.argument(prefix + "cache",
                      getType(Twine(format.rowSize) + "x" + format.element));
  }
  /// The clauses that say how rows are stored.
  SmallVector<std::string> describe() {
    SmallVector<std::string> parts{isPaged ? "paged" : "",
                                   w.formatClause("format", format)};
    if (format.scalesApart)
      parts.push_back(w.clause("scales", prefix + "scales",
                               format.isInterleaved
                                   ? asBuffer("tensor<?x1x?x?xi8>")
                                   : getType("?x" + format.scaleElement)));
    parts.push_back(w.optionalClause("tensor_scale", prefix + "tensor_scale",
                                     kOneScale, "f32"));
    return parts;
  }

  ProgramWriter &w;
  StringRef prefix;
  NamedFormat format;
  bool isPaged;
  int64_t rowAxes;
  StringRef heads;
  bool isWritten = false;
};

/// What the ops that read views have in common.
struct Reader {
  Reader(ProgramWriter &w, int64_t typicalHeads)
      : w(w), width(w.getNumber("width")), queryAxes(1 + w.has("batched")),
        format(w.getFormat("q", width)),
        query(w.argument(
            "q", makeRows(queryAxes + 1, format.rowSize, format.element))),
        typicalHeads(typicalHeads) {}

  std::string addView(StringRef prefix);
  /// The clauses on requests and positions.
  SmallVector<std::string> describe() {
    return {
        w.optionalClause("query_offsets", "query_offsets", kList),
        w.flag("causal"), w.optionalClause("offset", "offset", kList, "i32"),
        w.count("key_stride"),
        typicalHeads ? formatv("typical_heads({0})", typicalHeads).str() : ""};
  }
  std::string getViewType() const {
    return formatv("!mla.kv<{0}x{1}>", width, element);
  }

  ProgramWriter &w;
  int64_t width, queryAxes;
  NamedFormat format;
  std::string query;
  int64_t typicalHeads;
  /// Of the decoded rows: f16 if anything is stored so.
  std::string element = format.element == "f16" ? "f16" : "bf16";
};

} // namespace

std::string Reader::addView(StringRef prefix) {
  Cache cache(w, prefix, width);
  if (cache.format.element == "f16")
    element = "f16";
  SmallVector<std::string> typed{cache.declare()}, parts = typed;
  if (w.has(prefix + "indices")) {
    typed.push_back(w.argument(prefix + "indices",
                               makeTensor(queryAxes, cache.heads + "?xi32")));
    parts.front() += "[" + typed.back() + "]";
  }
  parts.append(cache.describe());
  if (w.has(prefix + "values"))
    parts.push_back(w.clause(
        "values", prefix + "values",
        cache.getType(Twine(w.getNumber("d_v")) + "x" + cache.format.element)));
  parts.append(
      {w.count("block", prefix),
       w.optionalClause("table", prefix + "table",
                        makeTensor(2 - w.has(prefix + "offsets"), "i32")),
       w.optionalClause("offsets", prefix + "offsets", kList),
       w.optionalClause("lengths", prefix + "lengths",
                        makeTensor(1 + w.has(prefix + "by_query"), "i32")),
       w.flag("cumulative", prefix)});
  std::string view = ("%" + prefix + "view").str();
  w.addOp({{view, getViewType()}}, "gather_kv", parts, typed);
  return view;
}

static Program writeAttention(ProgramWriter &w, int64_t typicalHeads) {
  Reader reader(w, typicalHeads);
  std::string view = reader.addView("");
  if (w.has("extra")) {
    std::string views = view + ", " + reader.addView("extra_");
    view = "%views";
    w.addOp({{view, reader.getViewType()}}, "concat_kv", {views}, {});
  }
  SmallVector<std::string> parts = reader.describe();
  parts.insert(parts.begin(),
               formatv("%q, {0} scale({1})", view, w.argument("scale", "f32")));
  parts.append({w.optionalClause("sink", "sink", "tensor<?xf32>"),
                w.optionalClause("query_scale", "q_scale", kOneScale, "f32"),
                w.has("empty_positive") ? "empty_lse(0x7F800000)  // +inf" : "",
                w.flag("batch_invariant"), w.choice("lossy", {"fp8", "fp4"})});

  std::string ofHeads = makeTensor(reader.queryAxes + 1, "f32");
  SmallVector<ProgramWriter::Result, 3> results{
      {"%out", makeRows(reader.queryAxes + 1, w.getNumber("d_v"),
                        w.getElement("out", reader.element))},
      {"%lse", ofHeads}};
  SmallVector<std::string> returned{"%out", "%lse"};
  if (w.has("max_logits"))
    results.push_back({returned.emplace_back("%max_logits"), ofHeads});
  w.addOp(results, "attention", parts, {reader.query, view});
  return w.finish(returned);
}

/// The clause for the scales of quantised queries. Interleaved ones are first
/// put back in rows.
static std::string addQueryScales(ProgramWriter &w, const Reader &reader) {
  const NamedFormat &format = reader.format;
  std::string plain =
      makeRows(reader.queryAxes + 1, format.scalesApart, format.scaleElement);
  if (!w.has("q_interleaved"))
    return w.clause("query_scales", "q_scales", plain);
  std::string given = w.argument(
      "q_scales", formatv("tensor<?x1x?x{0}xi8>",
                          countInterleavedBytes(format.scalesApart)));
  w.addOp({{"%rows", plain}}, "reorder_scales",
          {given + " tokens(" + w.argument("queries", "i32") + ")"}, given);
  return "query_scales(%rows : " + plain + ")";
}

static Program writeScores(ProgramWriter &w, int64_t typicalHeads) {
  Reader reader(w, typicalHeads);
  std::string view = reader.addView(""),
              ofQueries = makeTensor(reader.queryAxes, "i32");
  SmallVector<std::string> parts{
      formatv("%q, {0} columns({1})", view, w.argument("columns", "i32")),
      w.optionalClause("weights", "weights",
                       makeTensor(reader.queryAxes + 1, "f32")),
      w.count("block", "score_"),
      w.formatClause("query_format", reader.format),
      reader.format.scalesApart ? addQueryScales(w, reader) : "",
      w.optionalClause("starts", "starts", ofQueries),
      w.optionalClause("ends", "ends", ofQueries),
      w.flag("relative"),
      w.flag("clean")};
  parts.append(reader.describe());
  w.addOp({{"%out", makeTensor(reader.queryAxes + 2, "f32")}}, "index_scores",
          parts, {reader.query, view});
  return w.finish({"%out"});
}

static Program writeTopK(ProgramWriter &w, int64_t) {
  constexpr int64_t kMaxRank = 4;
  int64_t rank = std::min(w.getNumber("rank"), kMaxRank + 1);
  int64_t windowAxes = std::min(w.getNumber("window_rank", 1), kMaxRank);
  std::string scores =
      w.argument("scores", makeTensor(rank, w.getElement("scores")));
  std::string ofRows = makeTensor(windowAxes, "i32");
  w.addOp(
      {{"%out", makeTensor(rank, "i32")}}, "topk",
      {scores + " k(" + w.argument("k", "i32") + ")",
       w.optionalClause("lengths", "lengths", ofRows),
       w.optionalClause("starts", "starts", ofRows),
       w.optionalClause("table", "table", makeTensor(windowAxes + 1, "i32")),
       w.has("table") ? "page_size(" + w.argument("page_size", "i32") + ")"
                      : "",
       w.count("first"), w.count("last"), w.flag("keep_hidden")},
      scores);
  return w.finish({"%out"});
}

static Program writeMove(ProgramWriter &w, bool isStore) {
  int64_t width = w.getNumber("width");
  Cache cache(w, "", width);
  cache.isWritten = isStore;
  std::string rows =
      makeTensor(1, cache.heads + Twine(width) + "x" + w.getElement("rows"));
  SmallVector<std::string> typed{
      cache.declare(),
      w.argument("slots", makeTensor(1, w.getElement("slots")))};
  SmallVector<std::string> parts = cache.describe();
  parts.insert(parts.begin(),
               isStore ? "%rows to %cache[%slots]" : "%cache[%slots]");
  if (!isStore) {
    w.addOp({{"%out", rows}}, "load_kv", parts, typed);
    return w.finish({"%out"});
  }
  typed.insert(typed.begin(), w.argument("rows", rows));
  w.addOp({}, "store_kv", parts, typed);
  return w.finish({});
}

static Program writeQuantize(ProgramWriter &w, int64_t) {
  int64_t width = w.getNumber("width");
  NamedFormat format = w.getFormat("format", width);
  std::string rows =
      w.argument("rows", makeRows(2, width, w.getElement("rows")));
  SmallVector<ProgramWriter::Result, 2> results{
      {"%out", makeRows(2, format.rowSize, format.element)}};
  SmallVector<std::string> returned{"%out"};
  if (format.scalesApart)
    results.push_back({returned.emplace_back("%scales"),
                       makeRows(2, format.scalesApart, format.scaleElement)});
  else if (w.has("tensor_scale"))
    results.push_back({returned.emplace_back("%scales"), kOneScale.str()});
  w.addOp(results, "quantize", {rows, w.formatClause("format", format)}, rows);
  return w.finish(returned);
}

static Program writeInterleave(ProgramWriter &w, int64_t) {
  int64_t count = w.getNumber("count");
  std::string scales =
      w.argument("scales", formatv("tensor<?x{0}?x{1}xi8>",
                                   w.has("paged") ? "128x" : "", count));
  w.addOp(
      {{"%out", formatv("tensor<?x1x?x{0}xi8>", countInterleavedBytes(count))}},
      "reorder_scales", scales, scales);
  return w.finish({"%out"});
}

static Program writeMerge(ProgramWriter &w, int64_t) {
  int64_t axes = 2 + w.has("batched"), width = w.getNumber("d_v");
  std::string element = w.getElement("outs");
  SmallVector<std::string> typed{
      w.argument("outs", makeRows(axes + 1, width, element)),
      w.argument("lses", makeTensor(axes + 1, "f32"))};
  w.addOp({{"%out", makeRows(axes, width, w.getElement("out", element))},
           {"%lse", makeTensor(axes, "f32")}},
          "combine",
          {"%outs, %lses", w.optionalClause("sink", "sink", "tensor<?xf32>")},
          typed);
  return w.finish({"%out", "%lse"});
}

Expected<std::string> writeProgram(const StockKernel &kernel) {
  static const std::map<StringRef, Program (*)(ProgramWriter &, int64_t)>
      families{{"attention", writeAttention},
               {"gather",
                [](ProgramWriter &w, int64_t) { return writeMove(w, false); }},
               {"interleave", writeInterleave},
               {"merge", writeMerge},
               {"quantize", writeQuantize},
               {"scores", writeScores},
               {"store",
                [](ProgramWriter &w, int64_t) { return writeMove(w, true); }},
               {"topk", writeTopK}};
  auto family = families.find(kernel.name.family);
  if (family == families.end())
    return createStringError("kernel '" + kernel.name.str() +
                             "' must start with one of " +
                             join(make_first_range(families), ", "));
  ProgramWriter writer(kernel.name);
  return family->second(writer, kernel.typicalHeads);
}

} // namespace mlac::model
