// Races on tensor memory, and on what its instructions read in shared memory.

#include "test/unit/Simulator/Tcgen05.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlac::test;
using namespace mlac::test::tcgen05;
using llvm::formatv;
using testing::HasSubstr;

namespace {

const std::string kTile = Tile{0, 128}.describe();

/// A bf16 product into `column`, of an A in shared or tensor memory.
std::string multiply(unsigned column, const std::string &a = kTile,
                     unsigned columns = 32, unsigned rows = 128) {
  return call(a == kTile ? "mma.shared" : "mma.tensor",
              formatv("{0}, {1}, {2}, i32 {3}, i1 true, i32 0, i32 1, i32 0",
                      at(0, column), a, kTile,
                      0x490 | columns / 8 << 17 | rows / 16 << 24)
                  .str());
}

std::string copy(unsigned column) {
  return call("cp.128x256b.cg1", at(0, column) + ", " + kTile);
}

/// Of column 0.
const std::string kLoad = "call i32 @llvm.nvvm.tcgen05.ld.32x32b.x1(ptr "
                          "addrspace(6) %own, i1 false)\n";
const std::string kStore =
    call("st.32x32b.x1", "ptr addrspace(6) %own, i32 0, i1 false");
const std::string kWaitLoad = call("wait.ld"), kWaitStore = call("wait.st");
const std::string kOverwriteTile = "store i32 0, ptr addrspace(3) %mine\n";

constexpr const char *kNoWait = "no tcgen05.wait has completed";
constexpr const char *kNoCommit = "no wait for a commit orders this after";
constexpr const char *kNoBarrier = "no barrier orders this after";
constexpr const char *kNoBefore = "no fence::before_thread_sync follows";
constexpr const char *kNoAfter =
    "no fence::after_thread_sync orders this after";

/// Thread 0 issues `code`, and all wait for it.
std::string complete(const std::string &code) {
  return inThread(0, code + kCommit) + kAwaitCommit;
}

void expectSafe(const std::string &body) { Machine().expectNoFault(body); }

void expectRace(const std::string &body, const std::string &problem) {
  Machine().expectFault(
      body, testing::AllOf(HasSubstr("race at"), HasSubstr(problem)));
}

TEST(TensorOrder, AWarpWaitsForItsOwnLoadsAndStores) {
  expectSafe(kStore + kWaitStore + kLoad + kLoad + kWaitLoad + kStore +
             kWaitStore);
  expectRace(inWarp(2, kStore + kWaitLoad + kLoad),
             "race at lane 64, column 0 of tensor memory: no tcgen05.wait has "
             "completed "
             "'llvm.nvvm.tcgen05.st.32x32b.x1' at kernel.mlir:12:3 by warp 2");
  expectRace(kLoad + kWaitStore + kStore, kNoWait);
  expectRace(kStore + kStore, kNoWait);
}

/// Warp 1 makes `move`, on which `product` depends.
void checkHandOver(const std::string &move, const std::string &wait,
                   const std::string &product) {
  auto handOver = [&](const std::string &between) {
    return inWarp(1, move) + between + complete(product);
  };
  expectSafe(handOver(wait + kHandOver));
  expectRace(handOver(kHandOver), kNoWait);
  expectRace(handOver(kBefore + wait + kSync + kAfter), kNoBefore);
  expectRace(handOver(wait + kSync + kBefore + kAfter), kNoBefore);
  expectRace(handOver(wait + kBefore + kAfter + kSync), kNoAfter);
  expectRace(handOver(wait + kBefore + kAfter), kNoBarrier);
}

TEST(TensorOrder, AHandOverNeedsAWaitABarrierAndBothFences) {
  checkHandOver(kLoad, kWaitLoad, multiply(0));
  checkHandOver(kStore, kWaitStore, multiply(64, at(0, 0)));
}

TEST(TensorOrder, AWarpNeedsNoFenceForItself) {
  expectSafe(inWarp(0, kStore + kWaitStore) + complete(multiply(0)));
}

/// A product or a copy, into column 0.
struct TensorWork : testing::TestWithParam<bool> {
  std::string work = GetParam() ? multiply(0) : copy(0);
};

INSTANTIATE_TEST_SUITE_P(All, TensorWork, testing::Bool());

TEST_P(TensorWork, ResultsNeedACommitAWaitAndAFence) {
  expectSafe(complete(work) + kAfter + kLoad + kWaitLoad);
  expectRace(complete(work) + kLoad, kNoAfter);
  expectRace(complete(work) + when("ne i32 %tid, 7", kAfter) + kLoad, kNoAfter);
  expectRace(inThread(0, work + kCommit) + kHandOver + kLoad, kNoCommit);
  expectRace(inThread(0, kCommit + work) + kAwaitCommit + kHandOver + kLoad,
             kNoCommit);
  Machine().expectFault(inThread(0, work) + kAwaitCommit,
                        HasSubstr("lacks 1 of 1 arrivals"));
}

TEST(TensorOrder, ACommitCoversOnlyItsOwnThread) {
  std::string later = kHandOver + complete(multiply(64)) + kAfter + kLoad;
  for (unsigned other : {1, 32})
    expectRace(inThread(other, multiply(0)) + later, kNoCommit);
}

TEST(TensorOrder, ACommitArrivesOnlyWhenAThreadWaits) {
  Machine machine, expected;
  for (unsigned lane = 0; lane < 128; ++lane)
    expected.getWord(lane, 0) = 7;
  machine.expectResult(inThread(0, kCommit) + kSync + R"(
    %ready = call i1 @llvm.nvvm.mbarrier.test.wait.parity.scope.cta.space.cta(ptr addrspace(3) %barrier, i32 0)
    %seen = select i1 %ready, i32 1, i32 7
  )" + replaced(kStore, "i32 0", "i32 %seen") +
                           kWaitStore,
                       expected);
}

TEST(TensorOrder, OnlyOneChainMayGoOnWithAnAccumulator) {
  expectSafe(complete(multiply(0) + multiply(64) + multiply(0)));
  expectRace(complete(multiply(0) + multiply(0, kTile, 16)), kNoCommit);
  expectRace(complete(multiply(0) + multiply(16)), kNoCommit);
  expectRace(complete(multiply(0) + multiply(64, at(0, 0))), kNoCommit);
  expectRace(complete(multiply(0) + copy(0)), kNoCommit);
}

TEST(TensorOrder, OneThreadMayReplaceAnOperandWithoutAWait) {
  std::string use = multiply(64, at(0, 0));
  expectSafe(complete(copy(0) + use + copy(0) + use + multiply(0)));
  expectRace(inThread(0, use) + kHandOver + kStore, kNoCommit);
}

TEST(TensorOrder, FencesPipelineTwoThreads) {
  auto run = [](const std::string &between) {
    return inThread(32, copy(0)) + between + complete(multiply(64, at(0, 0))) +
           kAfter + kStore + kWaitStore;
  };
  expectSafe(run(kHandOver));
  expectRace(run(kSync + kAfter), kNoBefore);
  expectRace(run(kBefore + kSync), kNoAfter);
}

TEST(TensorOrder, SixtyFourRowsLeaveTheOtherLanesFree) {
  auto run = [](unsigned lane) {
    return inThread(0, multiply(0, kTile, 32, 64) + kCommit) + kSync +
           inWarp(0, call("st.16x64b.x1", at(lane, 0) + ", i32 0, i1 false") +
                         kWaitStore) +
           kAwaitCommit;
  };
  expectSafe(run(16));
  expectRace(run(0), kNoCommit);
}

TEST_P(TensorWork, SharedOperandsNeedAProxyFenceAndLastUntilTheWait) {
  expectSafe(kOverwriteTile + kProxyFence + kSync + complete(work) +
             kOverwriteTile);
  expectRace(kOverwriteTile + kSync + complete(work),
             "no proxy fence follows 'store'");
  expectRace(inThread(5, work + kCommit) + kSync + kOverwriteTile,
             "at kernel.mlir:12:3 by thread 5 of block 0");
}

TEST(TensorOrder, AllocationsAreOrderedWithTheirUses) {
  // Warps 0 and 4 reach the same lanes.
  std::string allocate =
      inWarp(0, call("alloc.shared.cg1", "ptr addrspace(3) @shared, i32 512"));
  std::string store = call("st.32x32b.x1", at(0, 0) + ", i32 0, i1 false");
  auto run = [&](const std::string &uses) {
    return Kernel(160,
                  allocate + uses +
                      inWarp(0, call("dealloc.cg1", at(0, 0) + ", i32 512")),
                  "sm_100a");
  };
  run(kSync + inWarp(4, store + kWaitStore) + kBefore + kSync).expectFault("");
  run(kSync + inWarp(4, store) + kBefore + kSync)
      .expectFault(HasSubstr(kNoWait));
  run(kSync + inWarp(4, store + kWaitStore) + kSync)
      .expectFault(HasSubstr(kNoBefore));
  run(inWarp(4, store + kWaitStore) + kBefore + kSync)
      .expectFault(testing::AnyOf(
          HasSubstr("not allocated"),
          HasSubstr("no barrier orders this after 'llvm.nvvm.tcgen05.alloc")));
  run(kSync + kProxyFence + inThread(0, multiply(0, at(0, 64), 16)) + kHandOver)
      .expectFault(HasSubstr(kNoCommit));
}

TEST(TensorOrder, ACommitCoversOnlyItsOwnBlock) {
  // Rank 1 learns of rank 0's commit, but makes none for its own copy.
  auto check = [](unsigned committingRanks,
                  const testing::Matcher<std::string> &fault) {
    Kernel kernel(
        32,
        R"(
      %rank = call i32 @llvm.nvvm.read.ptx.sreg.cluster.ctarank()
      %barrier = getelementptr i8, ptr addrspace(3) @shared, i32 2048
      %slot = getelementptr i8, ptr addrspace(3) @shared, i32 2056
    )" +
            inThread(0, "call void @llvm.nvvm.mbarrier.init.shared(ptr "
                        "addrspace(3) %barrier, i32 1)") +
            call("alloc.shared.cg1", "ptr addrspace(3) %slot, i32 512") +
            kAfter +
            inThread(0, call("cp.32x128b_warpx4.cg1",
                             at(0, 0) + ", " + Tile{0, 32, 16}.describe())) +
            when(formatv("ult i32 %rank, {0}", committingRanks), complete("")) +
            R"(
      call void @llvm.nvvm.barrier.cluster.arrive()
      call void @llvm.nvvm.barrier.cluster.wait()
    )" + call("dealloc.cg1", at(0, 0) + ", i32 512"),
        "sm_100a", R"("nvvm.cluster_dim"="2")");
    kernel.launch.blocks = 2;
    kernel.expectFault(fault);
  };
  check(2, "");
  check(1, HasSubstr(kNoCommit));
}

TEST(TensorOrder, LimitsTheThreadsThatIssue) {
  Machine().expectFault(
      "%column = shl i32 %tid, 2\n%at = inttoptr i32 %column to ptr "
      "addrspace(6)\n" +
          call("cp.128x128b.cg1", "ptr addrspace(6) %at, " + kTile),
      HasSubstr("no model of more than 16 threads of a block that issue"));
}

} // namespace
