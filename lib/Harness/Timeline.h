// What a traced call recorded, as a file for Perfetto and as a summary.

#ifndef MLAC_LIB_HARNESS_TIMELINE_H
#define MLAC_LIB_HARNESS_TIMELINE_H

#include "lib/Harness/Support.h"

namespace mlac::run {

class Timeline {
public:
  /// Both are as passes/Lowering/GPU/Trace.h describes them. `names` must
  /// outlive this.
  Timeline(llvm::ArrayRef<int64_t> records, llvm::ArrayRef<std::string> names);

  /// In the Trace Event Format, with a process for each block.
  void writeJson(llvm::raw_ostream &os) const;
  /// When each launch ran, and what each of its roles spent most time on.
  void summarize(llvm::raw_ostream &os) const;

private:
  /// In nanoseconds, from when the first block started.
  struct Span {
    llvm::StringRef activity;
    int64_t start, end;
  };
  struct Track {
    llvm::StringRef kernel, role;
    uint32_t block;
    std::vector<Span> spans;
    bool isFull = false;
  };

  static void summarizeRole(llvm::ArrayRef<const Track *> tracks,
                            llvm::raw_ostream &os);

  /// In the order of the launches.
  std::vector<Track> tracks;
};

} // namespace mlac::run

#endif // MLAC_LIB_HARNESS_TIMELINE_H
