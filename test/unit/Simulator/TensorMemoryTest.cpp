// Allocating tensor memory, and moving data to and from it.

#include "test/unit/Simulator/Codes.h"
#include "test/unit/Simulator/Tcgen05.h"

#include "llvm/Support/FormatVariadic.h"

#include <cstring>
#include <numeric>
#include <set>

using namespace mlac::test;
using namespace mlac::test::tcgen05;
using llvm::formatv;
using testing::HasSubstr;

namespace {

/// Defines the address %`name`.
std::string allocate(const char *name, unsigned columns) {
  return call("alloc.shared.cg1",
              formatv("ptr addrspace(3) @shared, i32 {0}", columns).str()) +
         formatv("%{0} = load ptr addrspace(6), ptr addrspace(3) @shared\n",
                 name)
             .str();
}

std::string release(const char *name, unsigned columns) {
  return call("dealloc.cg1",
              formatv("ptr addrspace(6) %{0}, i32 {1}", name, columns).str());
}

void expectFault(const std::string &body, const char *message,
                 int threads = 32) {
  Kernel(threads, body, "sm_100a").expectFault(HasSubstr(message));
}

TEST(TensorAllocation, ComesBetweenTheKernelsThatOverlapIt) {
  const std::string
      wait = "call void @llvm.nvvm.griddepcontrol.wait()\n",
      trigger = "call void @llvm.nvvm.griddepcontrol.launch.dependents()\n",
      take = allocate("a", 512);
  auto run = [](const std::string &body) {
    Kernel kernel(32, body + release("a", 512), "sm_100a");
    kernel.launch.overlaps = true;
    return kernel.run();
  };
  EXPECT_EQ(run(wait + take + trigger), "");
  EXPECT_THAT(run(take + wait + trigger),
              HasSubstr("can deadlock with the previous kernel"));
  EXPECT_THAT(run(wait + trigger + take),
              HasSubstr("can deadlock with the next kernel"));
}

TEST(TensorAllocation, GivesAlignedPlacesThatDependOnTheSeed) {
  // An address has four bytes in memory, so these end with both memories.
  Kernel kernel(32,
                allocate("a", 128) + allocate("b", 64) +
                    call("relinq.alloc.permit.cg1") + R"(
    store ptr addrspace(6) %a, ptr %out
    %second = getelementptr i32, ptr %out, i32 1
    store ptr addrspace(6) %b, ptr %second
  )" + release("a", 128) +
                    release("b", 64),
                "sm_100a");
  kernel.launch.sharedBytes = 4;
  kernel.out.resize(2);
  std::set<uint32_t> places;
  for (unsigned seed = 0; seed < 32; ++seed) {
    ASSERT_EQ(kernel.run(seed), "");
    places.insert(kernel.out[0]);
    EXPECT_EQ(kernel.out[1] & ~0x1c0U, 0U);
    EXPECT_NE(kernel.out[1] / 128, kernel.out[0] / 128);
  }
  EXPECT_THAT(places, testing::ElementsAre(0, 128, 256, 384));
}

TEST(TensorAllocation, StartsAsNanEachTime) {
  Kernel(32,
         allocate("a", 512) +
             call("st.32x32b.x1", "ptr addrspace(6) %a, i32 7, i1 false") +
             call("wait.st") + release("a", 512) + allocate("b", 512) + R"(
    %y = call i32 @llvm.nvvm.tcgen05.ld.32x32b.x1(ptr addrspace(6) %b, i1 false)
    store i32 %y, ptr %target
  )" + call("wait.ld") +
             release("b", 512),
         "sm_100a")
      .expectOutput([](uint32_t) { return 0xffffffff; });
}

TEST(TensorAllocation, WaitsForRoom) {
  std::string take =
      call("alloc.shared.cg1", "ptr addrspace(3) %slot, i32 512");
  std::string start = "%warp = lshr i32 %tid, 5\n%slot = getelementptr i32, "
                      "ptr addrspace(3) @shared, i32 %warp\n";
  std::string free = call("dealloc.cg1", at(0, 0) + ", i32 512");
  Kernel(64, start + inWarp(0, take) + kSync + inWarp(1, take) + free,
         "sm_100a")
      .expectFault("");
  expectFault(start + take + take,
              "waits for 512 free columns of tensor memory");
}

TEST(TensorAllocation, ReportsEachBrokenRule) {
  expectFault(allocate("a", 96),
              "a power of two from 32 to 512 columns, not 96");
  expectFault(allocate("a", 16), "columns, not 16");
  expectFault(allocate("a", 1024), "columns, not 1024");
  expectFault(allocate("a", 32) + allocate("b", 64),
              "allocates 64 columns after 32");
  expectFault(call("relinq.alloc.permit.cg1") + allocate("a", 32),
              "allocates after 'llvm.nvvm.tcgen05.relinq");
  expectFault(allocate("a", 64),
              "exits too early: no tcgen05.dealloc follows "
              "'llvm.nvvm.tcgen05.alloc.shared.cg1' at kernel.mlir:12:3");
  expectFault(allocate("a", 64) + release("a", 32),
              "no allocation has 32 columns at address 0x");
  expectFault(allocate("a", 64) + release("a", 64) + release("a", 64),
              "no allocation has 64 columns");
  expectFault(allocate("a", 32), "needs the whole warp", 16);
  expectFault(call("alloc.shared.cg1", "ptr addrspace(3) %mine, i32 32"),
              "lanes 0 and 1 pass different addresses");
  expectFault(allocate("a", 32), "race at offset 0 of shared memory", 64);
  expectFault(call("alloc.shared.cg2", "ptr addrspace(3) @shared, i32 32"),
              "no model of this instruction");
  Kernel(32, allocate("a", 32), "sm_120a")
      .expectFault(HasSubstr("sm_120a lacks this instruction"));
}

TEST(TensorAllocation, BoundsEveryAccess) {
  auto load = [](unsigned column) {
    return formatv(R"(
      %at = getelementptr i8, ptr addrspace(6) %a, i32 {0}
      call <2 x i32> @llvm.nvvm.tcgen05.ld.32x32b.x2(ptr addrspace(6) %at, i1 false)
    )",
                   column)
        .str();
  };
  expectFault(allocate("a", 64) + load(63),
              "of tensor memory is not allocated");
  expectFault(allocate("a", 512) + load(511), "out of bounds: column 512");
  expectFault(allocate("a", 512) + release("a", 512) + load(5),
              "out of bounds: column 5");
}

/// Each bit of a thread's number, and then of a register's, moves by as many
/// lanes and columns.
struct Shape {
  const char *name;
  unsigned repetitions, firstLane;
  std::vector<std::pair<unsigned, unsigned>> steps;
  const char *split = "";
};

const Shape kShapes[] = {
    {"32x32b", 4, 0, {{1, 0}, {2, 0}, {4, 0}, {8, 0}, {16, 0}, {0, 1}, {0, 2}}},
    {"16x32bx2",
     2,
     16,
     {{1, 0}, {2, 0}, {4, 0}, {8, 0}, {0, 40}, {0, 1}},
     "i64 40, "},
    {"16x64b", 4, 0, {{8, 0}, {0, 1}, {1, 0}, {2, 0}, {4, 0}, {0, 2}, {0, 4}}},
    {"16x128b",
     4,
     16,
     {{0, 1}, {0, 2}, {1, 0}, {2, 0}, {4, 0}, {8, 0}, {0, 4}, {0, 8}}},
    {"16x256b",
     2,
     16,
     {{0, 2}, {0, 4}, {1, 0}, {2, 0}, {4, 0}, {0, 1}, {8, 0}, {0, 8}}}};

struct TensorShape : testing::TestWithParam<unsigned> {};

TEST_P(TensorShape, LoadsAndStores) {
  // 32x32b moves the registers between the shape and columns 100 and 200.
  const Shape &shape = kShapes[GetParam()];
  unsigned registers = 1U << (shape.steps.size() - 5);
  Machine machine;
  std::iota(machine.words.begin(), machine.words.end(), 0);
  Machine expected = machine;
  for (unsigned thread = 0; thread < 128; ++thread)
    for (unsigned reg = 0; reg < registers; ++reg) {
      unsigned lane = thread / 32 * 32 + shape.firstLane, column = 8;
      for (auto [bit, step] : llvm::enumerate(shape.steps))
        if ((reg * 32 + thread % 32) >> bit & 1) {
          lane += step.first;
          column += step.second;
        }
      expected.getWord(thread, 100 + reg) = machine.getWord(lane, column);
      expected.getWord(lane, column) = machine.getWord(thread, 200 + reg);
    }
  machine.expectResult(formatv(R"(
    %shaped = getelementptr i8, ptr addrspace(6) %own, i32 {0}
    %saved = getelementptr i8, ptr addrspace(6) %own, i32 100
    %spare = getelementptr i8, ptr addrspace(6) %own, i32 200
    %old = call <{1} x i32> @llvm.nvvm.tcgen05.ld.{2}.x{3}(ptr addrspace(6) %shaped, {4}i1 false)
    %new = call <{1} x i32> @llvm.nvvm.tcgen05.ld.32x32b.x{1}(ptr addrspace(6) %spare, i1 false)
    call void @llvm.nvvm.tcgen05.wait.ld()
    call void @llvm.nvvm.tcgen05.st.32x32b.x{1}(ptr addrspace(6) %saved, <{1} x i32> %old, i1 false)
    call void @llvm.nvvm.tcgen05.st.{2}.x{3}(ptr addrspace(6) %shaped, {4}<{1} x i32> %new, i1 false)
    call void @llvm.nvvm.tcgen05.wait.st())",
                               shape.firstLane << 16 | 8, registers, shape.name,
                               shape.repetitions, shape.split),
                       expected);
}

INSTANTIATE_TEST_SUITE_P(All, TensorShape,
                         testing::Range<unsigned>(0, std::size(kShapes)));

TEST(TensorMove, ReachesOnlyTheWarpsQuarter) {
  auto store = [](unsigned warp, const char *shape, unsigned lane) {
    return inWarp(warp, call(formatv("st.{0}.x1", shape).str(),
                             at(lane, 0) + ", i32 0, i1 false"));
  };
  Machine().expectFault(
      store(1, "32x32b", 0),
      HasSubstr(
          "warp 1 reaches only lanes 32 to 63 of tensor memory, not 0 to 31"));
  Machine().expectFault(store(0, "32x32b", 16), HasSubstr("not 16 to 47"));
  Machine().expectFault(store(2, "16x64b", 72),
                        HasSubstr("not aligned to 16: lane 72"));
  expectFault(inWarp(5, allocate("a", 512) + store(5, "32x32b", 160)),
              "warp 5 reaches only lanes 32 to 63", 256);
}

TEST(TensorMove, NeedsOneInstructionAndAddressForTheWarp) {
  std::string store =
      call("st.32x32b.x1", "ptr addrspace(6) %own, i32 0, i1 false");
  Machine().expectFault(when("ult i32 %tid, 16", store) +
                            when("uge i32 %tid, 16", store),
                        HasSubstr("waits for other lanes of the warp"));
  Machine().expectFault(
      "%at = getelementptr i8, ptr addrspace(6) %own, i32 %tid\n" +
          replaced(store, "%own", "%at"),
      HasSubstr("lanes 0 and 1 pass different addresses"));
  Machine().expectFault(replaced(store, "i1 false", "i1 true"),
                        HasSubstr("no model of pack::16b or unpack::16b"));
}

TEST(TensorMove, CopiesFromSharedMemory) {
  for (auto [name, rows, words] : {std::tuple{"cp.128x256b.cg1", 128U, 8U},
                                   {"cp.128x128b.cg1", 128U, 4U},
                                   {"cp.32x128b_warpx4.cg1", 32U, 4U}})
    for (unsigned lineBytes : {16, 128}) {
      Tile tile{1024, rows, lineBytes};
      Machine machine, expected;
      for (auto [index, byte] : llvm::enumerate(machine.shared))
        byte = scatter(index, 0, 0);
      for (unsigned lane = 0; lane < 128; ++lane)
        for (unsigned word = 0; word < words; ++word)
          std::memcpy(&expected.getWord(lane, 24 + word),
                      &machine.shared[tile.locate(lane % rows, 32 + 4 * word)],
                      4);
      std::string copy = call(
          name, formatv("{0}, {1}", at(0, 24), tile.describe(0, 32)).str());
      copy += kCommit;
      machine.expectResult(inThread(40, copy) + kAwaitCommit, expected);
    }
}

TEST(TensorMove, ChecksACopysOperands) {
  auto copy = [](unsigned lane, const std::string &descriptor) {
    return inThread(0,
                    call("cp.128x256b.cg1", at(lane, 0) + ", " + descriptor));
  };
  auto withBits = [&](uint64_t bits) {
    return copy(0, formatv("i64 {0}", bits | 64));
  };
  constexpr uint64_t kOne = 1, kVersion = kOne << 46;
  Machine().expectFault(
      copy(32, Tile{0, 128}.describe()),
      HasSubstr("a copy starts at lane 0 of tensor memory, not 32"));
  Machine().expectFault(copy(0, Tile{40960, 128}.describe()),
                        HasSubstr("out of bounds"));
  Machine().expectFault(withBits(0), HasSubstr("lacks bit 46"));
  for (unsigned bit : {14, 47, 49, 52, 61})
    Machine().expectFault(
        withBits(kVersion | kOne << bit),
        HasSubstr(
            "sets reserved bits, or a base offset or mode that has no model"));
}

} // namespace
