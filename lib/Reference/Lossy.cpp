#include "lib/Reference/Lossy.h"

#include "lib/Reference/Tensor.h"

#include <cmath>

using namespace mlir;

namespace mlac::reference {

std::optional<QueryRounding>
QueryRounding::find(Value view, std::optional<mla::Lossy> lossy) {
  SmallVector<mla::GatherKVOp> parts = mla::getGathers(view);
  if (!lossy || parts.size() != 1)
    return std::nullopt;
  mla::FormatAttr format = parts.front().getStorage().getFormat();
  if (FloatType type = format.getPlainFp8())
    return QueryRounding{type, format.getWidth()};
  mla::SegmentAttr codes = format.getScaledFp4();
  if (!codes || !isa<Float8E8M0FNUType>(codes.getScale().getType()))
    return std::nullopt;
  return QueryRounding{lossy == mla::Lossy::Fp4
                           ? codes.getType()
                           : Float8E4M3FNType::get(view.getContext()),
                       mla::kMxGroup};
}

void QueryRounding::apply(MutableArrayRef<double> query) const {
  double limit = APFloat::getLargest(FloatType(type).getFloatSemantics())
                     .convertToDouble();
  for (; !query.empty(); query = query.drop_front(group)) {
    double scale = 0x1p-126;
    for (double element : query.take_front(group))
      while (std::isfinite(element) && std::abs(element) > limit * scale)
        scale *= 2;
    for (double &element : query.take_front(group))
      if (std::isfinite(element))
        element = roundTo(type, element / scale).convertToDouble() * scale;
  }
}

double roundWeight(double weight) {
  int exponent = 0;
  double fraction = std::frexp(weight, &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, 4)), exponent - 4);
}

} // namespace mlac::reference
