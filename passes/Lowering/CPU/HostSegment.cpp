#include "passes/Lowering/CPU/HostSegment.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "passes/Lowering/Decode.h"
#include "passes/Lowering/RowAddresses.h"
#include "passes/Support/Interleaving.h"

using namespace mlir;

namespace mlac {

HostSegment::HostSegment(Emitter &b, tile::FetchOp op, mla::FormatAttr format,
                         mla::SegmentAttr segment, Value row, Value outer)
    : b(b), segment(segment) {
  Value zero = b.i32(0);
  codes = RowAddresses(b, op, format, segment.getOffset())
              .get(row, outer, zero, /*space=*/0);
  if (mla::ScaleAttr scale = segment.getScale())
    scales = RowAddresses::ofScales(b, op, format, scale, op.getScales())
                 .get(row, outer, zero, /*space=*/0);
}

Value HostSegment::load(Value first, Value index, FloatType type) {
  unsigned width = type.getWidth(), unit = std::max(width, 8U);
  Value bit = b.mul(index, width), byte = b.div(bit, 8);
  if (first == codes && segment.getShuffled())
    byte = shuffleByte(b, byte);
  Value bits = b.zeroExtend(LLVM::LoadOp::create(b, b.getIntegerType(unit),
                                                 b.advance(first, byte),
                                                 /*alignment=*/unit / 8),
                            b.getI32Type());
  if (width < 8)
    bits = arith::ShRUIOp::create(b, bits, b.rem(bit, 8));
  return decodeFloat(b, bits, type);
}

Value HostSegment::decode(Value index, Value factor) {
  Value code = load(codes, index, segment.getType()), own;
  if (mla::ScaleAttr scale = segment.getScale()) {
    Value number = b.div(index, scale.getGroup());
    own = load(scales,
               scale.getInterleaved() ? interleaveScale(b, number) : number,
               scale.getType());
  }
  Value total = emitTotalScale(b, own, factor);
  return total ? b.mul(code, total) : code;
}

} // namespace mlac
