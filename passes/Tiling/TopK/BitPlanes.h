// How one block finds the entries with the largest keys among few enough to
// stay in registers, by a radix select: exactly, and in order.
//
// A thread loads 32 keys and transposes their bits, so that a word, or *plane*,
// has one bit of every key. One instruction then tests all 32:
//
//   keys   101 011 110 100   wanted = 2
//   bit 2    1   0   1   1   three have it: the bin is 1xx
//   bit 1    0   .   1   0   one has it, and is above the bin, now 10x
//   bit 0    1   .   .   0   one has it, and one more is wanted: the bin is 101
//
// A step takes two planes. Whatever the keys, there are at most 16 steps.

#ifndef MLAC_PASSES_TILING_TOPK_BITPLANES_H
#define MLAC_PASSES_TILING_TOPK_BITPLANES_H

#include "passes/Tiling/TopK/Entries.h"

namespace mlac {

/// As `selectByHistograms`, on a GPU, for at most `kWordBits` entries to a
/// thread.
Chosen selectByBitPlanes(const Threads &threads, const Entries &entries,
                         mlir::Value wanted, mlir::Value floor);

} // namespace mlac

#endif // MLAC_PASSES_TILING_TOPK_BITPLANES_H
