// Failures travel as exceptions up to the C API, which turns them into
// statuses.

#ifndef MLAC_RUNTIME_ERROR_H
#define MLAC_RUNTIME_ERROR_H

#include "mlac/runtime.h"

#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>

namespace mlac::runtime {

struct Error : std::runtime_error {
  Error(mlac_status status, const std::string &message)
      : std::runtime_error(message), status(status) {}

  mlac_status status;
};

template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

/// The message is built only here, so a check that passes allocates nothing.
template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(mlac_status status,
                                                 const Parts &...parts) {
  throw Error(status, concat(parts...));
}

/// Appends to a list such as "a, b, c".
inline void appendItem(std::string &list, const std::string &item) {
  list += list.empty() ? item : ", " + item;
}

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_ERROR_H
