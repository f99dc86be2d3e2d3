// How asynchronous matrix instructions are told where their operands are.

#ifndef MLAC_LIB_TARGET_NVIDIA_DESCRIPTORS_H
#define MLAC_LIB_TARGET_NVIDIA_DESCRIPTORS_H

#include "lib/Target/MatrixAtom.h"

namespace mlac::nvidia {

/// Describes fragments of one tile to the hardware, which applies any swizzle
/// to addresses itself.
class Descriptors {
public:
  enum Reader { Wgmma, Tcgen05 };

  Descriptors(Emitter &b, const SharedFragment &tile, mlir::Type element,
              Reader reader);

  /// An origin is at a multiple of eight rows, where the swizzle moves nothing.
  mlir::Value get(const SharedFragment &fragment);

private:
  Emitter &b;
  int64_t elementBytes;
  mlir::Value low, high;
};

} // namespace mlac::nvidia

#endif // MLAC_LIB_TARGET_NVIDIA_DESCRIPTORS_H
