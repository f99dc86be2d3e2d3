#include "lib/Reference/Tensor.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <cstring>

using namespace mlir;

namespace mlac::reference {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kAlignment = 256;

unsigned getBitWidth(Type type) {
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

Scalar getZero(Type type) {
  return isa<FloatType>(type) ? Scalar(0.0)
                              : Scalar(APInt::getZero(getBitWidth(type)));
}

static APFloat convert(APFloat value, const llvm::fltSemantics &semantics) {
  bool losesInfo = false;
  value.convert(semantics, APFloat::rmNearestTiesToEven, &losesInfo);
  return value;
}

APFloat roundTo(FloatType type, double value) {
  return convert(APFloat(value), type.getFloatSemantics());
}

double toDouble(APFloat value) {
  // Converting would make an infinity of a NaN that has no significand.
  if (value.isNaN())
    return NAN;
  return convert(std::move(value), APFloat::IEEEdouble()).convertToDouble();
}

std::string formatShape(ArrayRef<int64_t> shape) {
  auto format = [](int64_t size) {
    return ShapedType::isDynamic(size) ? "?" : std::to_string(size);
  };
  return llvm::join(llvm::map_range(shape, format), "x");
}

double decodeBits(FloatType type, uint64_t bits) {
  if (type.isF64())
    return std::bit_cast<double>(bits);
  if (type.isF32())
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return toDouble({type.getFloatSemantics(), APInt(type.getWidth(), bits)});
}

/// APFloat is too slow to decode millions of elements one by one.
template <typename TypeT>
static ArrayRef<double> decodeEveryPattern(TypeT type) {
  static const std::vector<double> table = [&] {
    std::vector<double> values(size_t(1) << getBitWidth(type));
    for (auto [bits, value] : llvm::enumerate(values))
      value = decodeBits(type, bits);
    return values;
  }();
  return table;
}

ArrayRef<double> getValueTable(Type type) {
  return TypeSwitch<Type, ArrayRef<double>>(type)
      .Case<BFloat16Type, Float16Type, Float8E4M3FNType, Float8E4M3FNUZType,
            Float4E2M1FNType>(
          [](auto narrow) { return decodeEveryPattern(narrow); })
      .Default(ArrayRef<double>());
}

Tensor::Tensor(Type elementType, ArrayRef<int64_t> shape,
               std::shared_ptr<llvm::WritableMemoryBuffer> buffer)
    : elementType(elementType), elementSize(getElementSize(elementType)),
      shape(shape), buffer(std::move(buffer)),
      valueTable(getValueTable(elementType)) {}

size_t Tensor::getElementSize(Type elementType) {
  return llvm::divideCeil(getBitWidth(elementType), 8);
}

llvm::Expected<Tensor> Tensor::create(Type elementType,
                                      ArrayRef<int64_t> shape) {
  assert(getBitWidth(elementType) <= 64 && "elements are read as 64-bit words");
  // Empty axes count as 1 here, so that no stride can overflow either.
  auto extent = static_cast<int64_t>(getElementSize(elementType));
  bool overflows = false;
  for (int64_t size : shape)
    overflows |= llvm::MulOverflow(extent, std::max<int64_t>(size, 1), extent);

  std::shared_ptr<llvm::WritableMemoryBuffer> buffer;
  if (!overflows)
    buffer = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
        llvm::is_contained(shape, 0) ? 0 : extent, "", llvm::Align(kAlignment));
  if (!buffer)
    return llvm::createStringError(llvm::formatv(
        "not enough memory for a tensor of shape {0}", formatShape(shape)));
  llvm::fill(buffer->getBuffer(), 0);
  return Tensor(elementType, shape, std::move(buffer));
}

llvm::Expected<Tensor> Tensor::clone() const {
  llvm::Expected<Tensor> copy = create(elementType, shape);
  if (copy)
    llvm::copy(getBytes(), copy->getBytes().begin());
  return copy;
}

uint64_t Tensor::getBits(int64_t offset) const {
  uint64_t bits = 0;
  std::memcpy(&bits, &getBytes()[offset * elementSize], elementSize);
  return bits;
}

void Tensor::setBits(int64_t offset, uint64_t bits) {
  std::memcpy(&getBytes()[offset * elementSize], &bits, elementSize);
}

Scalar Tensor::get(int64_t offset) const {
  if (isa<FloatType>(elementType))
    return getFloat(offset);
  return APInt(getBitWidth(elementType), getInteger(offset), /*isSigned=*/true);
}

void Tensor::set(int64_t offset, const Scalar &value) {
  if (const auto *number = std::get_if<double>(&value))
    setFloat(offset, *number);
  else
    setInteger(offset, std::get<APInt>(value).getSExtValue());
}

int64_t Tensor::getInteger(int64_t offset) const {
  return llvm::SignExtend64(getBits(offset), getBitWidth(elementType));
}

void Tensor::setInteger(int64_t offset, int64_t value) {
  setBits(offset,
          value & llvm::maskTrailingOnes<uint64_t>(getBitWidth(elementType)));
}

double Tensor::getFloat(int64_t offset) const {
  uint64_t bits = getBits(offset);
  return valueTable.empty() ? decodeBits(cast<FloatType>(elementType), bits)
                            : valueTable[bits];
}

void Tensor::setFloat(int64_t offset, double value) {
  APFloat rounded = roundTo(cast<FloatType>(elementType), value);
  setBits(offset, rounded.bitcastToAPInt().getZExtValue());
}

} // namespace mlac::reference
