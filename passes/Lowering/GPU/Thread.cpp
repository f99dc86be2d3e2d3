#include "passes/Lowering/GPU/Thread.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <map>

using namespace mlir;

namespace mlac {

SmallVector<Value> Registers::getRun(Coord first, int axis,
                                     int64_t count) const {
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t index) {
    return (*this)[first + Coord::along(axis, index)];
  });
}

void Registers::setRun(Coord first, int axis, ValueRange run) {
  for (auto [index, value] : llvm::enumerate(run))
    (*this)[first + Coord::along(axis, index)] = value;
}

SmallVector<Coord> Registers::getRunStarts(int axis, int64_t count) const {
  return llvm::filter_to_vector(
      getElements(), [&](Coord element) { return element[axis] % count == 0; });
}

Value applyLinearMap(Emitter &b, Value number, ArrayRef<int64_t> images) {
  // The bits that move by the same distance move together.
  std::map<int, int64_t> masks;
  for (auto [from, image] : llvm::enumerate(images))
    for (int to = 0; image >> to != 0; ++to)
      if (image >> to & 1)
        masks[to - int(from)] |= int64_t(1) << from;
  Value result = b.i32(0);
  for (auto [distance, mask] : masks)
    result = b.bitXor(b.shift(b.bitAnd(number, mask), distance), result);
  return result;
}

Value loadRun(Emitter &b, Value address, Type element, int64_t count) {
  int64_t bytes = count * element.getIntOrFloatBitWidth() / 8;
  // LLVM would give each byte of a vector a register.
  auto type = bytes == count && count % 4 == 0
                  ? VectorType::get(count / 4, b.getI32Type())
                  : VectorType::get(count, getRegisterType(element));
  return LLVM::LoadOp::create(b, type, address, bytes);
}

SmallVector<Value> unpackRun(Emitter &b, Value run, Type element) {
  element = getRegisterType(element);
  return getElementTypeOrSelf(run) == element
             ? b.unpack(run)
             : b.fromWords(b.unpack(run), element);
}

Value Thread::getCoordinate(Emitter &b, const ThreadLayout &layout,
                            int axis) const {
  return applyLinearMap(
      b, id, llvm::map_to_vector(layout.getThreadBits(), [&](Coord image) {
        return image[axis];
      }));
}

SlotAddresses::SlotAddresses(Emitter &b, const Thread &thread, Slot slot,
                             const ThreadLayout &layout)
    : b(b), slot(slot) {
  SmallVector<int64_t> images;
  for (Coord image : layout.getThreadBits()) {
    images.push_back(slot.getLayout().getOffset(image) *
                     slot.type.getElementBytes());
    threadMask |= images.back();
  }
  threadOffset = applyLinearMap(b, thread.id, images);
}

Value SlotAddresses::operator[](Coord element) {
  int64_t offset =
      slot.getLayout().getOffset(element) * slot.type.getElementBytes();
  Value &base = bases[offset & threadMask];
  if (!base)
    base = b.advance(slot.address, b.bitXor(threadOffset, offset & threadMask));
  return b.advance(base, offset & ~threadMask);
}

} // namespace mlac
