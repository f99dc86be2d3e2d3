// The interpreter's numbers and tensors.

#ifndef MLAC_LIB_REFERENCE_TENSOR_H
#define MLAC_LIB_REFERENCE_TENSOR_H

#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/APInt.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>
#include <variant>

namespace mlac::reference {

/// What an op such as a division by zero gives. It spreads through its users,
/// and is an error only if it reaches a result.
struct Undefined {
  mlir::Operation *origin;
};

/// Every float is a double. Integers keep their width; an `index` has 64 bits.
using Scalar = std::variant<double, llvm::APInt, Undefined>;

using Shape = llvm::SmallVector<int64_t, 4>;

/// The bits of an integer, `index` or float.
unsigned getBitWidth(mlir::Type type);

/// Whether `type` is a float of at most 8 bits.
inline bool isQuantized(mlir::Type type) {
  return llvm::isa<mlir::FloatType>(type) && getBitWidth(type) <= 8;
}

Scalar getZero(mlir::Type type);

/// The nearest value of `type`.
llvm::APFloat roundTo(mlir::FloatType type, double value);
double toDouble(llvm::APFloat value);
double decodeBits(mlir::FloatType type, uint64_t bits);
/// The value of each bit pattern, for the narrow types that caches hold; empty
/// for any other.
llvm::ArrayRef<double> getValueTable(mlir::Type type);

/// A shape as `4x64x576`.
std::string formatShape(llvm::ArrayRef<int64_t> shape);

/// A dense row-major tensor in host memory. Elements stay in their stored type,
/// so that a kernel can read the same bytes. Copies share their elements.
class Tensor {
public:
  /// A tensor of zeros, whose address suits any kernel.
  static llvm::Expected<Tensor> create(mlir::Type elementType,
                                       llvm::ArrayRef<int64_t> shape);

  /// A tensor with elements of its own.
  llvm::Expected<Tensor> clone() const;

  /// The same elements, which are of one byte, as i8.
  Tensor asBytes() const {
    return {mlir::IntegerType::get(elementType.getContext(), 8), shape, buffer};
  }

  /// The same elements, of which `other` must have as many.
  Tensor withShape(llvm::ArrayRef<int64_t> other) const {
    return {elementType, other, buffer};
  }

  /// The bytes of one element.
  static size_t getElementSize(mlir::Type elementType);

  mlir::Type getElementType() const { return elementType; }
  llvm::ArrayRef<int64_t> getShape() const { return shape; }
  int64_t getRank() const { return std::ssize(shape); }
  int64_t getSize() const { return mlir::ShapedType::getNumElements(shape); }
  llvm::MutableArrayRef<char> getBytes() const { return buffer->getBuffer(); }
  mlir::RankedTensorType getType() const {
    return mlir::RankedTensorType::get(shape, elementType);
  }

  /// The size of the axis `distance` from the end; the last is at distance 1.
  int64_t getSizeFromEnd(int64_t distance) const {
    return shape[getRank() - distance];
  }

  /// The bytes along the last axis.
  int64_t getRowBytes() const { return shape.back() * elementSize; }

  // `offset` counts elements in row-major order.
  uint64_t getBits(int64_t offset) const;
  void setBits(int64_t offset, uint64_t bits);
  Scalar get(int64_t offset) const;
  /// `value` is defined, and is rounded to the tensor's type.
  void set(int64_t offset, const Scalar &value);
  int64_t getInteger(int64_t offset) const;
  /// An index, a page, a length or an offset: the nearest i32.
  int64_t getIndex(int64_t offset) const {
    return std::clamp<int64_t>(getInteger(offset), INT32_MIN, INT32_MAX);
  }
  void setInteger(int64_t offset, int64_t value);
  double getFloat(int64_t offset) const;
  void setFloat(int64_t offset, double value);

private:
  Tensor(mlir::Type elementType, llvm::ArrayRef<int64_t> shape,
         std::shared_ptr<llvm::WritableMemoryBuffer> buffer);

  mlir::Type elementType;
  size_t elementSize;
  Shape shape;
  std::shared_ptr<llvm::WritableMemoryBuffer> buffer;
  llvm::ArrayRef<double> valueTable;
};

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_TENSOR_H
