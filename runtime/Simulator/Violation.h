// How a model reports a broken rule.

#ifndef MLAC_RUNTIME_SIMULATOR_VIOLATION_H
#define MLAC_RUNTIME_SIMULATOR_VIOLATION_H

#include "runtime/Simulator/Image.h"

#include <sstream>
#include <stdexcept>

namespace mlac::sim {

/// Says what is wrong. The block adds where, and turns it into a Fault.
class Violation : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

inline std::ostream &operator<<(std::ostream &stream, const Site &site) {
  return stream << '\'' << site.instruction << "' at " << site.location;
}

template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void violate(const Parts &...parts) {
  throw Violation(concat(parts...));
}

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_VIOLATION_H
