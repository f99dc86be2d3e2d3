#include "lib/Model/CacheArguments.h"

using namespace mlir;

namespace mlac::model {

constexpr int64_t kDynamic = ShapedType::kDynamic;

CacheArguments::CacheArguments(KernelBuilder &b, StringRef prefix,
                               int64_t width, bool isWritten)
    : storage(b.getFormatOption(prefix + "cache", width)),
      isPaged(b.hasFlag(prefix + "paged")),
      kvHeads(b.hasFlag(prefix + "one_head") || storage.hasPlanes() ? 1
                                                                    : kDynamic),
      b(b), prefix(prefix), isWritten(isWritten) {}

Type CacheArguments::getBufferType(ArrayRef<int64_t> shape,
                                   Type element) const {
  if (isWritten)
    return MemRefType::get(shape, element);
  return RankedTensorType::get(shape, element);
}

Type CacheArguments::getCacheType(int64_t rowSize, Type element) {
  int64_t pageSize = isPaged ? b.getNumberOption(prefix + "page_size", 0) : 0;
  bool hasOuterAxis = isPaged || b.hasFlag(prefix + "by_request");
  return getBufferType(getShape(hasOuterAxis, {pageSize ? pageSize : kDynamic,
                                               kvHeads, rowSize}),
                       element);
}

Value CacheArguments::addRows() {
  return b.addArgument(prefix + "cache",
                       getCacheType(storage.rowSize, storage.elementType));
}

Value CacheArguments::addScales() {
  if (!storage.scalesPerRow)
    return nullptr;
  return b.addArgument(
      prefix + "scales",
      storage.format.isInterleaved()
          ? getBufferType({kDynamic, 1, kDynamic, kDynamic}, storage.scaleType)
          : getCacheType(kDynamic, storage.scaleType));
}

Value CacheArguments::addTensorScale() {
  return b.addOptionalScale(prefix + "tensor_scale");
}

CacheArguments::Values CacheArguments::addValues() {
  if (!b.hasFlag(prefix + "values"))
    return {};
  int64_t width = b.getNumberOption("d_v");
  RowStorage own = storage.format
                       ? b.getFormatOption(prefix + "value_format", width)
                       : RowStorage(width, storage.elementType);
  Values values{b.addArgument(prefix + "values",
                              getCacheType(own.rowSize, own.elementType)),
                nullptr, own.format};
  if (own.scalesPerRow)
    values.scales = b.addArgument(prefix + "value_scales",
                                  getCacheType(kDynamic, own.scaleType));
  return values;
}

} // namespace mlac::model
