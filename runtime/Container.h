// The checksummed container around a manifest and its code.

#ifndef MLAC_RUNTIME_CONTAINER_H
#define MLAC_RUNTIME_CONTAINER_H

#include "runtime/Manifest.h"

namespace mlac::runtime {

Manifest parseContainer(std::string_view bytes);

/// As parseContainer, with the path in every error.
Manifest readContainer(const char *path);

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_CONTAINER_H
