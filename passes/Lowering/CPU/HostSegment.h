#ifndef MLAC_PASSES_LOWERING_CPU_HOSTSEGMENT_H
#define MLAC_PASSES_LOWERING_CPU_HOSTSEGMENT_H

#include "dialect/Tile/Tile.h"

namespace mlac {

/// One segment of one row in the host's memory.
class HostSegment {
public:
  HostSegment(Emitter &b, tile::FetchOp op, mla::FormatAttr format,
              mla::SegmentAttr segment, mlir::Value row, mlir::Value outer);

  /// The value of the segment's element `index`, as an f32. `factor` is the
  /// scale of the whole tensor, or null.
  mlir::Value decode(mlir::Value index, mlir::Value factor);

private:
  mlir::Value load(mlir::Value first, mlir::Value index, mlir::FloatType type);

  Emitter &b;
  mla::SegmentAttr segment;
  mlir::Value codes, scales;
};

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_CPU_HOSTSEGMENT_H
