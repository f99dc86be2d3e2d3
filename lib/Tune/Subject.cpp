#include "lib/Tune/Subject.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlac::tile;
using llvm::formatv;

namespace mlac::tune {

/// The most that `max_heads` and `max_queries` can say.
constexpr int64_t kMaxLimit = 256;

std::string Subject::describe() const {
  const auto &[kind, maxHeads, maxQueries] = conditions;
  std::string text =
      formatv("{0} over {1} keys of {2} bytes", stringifyPurpose(kind.purpose),
              kind.isEncoded ? "encoded" : "plain", kind.keyBytes);
  if (kind.purpose == Purpose::Attention)
    text += formatv(", {0}values {1} wide", kind.hasValues ? "own " : "",
                    kind.valueWidth);
  text +=
      maxHeads ? formatv(", to {0} heads", *maxHeads).str() : ", many heads";
  if (maxQueries)
    text += formatv(", to {0} queries", *maxQueries);
  return text;
}

std::string Subject::findObjection(ScheduleAttr schedule) const {
  // With no limit, it must take every call that the default takes.
  int64_t needed =
      conditions.maxHeads.value_or(getDefault().getHeadsPerQuery());
  if (conditions.kind.purpose == Purpose::Attention ||
      schedule.getHeadsPerQuery() >= needed)
    return "";
  return formatv("a query has {0} heads in its tile, but needs {1}",
                 schedule.getHeadsPerQuery(), needed);
}

void Subject::assign(ScheduleAttr schedule) const {
  for (mla::ReaderOp op : ops)
    op.setScheduleAttr(schedule);
}

std::string Subject::printPreset(const Target &target, ScheduleAttr schedule,
                                 StringRef note) const {
  std::string text;
  llvm::raw_string_ostream os(text);
  // A name may hold a line break, which would end the comment.
  auto comment = [&](StringRef line) {
    os << "// ";
    llvm::printEscapedString(line, os);
    os << "\n";
  };
  for (const Workload *workload : workloads)
    comment(workload->describe());
  comment(note);

  const auto &[kind, maxHeads, maxQueries] = conditions;
  os << "mla_tile.preset \"tuned\" for " << stringifyPurpose(kind.purpose)
     << " needs [\"" << target.getName() << "\"] {"
     << (kind.isEncoded ? "encoded, " : "")
     << (kind.hasValues ? "own_values, " : "") << (kind.hasRuns ? "runs, " : "")
     << (kind.isLossy ? "lossy, " : "") << "max_key_bytes = " << kind.keyBytes;
  if (kind.purpose == Purpose::Attention)
    os << formatv(", min_value_width = {0}, max_value_width = {0}",
                  kind.valueWidth);
  if (maxHeads)
    os << ", max_heads = " << *maxHeads;
  if (maxQueries)
    os << ", max_queries = " << *maxQueries;
  os << "}\n    = " << Attribute(schedule) << "\n";
  return text;
}

/// The heads and the queries that a plan holds against its variants' limits.
static std::pair<int64_t, int64_t> measureCall(mla::ReaderOp op,
                                               const Workload &workload) {
  mla::GatherKVOp view = mla::getGathers(op.getView()).front();
  int64_t group = std::max<int64_t>(workload.count(op.getHeadAxis()) /
                                        workload.count(view.getKVHeadAxis()),
                                    1);
  int64_t queries = workload.count(op.getQueryAxis());
  if (op.getQueryOffsets())
    queries = llvm::divideCeilSigned(
        queries, std::max<int64_t>(workload.count(*op.getRequestAxis()), 1));
  if (view.getIndices() || op.getComputation().isBatchInvariant)
    queries = 1;
  return {getPurpose(op) == Purpose::TokenScores ? group : group * queries,
          queries};
}

static Candidate makeCandidate(StringRef name, ScheduleAttr schedule) {
  std::string label =
      formatv("{0} {1}x{2}", name, schedule.getHeads(), schedule.getTokens());
  if (std::optional<int64_t> queries = schedule.getQueries())
    label += formatv(" for {0} queries", *queries);
  if (llvm::any_of(schedule.getRoles(), [](RoleAttr role) {
        return llvm::any_of(role.getSteps(),
                            std::mem_fn(&StepAttr::getInBoxes));
      }))
    label += " in boxes";
  return {label, schedule};
}

static Expected<Subject> makeSubject(mla::ReaderOp op, const Workload &workload,
                                     Presets &presets, Presets &rivals,
                                     const Target &target) {
  std::optional<SmallVector<VariantAttr>> variants =
      presets.select("", target, op);
  if (!variants)
    return makeError("there is no schedule to start from");
  auto [heads, queries] = measureCall(op, workload);
  // The last variant has no limits.
  VariantAttr serving = *llvm::find_if(*variants, [&](VariantAttr variant) {
    return heads <= variant.getMaxHeads().value_or(heads) &&
           queries <= variant.getMaxQueries().value_or(queries);
  });

  Conditions conditions{OpKind(op, target)};
  Purpose purpose = conditions.kind.purpose;
  // Only the last variant of index scores may serve more heads than its tile.
  if (heads <= (purpose == Purpose::Attention
                    ? kMaxLimit
                    : serving.getSchedule().getHeadsPerQuery()))
    conditions.maxHeads = heads;
  // Other ops' queries count among their heads.
  if (serving.getMaxQueries() ||
      (purpose == Purpose::TokenScores && queries <= kMaxLimit))
    conditions.maxQueries = queries;

  Subject subject{conditions,
                  {makeCandidate(serving.getName(), serving.getSchedule())}};
  for (PresetOp preset : rivals.list(target, op))
    subject.candidates.push_back(
        makeCandidate(preset.getName(), preset.getSchedule()));
  return subject;
}

Expected<std::vector<Subject>> findSubjects(MutableArrayRef<Workload> workloads,
                                            Presets &presets, Presets &rivals,
                                            const Target &target) {
  std::vector<Subject> subjects;
  for (Workload &workload : workloads)
    for (mla::ReaderOp op : workload.getFunction().getOps<mla::ReaderOp>()) {
      if (op.getScheduleAttr()) {
        emitWarning(op.getLoc(), "this op names its schedule, so is not tuned");
        continue;
      }
      Expected<Subject> own =
          makeSubject(op, workload, presets, rivals, target);
      if (!own)
        return own.takeError();
      auto known = llvm::find_if(subjects, [&](const Subject &subject) {
        return subject.conditions == own->conditions;
      });
      Subject &subject = known == subjects.end()
                             ? subjects.emplace_back(std::move(*own))
                             : *known;
      subject.ops.push_back(op);
      if (!llvm::is_contained(subject.workloads, &workload))
        subject.workloads.push_back(&workload);
    }
  return subjects;
}

} // namespace mlac::tune
