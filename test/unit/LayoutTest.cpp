// Layouts' properties, checked element by element.

#include "lib/Layout/Layout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <gtest/gtest.h>

#include <set>

namespace mlac {
namespace {

using llvm::seq;

constexpr std::array<Coord, 9> kShapes = {{{1, 1},
                                           {64, 1},
                                           {8, 8},
                                           {16, 24},
                                           {64, 16},
                                           {8, 32},
                                           {32, 64},
                                           {128, 96},
                                           {16, 576}}};

std::string describe(Coord shape) {
  return llvm::formatv("{0}x{1}", shape.row(), shape.column());
}

std::vector<Coord> getElements(Coord shape) {
  std::vector<Coord> elements;
  for (int64_t row : seq(shape.row()))
    for (int64_t column : seq(shape.column()))
      elements.emplace_back(row, column);
  return elements;
}

int64_t countThreads(const ThreadLayout &layout) {
  return int64_t(1) << layout.getThreadBits().size();
}

/// What `thread` holds, from the definition.
std::set<Coord> getShare(const ThreadLayout &layout, Coord shape,
                         int64_t thread) {
  Coord origin;
  for (auto [bit, image] : llvm::enumerate(layout.getThreadBits()))
    if (thread >> bit & 1)
      origin = {origin.row() ^ image.row(), origin.column() ^ image.column()};
  std::set<Coord> share;
  for (Coord element : layout.getRegisters(shape))
    share.insert(origin + element);
  return share;
}

/// Whether the threads that hold no copies hold each element exactly once.
bool givesOneOwner(const ThreadLayout &layout, Coord shape) {
  std::vector<Coord> held;
  for (int64_t thread : seq(countThreads(layout)))
    if (!(thread & layout.getReplicaMask()))
      llvm::append_range(held, getShare(layout, shape, thread));
  llvm::sort(held);
  return held == getElements(shape);
}

bool givesOneOffset(const SharedLayout &layout, Coord shape) {
  auto offsets = llvm::map_to_vector(
      getElements(shape), [&](Coord at) { return layout.getOffset(at); });
  llvm::sort(offsets);
  return llvm::equal(offsets, seq(shape.row() * shape.column()));
}

void forEachBlocked(llvm::function_ref<void(ThreadLayout, Coord)> check) {
  for (Coord shape : kShapes)
    for (auto [run, threadsPerRow, warpSize, warps] : {std::array{1, 1, 32, 1},
                                                       {2, 4, 32, 4},
                                                       {8, 8, 32, 8},
                                                       {4, 64, 64, 2}}) {
      SCOPED_TRACE(describe(shape) + " in runs of " + std::to_string(run));
      ThreadLayout layout =
          ThreadLayout::getBlocked(shape, run, threadsPerRow, warpSize, warps);
      ASSERT_EQ(countThreads(layout), warpSize * warps);
      check(layout, shape);
    }
}

void forEachSwizzled(
    llvm::function_ref<void(SharedLayout, Coord, int64_t)> check) {
  for (Coord shape : kShapes)
    for (int64_t bytes : {1, 2, 4}) {
      SCOPED_TRACE(describe(shape) + " of " + std::to_string(bytes) + " bytes");
      check(SharedLayout::getSwizzled(shape, bytes), shape, bytes);
    }
}

TEST(ThreadLayout, BlockedGivesEachElementOneOwner) {
  forEachBlocked([](const ThreadLayout &layout, Coord shape) {
    EXPECT_TRUE(layout.covers(shape));
    EXPECT_TRUE(givesOneOwner(layout, shape));
  });
}

TEST(ThreadLayout, CoversOnlyIfEachElementHasOneOwner) {
  std::set<bool> answers;
  for (Coord shape : {Coord(4, 4), Coord(3, 12), Coord(2, 6)})
    for (Coord lane : getElements({5, 5}))
      for (Coord warp : getElements({5, 5})) {
        ThreadLayout layout(lane, warp);
        answers.insert(layout.covers(shape));
        EXPECT_TRUE(!layout.covers(shape) || givesOneOwner(layout, shape))
            << describe(shape) << " " << describe(lane) << " "
            << describe(warp);
      }
  EXPECT_EQ(answers.size(), 2U);
}

TEST(ThreadLayout, FoldedGivesEachSumOneOwner) {
  forEachBlocked([](const ThreadLayout &layout, Coord shape) {
    for (int64_t group = 1; group <= shape.row(); group *= 2)
      EXPECT_TRUE(givesOneOwner(layout.fold(shape, group),
                                {shape.row() / group, shape.column()}))
          << group;
  });
}

TEST(ThreadLayout, FoldedLanesTakeOverRegisters) {
  ThreadLayout layout({{1, 0}, {2, 0}, {0, 1}}, {});
  EXPECT_EQ(layout.fold({8, 8}, 8).getReplicaMask(), 0);
  EXPECT_EQ(layout.fold({8, 4}, 8).getReplicaMask(), 2);
}

TEST(ThreadLayout, FindsEachElementsRegister) {
  forEachBlocked([](const ThreadLayout &layout, Coord shape) {
    for (auto [index, element] : llvm::enumerate(layout.getRegisters(shape)))
      ASSERT_EQ(layout.getRegister(shape, element), int64_t(index));
  });
}

TEST(ThreadLayout, RunEndsWhereAnotherThreadBegins) {
  forEachBlocked([](const ThreadLayout &layout, Coord shape) {
    std::set<Coord> share = getShare(layout, shape, 0);
    for (int axis : {0, 1}) {
      int64_t run = 0;
      while (share.contains(Coord::along(axis, run)))
        ++run;
      EXPECT_EQ(layout.getRun(shape, axis), run);
    }
  });
}

TEST(ThreadLayout, ProjectionHoldsTheThreadsOwnRowsOrColumns) {
  forEachBlocked([](const ThreadLayout &layout, Coord shape) {
    for (int axis : {0, 1})
      for (int64_t thread : seq(countThreads(layout))) {
        std::set<Coord> expected;
        for (Coord element : getShare(layout, shape, thread))
          expected.emplace(element[axis], 0);
        ASSERT_EQ(getShare(layout.project(axis), {shape[axis], 1}, thread),
                  expected);
      }
  });
}

TEST(ThreadLayout, TransposeMirrorsEachShare) {
  forEachBlocked([](const ThreadLayout &layout, Coord shape) {
    Coord mirrored(shape.column(), shape.row());
    for (int64_t thread : seq(countThreads(layout))) {
      std::set<Coord> expected;
      for (Coord element : getShare(layout, shape, thread))
        expected.emplace(element.column(), element.row());
      ASSERT_EQ(getShare(layout.transpose(), mirrored, thread), expected);
    }
  });
}

TEST(SharedLayout, SwizzleGivesEachElementOneOffset) {
  forEachSwizzled([](const SharedLayout &layout, Coord shape, int64_t) {
    EXPECT_TRUE(layout.covers(shape));
    EXPECT_TRUE(givesOneOffset(layout, shape));
  });
}

TEST(SharedLayout, CoversAPanelExactlyIfEachElementHasOneOffset) {
  Coord shape(2, 4);
  for (int64_t row : seq(10))
    for (Coord columns : getElements({10, 10})) {
      SharedLayout layout(row, columns);
      EXPECT_EQ(layout.covers(shape), givesOneOffset(layout, shape))
          << row << " " << describe(columns);
    }
}

TEST(SharedLayout, RunsAreConsecutiveAndAtLeastAChunk) {
  forEachSwizzled([](const SharedLayout &layout, Coord shape, int64_t bytes) {
    EXPECT_GE(layout.getRun(1), std::min(SharedLayout::kChunkBytes / bytes,
                                         layout.getPanelWidth()));
    for (int axis : {0, 1})
      for (Coord element : getElements(shape)) {
        int64_t place = element[axis] % layout.getRun(axis);
        ASSERT_EQ(layout.getOffset(element),
                  layout.getOffset(element + Coord::along(axis, -place)) +
                      place);
      }
  });
}

TEST(SharedLayout, EightRowsOfAColumnUseAllBanks) {
  constexpr int64_t kRows =
      SharedLayout::kLineBytes / SharedLayout::kChunkBytes;
  forEachSwizzled([&](const SharedLayout &layout, Coord shape, int64_t bytes) {
    if (layout.getPanelWidth() * bytes < SharedLayout::kChunkBytes)
      return;
    for (Coord at : getElements({shape.row() / kRows, shape.column()})) {
      std::set<int64_t> banks;
      for (int64_t row : seq(at.row() * kRows, (at.row() + 1) * kRows))
        banks.insert(layout.getOffset({row, at.column()}) * bytes %
                     SharedLayout::kLineBytes / SharedLayout::kChunkBytes);
      ASSERT_EQ(int64_t(banks.size()), kRows) << describe(at);
    }
  });
}

TEST(ThreadLayout, NumbersTheRegistersOfOneWarpsPiece) {
  ThreadLayout layout({{0, 2}, {0, 4}, {1, 0}, {2, 0}, {4, 0}}, {Coord(0, 16)});
  Coord piece(16, 16);
  int64_t expected = 0;
  for (Coord element : layout.getRegisters(piece))
    EXPECT_EQ(layout.getRegister(piece, element), expected++);
  EXPECT_EQ(expected, 8);
}

} // namespace
} // namespace mlac
