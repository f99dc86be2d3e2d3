// What is tuned: the ops that one preset will serve.

#ifndef MLAC_LIB_TUNE_SUBJECT_H
#define MLAC_LIB_TUNE_SUBJECT_H

#include "lib/Tune/Variations.h"
#include "lib/Tune/Workload.h"
#include "passes/Prepare/Presets.h"

namespace mlac::tune {

/// A measured preset's conditions.
struct Conditions {
  bool operator==(const Conditions &) const = default;

  OpKind kind;
  std::optional<int64_t> maxHeads, maxQueries;
};

struct Subject {
  tile::ScheduleAttr getDefault() const { return candidates.front().schedule; }
  /// In words.
  std::string describe() const;
  /// Why a preset with these conditions could not have `schedule`; else empty.
  std::string findObjection(tile::ScheduleAttr schedule) const;
  /// Gives the ops `schedule`, which may be null.
  void assign(tile::ScheduleAttr schedule) const;
  /// A preset as MLIR text, under a comment that ends with `note`.
  std::string printPreset(const Target &target, tile::ScheduleAttr schedule,
                          llvm::StringRef note) const;

  Conditions conditions;
  /// The schedule that the calls have untuned, and then its first rivals.
  std::vector<Candidate> candidates;
  llvm::SmallVector<mla::ReaderOp> ops;
  llvm::SmallVector<Workload *> workloads;
};

/// Groups the ops that conditions cannot tell apart. Ops that name their own
/// schedule are left out, since no preset would change it. `presets` decide
/// the defaults, and may be the same as `rivals`.
Expected<std::vector<Subject>>
findSubjects(llvm::MutableArrayRef<Workload> workloads, Presets &presets,
             Presets &rivals, const Target &target);

} // namespace mlac::tune

#endif // MLAC_LIB_TUNE_SUBJECT_H
