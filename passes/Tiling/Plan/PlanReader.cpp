#include "passes/Tiling/Plan/PlanReader.h"

#include "dialect/MLA/Signature.h"
#include "passes/Prepare/Presets.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlac::tile;
using llvm::formatv;

namespace mlac {

/// Leaves room in an i32 for the stream-K cost of all rows.
constexpr int64_t kMaxRows = int64_t(1) << 28;

static void requireView(Plan &plan, mla::GatherKVOp view) {
  if (Value offsets = view.getOffsets())
    plan.requireCountable("requests", {offsets, "", 0, /*surplus=*/1});
  plan.requireMatches(view.getAxisMatches());
  plan.requireCache(view.getStorage());
  plan.requireScales(view.getValueStorage());
  if (view.getIndices())
    plan.requireCountable("slots", view.getSlotAxis(),
                          kMaxCount / view.getBlockSize());
  if (Value table = view.getTable())
    plan.requireCountable("pages", mla::Axis::fromEnd(table, "", 1));
}

void requireReader(Plan &plan, mla::OnlineReduceOp op) {
  Emitter &b = plan.getEmitter();
  SmallVector<mla::GatherKVOp> views = mla::getGathers(op.getView());
  if (op.getQueryOffsets())
    plan.requireCountable("requests", *op.getRequestAxis());
  for (mla::GatherKVOp view : views)
    requireView(plan, view);
  plan.requireMatches(op.getAxisMatches());
  op.walk([&](mla::RowOp row) {
    if (row.decodes())
      plan.requireScales(row.getStorage());
  });

  std::string query = mla::getNameForCallers(op.getQuery());
  plan.requireCountable("heads", op.getHeadAxis());
  Value heads = plan.getSize(op.getHeadAxis());
  Value kvHeads = plan.getSize(views.front().getKVHeadAxis());
  plan.require(b.equal(b.rem(heads, kvHeads), 0),
               formatv("the {{0} heads of '{0}' are not a multiple of the {{1} "
                       "KV heads of '{1}'",
                       query, mla::getNameForCallers(views.front().getCache())),
               {heads, kvHeads});
  Value queries = plan.getSize(op.getQueryAxis());
  if (std::optional<mla::Axis> axis = op.getRequestAxis())
    queries = op.isBatched() ? b.mul(queries, plan.getSize(*axis))
                             : b.max(queries, plan.getSize(*axis));
  Value rows = b.mul(queries, heads);
  plan.require(b.atLeast(b.index(kMaxRows), rows),
               formatv("the queries of '{0}' have {{0} heads in all, but the "
                       "limit is {1}",
                       query, kMaxRows),
               rows);
}

void Variant::launch(Plan &plan,
                     function_ref<void(Kernel &, Value)> emitBody) const {
  Emitter &host = plan.getEmitter();
  std::string label = attr.getName().str();
  if (std::string limits = describeLimits(attr); !limits.empty())
    label += " (to " + limits + ")";
  if (planned.getSorted() && !attr.getSchedule().getMaxUnion())
    label += " (listed)";
  Value blocks = host.toIndex(host.select(isChosen, planned.getBlocks(), 0));
  plan.launch(label, attr.getSchedule(), blocks, [&](Kernel &kernel) {
    emitBody(kernel, kernel.receive(planned.getWork()));
  });
}

std::vector<Variant>
findVariants(const Reader &reader, Value heads, Value queries,
             function_ref<Workload(VariantAttr)> describe) {
  Emitter &b = reader.b;
  auto all = cast<ArrayAttr>(reader.op.getScheduleAttr());
  // Even one query has all the heads of a KV head's group.
  int64_t leastHeads = getConstantIntValue(reader.group).value_or(0);
  Value hasWork = b.less(
      b.i32(0), b.min(reader.countSequences(), reader.countTypicalRows()));
  Value no = b.constant(b.getI1Type(), 0),
        isOpen = b.constant(b.getI1Type(), 1);
  std::vector<Variant> variants;
  for (auto attr : all.getAsRange<VariantAttr>()) {
    if (attr.getSchedule().getMaxUnion() ||
        leastHeads > attr.getMaxHeads().value_or(leastHeads))
      continue;
    Value isChosen = isOpen, exceeds = no;
    for (auto [size, limit] : {std::pair(heads, attr.getMaxHeads()),
                               std::pair(queries, attr.getMaxQueries())})
      if (limit) {
        isChosen = b.bitAnd(b.atLeast(b.i32(*limit), size), isChosen);
        exceeds = b.bitOr(b.less(b.i32(*limit), size), exceeds);
      }
    if (!matchPattern(isChosen, m_Zero()))
      variants.push_back(
          {attr, describe(attr).plan(), b.bitAnd(hasWork, isChosen)});
    if (matchPattern(exceeds, m_Zero()))
      break;
    isOpen = b.bitAnd(exceeds, isOpen);
  }
  return variants;
}

} // namespace mlac
