// JSON parsers recurse without a limit, so a text is looked at first.

#ifndef MLAC_RUNTIME_JSONNESTING_H
#define MLAC_RUNTIME_JSONNESTING_H

#include <cstdint>
#include <string_view>

namespace mlac::runtime {

inline bool nestsDeeperThan(std::string_view json, int64_t limit) {
  int64_t depth = 0;
  bool quoted = false, escaped = false;
  for (char c : json) {
    if (c == '"' && !escaped)
      quoted = !quoted;
    escaped = c == '\\' && !escaped;
    if (!quoted)
      depth += (c == '[' || c == '{') - (c == ']' || c == '}');
    if (depth > limit)
      return true;
  }
  return false;
}

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_JSONNESTING_H
