#include "lib/Layout/Layout.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace mlac {

SharedLayout SharedLayout::getSwizzled(Coord shape, int64_t elementBytes) {
  int64_t chunk = kChunkBytes / elementBytes, line = kLineBytes / elementBytes;
  int64_t width = std::min(shape.column() & -shape.column(), line);
  int64_t chunksPerRow = std::max<int64_t>(width / chunk, 1);

  SmallVector<int64_t> rows, columns;
  for (int64_t column = 1; column < width; column *= 2)
    columns.push_back(column);
  for (int64_t row = 1; row < shape.row(); row *= 2) {
    int64_t offset = row * width;
    rows.push_back(offset ^ (offset / line % chunksPerRow * chunk));
  }
  return {rows, columns};
}

SharedLayout SharedLayout::withoutSwizzle() const {
  SharedLayout result = *this;
  for (auto [bit, image] : enumerate(result.columns))
    image = int64_t(1) << bit;
  for (auto [bit, image] : enumerate(result.rows))
    image = getPanelWidth() << bit;
  return result;
}

bool SharedLayout::covers(Coord shape) const {
  constexpr size_t kMaxBits = 31;
  if (rows.size() + columns.size() > kMaxBits ||
      shape.row() != int64_t(1) << rows.size() ||
      shape.column() % getPanelWidth() != 0)
    return false;
  // Gaussian elimination: the images must be independent and inside the panel.
  SmallVector<int64_t> basis;
  for (int64_t image : concat<const int64_t>(rows, columns)) {
    if (image < 0 || image >= getPanelSize())
      return false;
    for (int64_t vector : basis)
      image = std::min(image, image ^ vector);
    if (image == 0)
      return false;
    basis.push_back(image);
  }
  return true;
}

int64_t SharedLayout::getOffset(Coord element) const {
  int64_t offset = element.column() / getPanelWidth() * getPanelSize();
  for (auto [bit, image] : enumerate(rows))
    offset ^= (element.row() >> bit & 1) * image;
  for (auto [bit, image] : enumerate(columns))
    offset ^= (element.column() >> bit & 1) * image;
  return offset;
}

int64_t SharedLayout::getRun(int axis) const {
  ArrayRef<int64_t> own = axis == 0 ? rows : columns;
  int64_t run = 1;
  for (int64_t image : own) {
    auto touchesBit = [&](int64_t other) { return (other & run) != 0; };
    if (image != run ||
        count_if(concat<const int64_t>(rows, columns), touchesBit) != 1)
      break;
    run *= 2;
  }
  return run;
}

} // namespace mlac
