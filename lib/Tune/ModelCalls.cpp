#include "lib/Tune/ModelCalls.h"

#include "dialect/MLA/Cache.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace mlac::model;

namespace mlac::tune {

/// What engines use. A config does not say.
constexpr int64_t kPageSize = 64, kWindow = 128;

static bool has(const StockKernel &kernel, const std::string &option) {
  return kernel.name.options.contains(option);
}

/// Kernels with the same role differ only in clauses that cost little.
static std::string getRole(const StockKernel &kernel) {
  KernelName role = kernel.name;
  std::erase_if(role.options, [](const auto &option) {
    return !is_contained<StringRef>(
        {"batched", "cache", "indices", "values", "width", "window"},
        StringRef(option.first));
  });
  return role.str();
}

static bool isWorthTuning(const StockKernel &kernel) {
  return (kernel.name.family == "attention" ||
          kernel.name.family == "scores") &&
         !has(kernel, "by_request");
}

/// Most calls have a causal mask or a second cache, if they can.
static bool isMoreTypical(const StockKernel &kernel, const StockKernel &other) {
  auto isFull = [](const StockKernel &k) {
    return has(k, "causal") || has(k, "extra");
  };
  return isFull(kernel) && !isFull(other);
}

namespace {

/// Gives the shapes and ranges that the inputs' defaults cannot infer.
class CallWriter {
public:
  CallWriter(const ModelConfig &model, const StockKernel &kernel,
             const Traffic &traffic)
      : model(model), kernel(kernel), context(traffic.context),
        requests(has("batched") ? traffic.batch : 1),
        queries(has("batched") ? 1 : std::min(traffic.chunk, context)) {}

  run::InputOptions write();

private:
  bool has(const std::string &option) const {
    return tune::has(kernel, option);
  }
  bool isScores() const { return kernel.name.family == "scores"; }
  int64_t getBlock() const {
    return model.indexer ? std::max(model.indexer->block, model.indexer->pool)
                         : 1;
  }
  int64_t countKVHeads() const;
  void setShape(const std::string &name, ArrayRef<int64_t> shape) {
    inputs.shapes.push_back(name + "=" + run::formatShape(shape));
  }
  /// With the queries' leading axes.
  void setQueryShape(const std::string &name, int64_t heads, int64_t last);
  void fill(const std::string &name, int64_t value) {
    if (has(name))
      inputs.ranges.push_back(formatv("{0}={1}:{2}", name, value, value + 1));
  }
  void addView(const std::string &prefix, int64_t tokens);

  const ModelConfig &model;
  const StockKernel &kernel;
  int64_t context, requests, queries;
  run::InputOptions inputs;
};

} // namespace

constexpr int64_t kInferred = mlir::ShapedType::kDynamic;

int64_t CallWriter::countKVHeads() const {
  if (isScores())
    return 1;
  // A latent model's dense prefill expands the keys of every head.
  return has("values") && model.isLatent ? model.heads : model.kvHeads;
}

void CallWriter::setQueryShape(const std::string &name, int64_t heads,
                               int64_t last) {
  std::array shape{requests, queries, heads, last};
  setShape(name, ArrayRef(shape).drop_front(has("batched") ? 0 : 1));
}

void CallWriter::addView(const std::string &prefix, int64_t tokens) {
  int64_t pageSize = std::max(kPageSize, getBlock()), heads = countKVHeads();
  if (auto fixed = kernel.name.options.find("page_size");
      fixed != kernel.name.options.end())
    pageSize = std::stoll(fixed->second);
  int64_t pages = divideCeilSigned(tokens, pageSize);
  if (has(prefix + "paged"))
    setShape(prefix + "cache", {requests * pages, pageSize, heads, kInferred});
  else
    setShape(prefix + "cache", {requests * tokens, heads, kInferred});
  if (has(prefix + "table") && has("offsets"))
    setShape("table", {requests * pages});
  else if (has(prefix + "table"))
    setShape("table", {requests, pages});
  if (has(prefix + "indices") && model.indexer)
    setQueryShape(
        prefix + "indices", heads,
        std::min(model.indexer->topK, divideCeilSigned(tokens, getBlock())));
  else if (has(prefix + "indices"))
    setQueryShape(prefix + "indices", heads, tokens);
}

run::InputOptions CallWriter::write() {
  setQueryShape(
      "q", isScores() && model.indexer ? model.indexer->heads : model.heads,
      kInferred);
  addView("", has("extra") ? std::min(kWindow, context) : context);
  if (has("extra"))
    addView("extra_", context);
  for (const char *name : {"offsets", "query_offsets"})
    if (has(name))
      setShape(name, {requests + 1});
  if (has("q_interleaved")) {
    setShape("q_scales", {divideCeilSigned(queries, mla::kInterleavedRows), 1,
                          kInferred, kInferred});
    // These codes are finite and positive in every type of scale.
    inputs.ranges.emplace_back("q_scales=120:127");
    inputs.values.push_back(formatv("queries={0}", queries));
  }
  if (has("cumulative"))
    inputs.ranges.push_back(formatv("lengths=0:{0}", context + 1));
  else
    fill("lengths", context);
  fill("offset", context - queries);
  fill("starts", 0);
  fill("ends", context);
  if (isScores())
    inputs.values.push_back(
        formatv("columns={0}", divideCeilSigned(context, getBlock())));
  return inputs;
}

Expected<std::vector<ModelCall>> listCalls(const ModelConfig &model,
                                           ArrayRef<std::string> formats,
                                           const FormatTable &table,
                                           const Traffic &traffic) {
  Expected<std::vector<StockKernel>> kernels =
      listKernels(model, formats, table);
  if (!kernels)
    return kernels.takeError();
  std::vector<ModelCall> calls;
  for (const StockKernel &kernel : make_filter_range(*kernels, isWorthTuning)) {
    auto known = find_if(calls, [&](const ModelCall &call) {
      return getRole(call.kernel) == getRole(kernel);
    });
    if (known == calls.end())
      calls.push_back({kernel});
    else if (isMoreTypical(kernel, known->kernel))
      known->kernel = kernel;
  }
  for (ModelCall &call : calls)
    call.inputs = CallWriter(model, call.kernel, traffic).write();
  return calls;
}

} // namespace mlac::tune
