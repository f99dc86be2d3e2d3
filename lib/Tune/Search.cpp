#include "lib/Tune/Search.h"

#include "lib/Tune/Build.h"
#include "lib/Tune/Timing.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using llvm::formatv;

namespace mlac::tune {
namespace {

/// A candidate that is right, with a call for each of the subject's workloads.
struct Entrant {
  Candidate candidate;
  std::vector<run::Loaded> code;
  std::vector<run::Call> calls;
  /// The compiler's warning, if it gave one.
  std::string remark;
};

struct Match {
  bool isWon;
  /// For each workload, in words.
  std::string times;
};

class Search {
public:
  Search(const Subject &subject, const SearchOptions &options, raw_ostream &out)
      : subject(subject), options(options), out(out) {}

  Expected<Outcome> run();

private:
  /// Those that are new and could be a preset's.
  std::vector<Candidate> sift(ArrayRef<Candidate> candidates);
  Error tryAll(ArrayRef<Candidate> candidates);
  /// Null, after saying why, unless the candidate runs and is right.
  Expected<std::shared_ptr<Entrant>> admit(const Candidate &candidate,
                                           MutableArrayRef<Build> builds);
  Error start(const std::shared_ptr<Entrant> &entrant);
  Error challenge(const std::shared_ptr<Entrant> &entrant);
  Expected<Outcome> finish();
  void report(const Candidate &candidate, const Twine &result,
              StringRef remark = "");

  const Subject &subject;
  const SearchOptions &options;
  raw_ostream &out;
  /// With the label of each.
  DenseMap<Attribute, std::string> tried;
  /// `initial` is the default, unless that fails.
  std::shared_ptr<Entrant> initial, best;
  size_t wrong = 0;
};

} // namespace

void Search::report(const Candidate &candidate, const Twine &result,
                    StringRef remark) {
  out << "  " << candidate.label << ": " << result
      << (remark.empty() ? "" : "; ") << remark << "\n";
}

static std::string formatTime(double seconds) {
  return formatv("{0:f1} us", seconds * 1e6);
}

/// A challenger must clearly win on some workload, and lose on none.
static Expected<Match> play(Entrant &challenger, Entrant &holder) {
  bool winsOne = false, losesOne = false;
  SmallVector<std::string> times;
  for (auto [own, other] : llvm::zip_equal(challenger.calls, holder.calls)) {
    Expected<Duel> result = duel(own, other);
    if (!result)
      return result.takeError();
    winsOne |= result->isClearWin;
    losesOne |= result->speedUp < 1 / kMargin;
    times.push_back(
        formatv("{0} ({1:f2}x)", formatTime(result->seconds), result->speedUp));
  }
  return Match{winsOne && !losesOne, llvm::join(times, ", ")};
}

Expected<std::shared_ptr<Entrant>>
Search::admit(const Candidate &candidate, MutableArrayRef<Build> builds) {
  auto entrant = std::make_shared<Entrant>();
  entrant->candidate = candidate;
  for (auto [workload, build] : llvm::zip_equal(subject.workloads, builds)) {
    Expected<run::Call> call = build.loaded
                                   ? workload->createCall(*build.loaded)
                                   : makeError("{0}", build.message);
    if (!call) {
      report(candidate, "skipped: " + toString(call.takeError()));
      return nullptr;
    }
    Expected<std::string> fault = workload->findFault(*call);
    if (!fault)
      return fault.takeError();
    if (!fault->empty()) {
      ++wrong;
      report(candidate, "WRONG: " + *fault);
      out << "    in " << workload->describe() << "\n    with "
          << Attribute(candidate.schedule) << "\n";
      // After a kernel's fault, a GPU refuses all work of the process.
      if (Error lost = run::toError(
              mlac_synchronize(build.loaded->device, /*stream=*/nullptr)))
        return makeError("the device is unusable after {0}: {1}",
                         candidate.label, toString(std::move(lost)));
      return nullptr;
    }
    entrant->code.push_back(std::move(*build.loaded));
    entrant->calls.push_back(std::move(*call));
    if (entrant->remark.empty())
      entrant->remark = build.message;
  }
  return entrant;
}

Error Search::start(const std::shared_ptr<Entrant> &entrant) {
  initial = best = entrant;
  SmallVector<std::string> times;
  if (options.isTimed)
    for (run::Call &call : entrant->calls) {
      Expected<double> seconds = measure(call);
      if (!seconds)
        return seconds.takeError();
      times.push_back(formatTime(*seconds));
    }
  report(entrant->candidate,
         (options.isTimed ? llvm::join(times, ", ") : "right") +
             (entrant->candidate.schedule == subject.getDefault()
                  ? ", the default"
                  : ""),
         entrant->remark);
  return Error::success();
}

Error Search::challenge(const std::shared_ptr<Entrant> &entrant) {
  Expected<Match> match =
      options.isTimed ? play(*entrant, *best) : Match{false, "right"};
  if (!match)
    return match.takeError();
  report(entrant->candidate,
         match->times + (match->isWon ? ", the best so far" : ""),
         entrant->remark);
  if (match->isWon)
    best = entrant;
  return Error::success();
}

std::vector<Candidate> Search::sift(ArrayRef<Candidate> candidates) {
  // Variations often lead back, but a preset should not vanish in silence.
  bool arePresets = tried.empty();
  std::vector<Candidate> fresh;
  for (const Candidate &candidate : candidates) {
    auto [known, isNew] =
        tried.try_emplace(candidate.schedule, candidate.label);
    std::string objection = subject.findObjection(candidate.schedule);
    if (isNew && objection.empty())
      fresh.push_back(candidate);
    else if (isNew)
      report(candidate, "skipped: " + objection);
    else if (arePresets && known->second != candidate.label)
      report(candidate, "the same as " + known->second);
  }
  return fresh;
}

Error Search::tryAll(ArrayRef<Candidate> candidates) {
  std::vector<Candidate> fresh = sift(candidates);
  if (fresh.empty())
    return Error::success();
  out << "  Compiling " << fresh.size() << "...\n";
  std::vector<std::string> programs;
  for (const Candidate &candidate : fresh) {
    subject.assign(candidate.schedule);
    for (const Workload *workload : subject.workloads)
      programs.push_back(printProgram(workload->getProgram()));
  }
  // All compiling ends before any timing, which it would disturb.
  std::vector<Build> builds = buildAll(programs, options.load);
  size_t each = subject.workloads.size();
  for (auto [index, candidate] : llvm::enumerate(fresh)) {
    auto entrant =
        admit(candidate, MutableArrayRef(builds).slice(index * each, each));
    if (!entrant)
      return entrant.takeError();
    if (!*entrant)
      continue;
    if (Error error = initial ? challenge(*entrant) : start(*entrant))
      return error;
  }
  return Error::success();
}

/// Among many candidates one may win by luck, so it must win once more.
Expected<Outcome> Search::finish() {
  if (best != initial) {
    Expected<Match> match = play(*best, *initial);
    if (!match)
      return match.takeError();
    if (match->isWon)
      return Outcome{best->candidate,
                     formatv("Chose {0}: {1} against {2}",
                             best->candidate.label, match->times,
                             initial->candidate.label),
                     wrong};
  }
  StringRef reason = initial->candidate.schedule == subject.getDefault()
                         ? "Kept the default, "
                         : "The default fails, so chose ";
  return Outcome{initial->candidate, reason.str() + initial->candidate.label,
                 wrong};
}

Expected<Outcome> Search::run() {
  constexpr int kMostRounds = 4;
  if (Error error = tryAll(subject.candidates))
    return error;
  if (!best)
    return makeError("no candidate runs and is right");
  // All knobs at once, to keep the processors busy. Once the best stops
  // changing, a round has nothing new.
  for (int round = 0; round < kMostRounds; ++round) {
    std::vector<Candidate> neighbours;
    for (Knob knob : options.knobs)
      llvm::append_range(neighbours, vary(best->candidate, knob,
                                          subject.conditions.kind.purpose));
    if (Error error = tryAll(neighbours))
      return error;
  }
  return finish();
}

Expected<Outcome> search(const Subject &subject, const SearchOptions &options,
                         raw_ostream &out) {
  return Search(subject, options, out).run();
}

} // namespace mlac::tune
