// cp.async.bulk.tensor with tile::gather4.

#include "runtime/TensorMap.h"
#include "test/unit/Simulator/Kernel.h"

#include "llvm/Support/FormatVariadic.h"

#include <cstring>
#include <numeric>

using namespace mlac::test;
using llvm::formatv;
using mlac::runtime::TensorMap;
using testing::HasSubstr;

namespace {

/// Each row has 192 bytes, and 64 more before the next.
constexpr unsigned kTensorRows = 10, kRowBytes = 192, kPitch = 256;
constexpr int kRows[] = {7, 2, 9, 2, -1, 0, kTensorRows, 5};

const std::string kWait = awaitPhase("ptr addrspace(3) %barrier");

/// Gathers kRows in two halves, and copies shared memory to `out`. The map
/// follows the tensor in `in`.
struct Gather {
  bool toCluster = true;
  unsigned column = 0, offset = 0, bytes = 1024, boxRows = 1, rank = 2,
           ctaGroup = 0;
  /// With more than one, the first block gathers for all.
  unsigned blocks = 1;
  unsigned width = 128;
  std::string wait = kWait;
  const char *chip = "sm_100a";
  /// What every thread does before the barrier that precedes the copies.
  std::string before;

  std::string copy(unsigned first) const {
    std::string targets =
        toCluster ? formatv("i16 3, i64 0, i1 {0}, i1 false, i32 {1}",
                            int{blocks > 1}, ctaGroup)
                        .str()
                  : "i64 0, i1 false";
    return formatv(R"(
      %at{0} = add i32 ptrtoint (ptr addrspace(3) @shared to i32), {1}
      %to{0} = inttoptr i32 %at{0} to ptr addrspace({2})
      call void @llvm.nvvm.cp.async.bulk.tensor.g2s{3}.tile.gather4.2d(ptr addrspace({2}) %to{0},
          ptr addrspace(3) %barrier, ptr %map, i32 {4}, i32 {5:$[, i32 ]}, {6}))",
                   first, offset + first * width, toCluster ? 7 : 3,
                   toCluster ? "" : ".cta", column,
                   llvm::make_range(kRows + first, kRows + first + 4), targets);
  }

  std::string getBody() const {
    return formatv(R"(
      %barrier = getelementptr i8, ptr addrspace(3) @shared, i32 2048
      %end = getelementptr i8, ptr addrspace(1) %in, i32 {0}
      %map = addrspacecast ptr addrspace(1) %end to ptr
      %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
      %global = add i32 %block, %tid
      {1} {4}
      call void @llvm.nvvm.barrier.cluster.arrive()
      call void @llvm.nvvm.barrier.cluster.wait()
      {2} {3}
      %word = load i32, ptr addrspace(3) %mine
      %result = getelementptr [256 x i32], ptr %target, i32 %block
      store i32 %word, ptr %result
      call void @llvm.nvvm.barrier.cluster.arrive()
      call void @llvm.nvvm.barrier.cluster.wait())",
                   kTensorRows * kPitch,
                   when("eq i32 %tid, 0", formatv(R"(
      call void @llvm.nvvm.mbarrier.init.shared(ptr addrspace(3) %barrier, i32 1)
      call i64 @llvm.nvvm.mbarrier.arrive.expect.tx.scope.cta.space.cta(ptr addrspace(3) %barrier, i32 {0}))",
                                                  bytes)),
                   when("eq i32 %global, 0", copy(0) + copy(4)), wait, before);
  }

  void prepare(Kernel &kernel) const {
    constexpr unsigned kWords = kTensorRows * kPitch / 4;
    kernel.in.resize(kWords + sizeof(TensorMap) / 4);
    std::iota(kernel.in.begin(), kernel.in.end(), 1000);
    TensorMap map{kernel.in.data(),
                  rank,
                  {width, boxRows, 1},
                  {kRowBytes, kTensorRows, 1},
                  {kPitch}};
    std::memcpy(&kernel.in[kWords], &map, sizeof(map));
    kernel.launch.blocks = blocks;
    kernel.out.resize(size_t{256} * blocks);
  }

  void expectRight() const {
    Kernel kernel(256, getBody(), chip,
                  formatv(R"("nvvm.cluster_dim"="{0}")", blocks).str());
    prepare(kernel);
    kernel.expectOutput([&](uint32_t index) -> uint32_t {
      unsigned line = index / 32 % 8, row = kRows[line];
      unsigned byte = column + (index % 32 * 4 ^ line * 16);
      return row < kTensorRows && byte < kRowBytes
                 ? 1000 + (row * kPitch + byte) / 4
                 : 0;
    });
  }

  void expectFault(const char *message) const {
    Kernel kernel(256, getBody(), chip);
    prepare(kernel);
    kernel.expectFault(HasSubstr(message));
  }
};

TEST(Gather4, SwizzlesRowsAndZeroesWhatIsOutside) {
  Gather{}.expectRight();
  Gather{.column = 128}.expectRight();
  Gather{.toCluster = false, .column = 16}.expectRight();
  Gather{.toCluster = false, .chip = "sm_120a"}.expectRight();
}

/// As in CUTLASS's Swizzle<2, 4, 3>: bits 7 and 8 of an address flip bits 4
/// and 5.
TEST(Gather4, SwizzlesNarrowRowsInPairs) {
  Gather gather{.bytes = 512, .width = 64};
  Kernel kernel(128, gather.getBody(), gather.chip);
  gather.prepare(kernel);
  kernel.out.resize(128);
  kernel.expectOutput([](uint32_t index) -> uint32_t {
    unsigned line = index / 16, row = kRows[line];
    unsigned byte = index % 16 * 4 ^ line / 2 * 16;
    return row < kTensorRows ? 1000 + (row * kPitch + byte) / 4 : 0;
  });
}

TEST(Gather4, ReachesSeveralBlocks) { Gather{.blocks = 2}.expectRight(); }

TEST(Gather4, LandsOnlyAtAWaitForAllItsBytes) {
  Gather{.wait = "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)"}
      .expectFault("no wait has completed");
  Gather{.bytes = 768}.expectFault("has 256 bytes too many");
}

TEST(Gather4, OverwritesOnlyWhatAProxyFenceFollows) {
  const std::string fence =
      "call void @llvm.nvvm.fence.proxy.async.shared_cta()\n";
  for (std::string access : {"load volatile i32, ptr addrspace(3) %mine\n",
                             "store i32 0, ptr addrspace(3) %mine\n"}) {
    Gather{.before = access + fence}.expectRight();
    Gather{.before = access}.expectFault("no proxy fence follows");
    Gather{.before = fence + access}.expectFault("no proxy fence follows");
  }
}

TEST(Gather4, ChecksItsOperands) {
  Gather{.boxRows = 4}.expectFault("a map of rank 2 whose box is one row");
  Gather{.rank = 3}.expectFault("a map of rank 2 whose box is one row");
  Gather{.offset = 64}.expectFault("must land at a multiple of 128 bytes");
  Gather{.column = 4}.expectFault("not aligned to 16");
  Gather{.ctaGroup = 2}.expectFault("no model of cta_group::2");
  Gather{.chip = "sm_120a"}.expectFault("sm_120a lacks this instruction");
  Gather{.toCluster = false, .chip = "sm_90a"}.expectFault(
      "sm_90a lacks this instruction");
}

} // namespace
