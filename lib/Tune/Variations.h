// The schedules that differ from one in a single setting.

#ifndef MLAC_LIB_TUNE_VARIATIONS_H
#define MLAC_LIB_TUNE_VARIATIONS_H

#include "dialect/Tile/Tile.h"

namespace mlac::tune {

struct Candidate {
  /// The preset that it comes from, and what was changed.
  std::string label;
  tile::ScheduleAttr schedule;
};

enum class Knob : uint8_t { Tokens, Resident, Depth, Splits, Slack };

/// Each is a valid attribute, but the compiler may still refuse it.
std::vector<Candidate> vary(const Candidate &origin, Knob knob,
                            tile::Purpose purpose);

} // namespace mlac::tune

#endif // MLAC_LIB_TUNE_VARIATIONS_H
