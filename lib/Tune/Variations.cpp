#include "lib/Tune/Variations.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac::tune {
namespace {

using Setting = std::optional<int64_t>;

/// The fields of a schedule that vary.
struct Settings {
  explicit Settings(ScheduleAttr s)
      : tokens(s.getTokens()), resident(s.getResident()), splits(s.getSplits()),
        slack(s.getSlack()), roles(s.getRoles()) {}

  Setting tokens, resident, splits, slack;
  SmallVector<RoleAttr> roles;
};

class Variations {
public:
  explicit Variations(const Candidate &origin)
      : origin(origin), context(origin.schedule.getContext()),
        // The verifiers know each field's range, and are asked in silence.
        silence(context, [](Diagnostic &) {}) {}

  void addEach(StringRef name, Setting Settings::*field,
               ArrayRef<Setting> values);
  void addDepths();

  std::vector<Candidate> candidates;

private:
  void add(const std::string &change, const Settings &settings);
  auto getErrorFn() const {
    return [this] { return emitError(UnknownLoc::get(context)); };
  }

  const Candidate &origin;
  MLIRContext *context;
  ScopedDiagnosticHandler silence;
};

} // namespace

void Variations::add(const std::string &change, const Settings &settings) {
  ScheduleAttr s = origin.schedule;
  auto varied = ScheduleAttr::getChecked(
      getErrorFn(), context, s.getHeads(), settings.tokens.value_or(0),
      s.getQueries(), s.getMaxUnion(), settings.resident, s.getCluster(),
      s.getShare(), s.getPartials(), settings.splits, settings.slack,
      s.getFactors(), s.getSplit(), s.getUnroll(), s.getCommute(), s.getSwap(),
      s.getIssue(), ArrayRef(settings.roles));
  if (varied && varied != s)
    candidates.push_back({origin.label + ", " + change, varied});
}

void Variations::addEach(StringRef name, Setting Settings::*field,
                         ArrayRef<Setting> values) {
  for (Setting value : values) {
    Settings settings(origin.schedule);
    settings.*field = value;
    add(value ? llvm::formatv("{0} = {1}", name, *value).str()
              : "no " + name.str(),
        settings);
  }
}

/// Only of the channels whose steps state a depth: the others are not rings.
void Variations::addDepths() {
  for (auto [roleIndex, role] : llvm::enumerate(origin.schedule.getRoles()))
    for (auto [stepIndex, step] : llvm::enumerate(role.getSteps())) {
      Setting depth = step.getDepth();
      if (!depth)
        continue;
      for (int64_t slots : {*depth - 1, *depth + 1}) {
        SmallVector<StepAttr> steps(role.getSteps());
        steps[stepIndex] = StepAttr::getChecked(
            getErrorFn(), context, step.getPattern(), step.getAwait(),
            step.getLead(), Setting(slots), step.getInRegisters(),
            step.getInBoxes(), step.getTo());
        if (!steps[stepIndex])
          continue;
        Settings settings(origin.schedule);
        settings.roles[roleIndex] =
            RoleAttr::get(context, role.getName(), role.getWarps(),
                          role.getRegisters(), steps);
        add(llvm::formatv("{0} depth {1}", step.getPattern(), slots), settings);
      }
    }
}

std::vector<Candidate> vary(const Candidate &origin, Knob knob,
                            Purpose purpose) {
  Variations all(origin);
  int64_t tokens = origin.schedule.getTokens(),
          resident = origin.schedule.getResident().value_or(0);
  switch (knob) {
  case Knob::Tokens:
    all.addEach("tokens", &Settings::tokens, {tokens / 2, tokens * 2});
    break;
  case Knob::Resident:
    // The host's threads take blocks as they come free.
    if (!origin.schedule.getRoles().empty())
      all.addEach("resident", &Settings::resident,
                  {std::nullopt, resident - 1, resident + 1});
    break;
  case Knob::Depth:
    all.addDepths();
    break;
  case Knob::Splits:
    all.addEach("splits", &Settings::splits,
                {std::nullopt, 1, 2, 4, 8, 16, 32});
    break;
  case Knob::Slack:
    if (purpose == Purpose::Attention)
      all.addEach("slack", &Settings::slack, {std::nullopt, 1, 2, 3, 4});
    break;
  }
  return std::move(all.candidates);
}

} // namespace mlac::tune
