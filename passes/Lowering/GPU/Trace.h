// What a traced function writes to its last result, which is `[tracks,
// kTrackLength]` of i64.
//
// A *track* is what one role of one block did. Each of its *records* is two
// 32-bit numbers, of which a *name* is a place in the plan's `mla_tile.trace`:
//
//   record   high half         low half
//   0        kernel's name     role's name
//   1        block             nanoseconds in a tick
//   2...     activity's name   the tick at which it began
//
// An activity lasts until the next one, and the last is `kEnd`.

#ifndef MLAC_PASSES_LOWERING_GPU_TRACE_H
#define MLAC_PASSES_LOWERING_GPU_TRACE_H

#include "llvm/ADT/StringRef.h"

namespace mlac::trace {

/// A full track drops all further activities but the end.
inline constexpr int64_t kTrackLength = 4096, kHeaderLength = 2;
/// Of a larger launch, this many are traced, evenly spread.
inline constexpr int64_t kMaxBlocks = 256;

/// Each wait's name starts so. Other activities are stages, or these three.
inline constexpr llvm::StringLiteral kWait = "wait for ";
inline constexpr llvm::StringLiteral kSetUp = "set up", kRun = "run",
                                     kEnd = "end";

} // namespace mlac::trace

#endif // MLAC_PASSES_LOWERING_GPU_TRACE_H
