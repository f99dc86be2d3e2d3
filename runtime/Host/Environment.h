// The host's settings, which come from environment variables.

#ifndef MLAC_RUNTIME_HOST_ENVIRONMENT_H
#define MLAC_RUNTIME_HOST_ENVIRONMENT_H

#include "runtime/Error.h"

#include <charconv>
#include <cstdlib>
#include <optional>

namespace mlac::runtime {

/// Gives nothing if the variable is unset or empty.
template <typename Integer>
std::optional<Integer> readSetting(const char *name, Integer min, Integer max) {
  const char *variable = std::getenv(name);
  std::string_view text = variable ? variable : "";
  if (text.empty())
    return std::nullopt;
  Integer value = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || value < min || value > max)
    fail(MLAC_ERROR_ARGUMENT, name, " must be an integer from ", min, " to ",
         max, ", found '", text, "'");
  return value;
}

inline std::optional<int> readProcessorCount(const char *name) {
  constexpr int kMaxProcessors = 1024;
  return readSetting(name, 1, kMaxProcessors);
}

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_HOST_ENVIRONMENT_H
