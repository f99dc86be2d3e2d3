#include "lib/Layout/Layout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace mlac {

/// Packs the bits of `value` that are not in `mask`.
static int64_t dropBits(int64_t value, int64_t mask) {
  int64_t packed = 0;
  for (int64_t place = 1; value != 0; value >>= 1, mask >>= 1) {
    if (mask & 1)
      continue;
    packed |= (value & 1) * place;
    place <<= 1;
  }
  return packed;
}

ThreadLayout ThreadLayout::getBlocked(Coord shape, int64_t run,
                                      int64_t threadsPerRow, int warpSize,
                                      int warpCount) {
  size_t laneBits = Log2_32(warpSize), bits = laneBits + Log2_32(warpCount);
  SmallVector<Coord> images;
  auto fill = [&](int axis, int64_t step, int64_t limit) {
    for (; step < limit && shape[axis] % (2 * step) == 0; step *= 2)
      if (images.size() < bits)
        images.push_back(Coord::along(axis, step));
  };
  fill(1, run, run * threadsPerRow);
  fill(0, 1, shape.row());
  fill(1, run * threadsPerRow, shape.column());
  images.resize(bits);
  return {ArrayRef(images).take_front(laneBits),
          ArrayRef(images).drop_front(laneBits)};
}

SmallVector<Coord> ThreadLayout::getThreadBits() const {
  SmallVector<Coord> images(lanes.begin(), lanes.end());
  append_range(images, warps);
  return images;
}

int64_t ThreadLayout::getThreadMask(int axis) const {
  int64_t mask = 0;
  for (Coord image : concat<const Coord>(lanes, warps))
    mask |= image[axis];
  return mask;
}

int64_t ThreadLayout::getReplicaMask() const {
  int64_t mask = 0;
  for (auto [bit, image] : enumerate(getThreadBits()))
    mask |= int64_t(image.isZero()) << bit;
  return mask;
}

bool ThreadLayout::covers(Coord shape) const {
  Coord seen;
  for (Coord image : getThreadBits()) {
    if (image.isZero())
      continue;
    int axis = image.row() == 0;
    int64_t step = image[axis];
    if (image[1 - axis] != 0 || step < 0 || step > shape[axis] ||
        !isPowerOf2_64(step) || (seen[axis] & step) ||
        shape[axis] % (2 * step) != 0)
      return false;
    seen[axis] |= step;
  }
  return true;
}

SmallVector<Coord> ThreadLayout::getRegisters(Coord shape) const {
  int64_t rowMask = getThreadMask(0), columnMask = getThreadMask(1);
  SmallVector<Coord> elements;
  for (int64_t row = 0; row < shape.row(); ++row) {
    if (row & rowMask)
      continue;
    for (int64_t column = 0; column < shape.column(); ++column)
      if (!(column & columnMask))
        elements.emplace_back(row, column);
  }
  return elements;
}

int64_t ThreadLayout::getRegister(Coord shape, Coord element) const {
  int64_t rowMask = getThreadMask(0), columnMask = getThreadMask(1);
  assert(!(element.row() & rowMask) && !(element.column() & columnMask) &&
         "another thread holds this element");
  // The shape may be one warp's piece of a tile, so some thread bits may lie
  // beyond it.
  int64_t within = int64_t(PowerOf2Ceil(shape.column())) - 1;
  return dropBits(element.row(), rowMask) *
             dropBits(shape.column(), columnMask & within) +
         dropBits(element.column(), columnMask);
}

int64_t ThreadLayout::getRun(Coord shape, int axis) const {
  int64_t mask = getThreadMask(axis);
  return mask == 0 ? shape[axis] : std::min(mask & -mask, shape[axis]);
}

ThreadLayout ThreadLayout::project(int axis) const {
  ThreadLayout result = *this;
  for (Coord &image : concat<Coord>(result.lanes, result.warps))
    image = {image[axis], 0};
  return result;
}

ThreadLayout ThreadLayout::transpose() const {
  ThreadLayout result = *this;
  for (Coord &image : concat<Coord>(result.lanes, result.warps))
    image = {image.column(), image.row()};
  return result;
}

ThreadLayout ThreadLayout::coarsen(Coord unit) const {
  ThreadLayout result = *this;
  for (Coord &image : concat<Coord>(result.lanes, result.warps))
    image = image / unit;
  return result;
}

ThreadLayout ThreadLayout::fold(Coord shape, int64_t group) const {
  ThreadLayout result = coarsen({group, 1});
  shape[0] /= group;
  auto findRegisterBit = [&] {
    for (int axis : {0, 1})
      if (int64_t bit =
              ~result.getThreadMask(axis) & (result.getThreadMask(axis) + 1);
          shape[axis] % (2 * bit) == 0)
        return Coord::along(axis, bit);
    return Coord();
  };
  for (auto [before, after] : zip(lanes, result.lanes))
    if (after.isZero() && !before.isZero())
      after = findRegisterBit();
  return result;
}

ThreadLayout ThreadLayout::withLane(int bit, Coord image) const {
  ThreadLayout result = *this;
  result.lanes[bit] = image;
  return result;
}

} // namespace mlac
