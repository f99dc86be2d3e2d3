// Numbered barriers, mbarriers and setmaxnreg, and the races and deadlocks that
// their misuse gives.

#include "test/unit/Simulator/Kernel.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlac::test;
using llvm::formatv;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;

namespace {

const char *const kSync =
    "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)";

/// Each thread reads the word of its twin in the next warp.
std::string exchange(const std::string &barrier) {
  return formatv(R"(
    store i32 %tid, ptr addrspace(3) %mine, !dbg !10
    {0}
    %twin = xor i32 %tid, 32
    %theirs = getelementptr i32, ptr addrspace(3) @shared, i32 %twin
    %y = load i32, ptr addrspace(3) %theirs
    store i32 %y, ptr %target)",
                 barrier);
}

TEST(Barrier, OrdersSharedMemory) {
  auto twin = [](uint32_t i) { return i ^ 32; };
  Kernel(128, exchange(kSync)).expectOutput(twin);
  Kernel(128, exchange(R"(
    %pair = lshr i32 %tid, 6
    call void @llvm.nvvm.barrier.cta.sync.aligned.count(i32 %pair, i32 64))"))
      .expectOutput(twin);
}

TEST(Barrier, DroppingItIsARaceInEveryOrder) {
  Kernel(128, exchange(""))
      .expectFault(
          testing::MatchesRegex("'store' at kernel.mlir:12:3, .*: race at "
                                "offset [0-9]+ of shared memory: "
                                "no barrier orders this after 'load' at an "
                                "unknown location by warp [0-3]"));
  Kernel(128, exchange(kSync) + "\n store i32 0, ptr addrspace(3) %mine")
      .expectFault(HasSubstr("no barrier orders this after"));
}

TEST(Barrier, WarpsMayWriteNeighbouringBytes) {
  Kernel(64, R"(
    %warp = lshr i32 %tid, 5
    %byte = getelementptr i8, ptr addrspace(3) @shared, i32 %warp
    store i8 1, ptr addrspace(3) %byte
    call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
    %y = load i32, ptr addrspace(3) @shared
    store i32 %y, ptr %target)")
      .expectOutput([](uint32_t) { return 0x7fff0101; });
}

TEST(Barrier, ArrivingOrdersOnlyTheOtherSide) {
  auto kernel = [](const char *writer, const char *reader) {
    return Kernel(64, formatv(R"(
      %writes = icmp ult i32 %tid, 32
      br i1 %writes, label %write, label %read
    write:
      store i32 7, ptr addrspace(3) @shared
      call void asm sideeffect "bar.{0} $0, $1;", "r,r"(i32 1, i32 64)
      store i32 7, ptr %target
      ret void
    read:
      call void asm sideeffect "bar.{1} 1, 64;", ""()
      %y = load i32, ptr addrspace(3) @shared
      store i32 %y, ptr %target)",
                              writer, reader));
  };
  kernel("arrive", "sync").expectOutput([](uint32_t) { return 7; });
  kernel("sync", "arrive").expectFault(HasSubstr("race at offset 0"));
}

std::string skipFirstWarp(const std::string &code) {
  return R"(
    %skips = icmp ult i32 %tid, 32
    br i1 %skips, label %exit, label %stay
  stay:
  )" + code +
         "\n ret void\n exit:";
}

TEST(Barrier, DoesNotWaitForWarpsThatExit) {
  Kernel(128, "store i32 1, ptr %target" + skipFirstWarp(kSync))
      .expectOutput([](uint32_t) { return 1; });
}

TEST(Barrier, DeadlockSaysWhatEachWarpWaitsFor) {
  Kernel(128, skipFirstWarp("call void @llvm.nvvm.barrier.cta.sync.count(i32 "
                            "3, i32 128), !dbg !10"))
      .expectFault(
          "deadlock in block 0 of 'kernel'\n"
          "  warp 0: exited\n"
          "  warps 1-3: 'llvm.nvvm.barrier.cta.sync.count' at kernel.mlir:12:3 "
          "waits for barrier 3, which 96 of 128 threads have reached");
}

TEST(Barrier, BadOperands) {
  Kernel(32, "call void @llvm.nvvm.barrier.cta.sync.all(i32 16)")
      .expectFault(EndsWith("barrier 16 is not one of 0 to 15"));
  Kernel(32, "call void @llvm.nvvm.barrier.cta.sync.count(i32 0, i32 16)")
      .expectFault(EndsWith("16 threads are not a whole number of warps"));
}

const char *const kAwaitEmpty =
    R"(call void asm sideeffect "{\0A\09.reg .pred P1; \0A\09LAB_WAIT: \0A\09mbarrier.try_wait.parity.shared.b64 P1, [$0], $1, $2; \0A\09@P1 bra.uni DONE; \0A\09bra.uni LAB_WAIT; \0A\09DONE: \0A\09}", "r,r,r"(ptr addrspace(3) %empty, i32 %previous, i32 1000))";
const char *const kRelease =
    R"(call void asm sideeffect "mbarrier.arrive.shared::cta.b64 _, [$0+8];", "r"(ptr addrspace(3) %full))";
const char *const kInitEmpty =
    R"(call void asm sideeffect "@$2 mbarrier.init.shared.b64 [$0], $1;", "r,r,b"(ptr addrspace(3) %empty, i32 32, i1 %first))";

/// Warp 0 passes the numbers 0 to 4 through one slot, and warp 1 adds them up.
const std::string kChannel = formatv(R"(
    %full = getelementptr i8, ptr addrspace(3) @shared, i32 1024
    %empty = getelementptr i8, ptr addrspace(3) @shared, i32 1032
    %lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
    %slot = getelementptr i32, ptr addrspace(3) @shared, i32 %lane
    %produces = icmp ult i32 %tid, 32
    br i1 %first, label %initialize, label %start
  initialize:
    call void @llvm.nvvm.mbarrier.init.shared(ptr addrspace(3) %full, i32 32)
    br label %start
  start:
    {0}
    call void @llvm.nvvm.fence.mbarrier_init.release.cluster()
    {1}
    br label %loop
  loop:
    %i = phi i32 [0, %start], [%next, %continue]
    %sum = phi i32 [0, %start], [%total, %continue]
    %parity = and i32 %i, 1
    %previous = xor i32 %parity, 1
    br i1 %produces, label %produce, label %await
  produce:
    {2}
    store i32 %i, ptr addrspace(3) %slot
    %state = call i64 @llvm.nvvm.mbarrier.arrive.shared(ptr addrspace(3) %full)
    br label %continue
  await:
    %ready = call i1 @llvm.nvvm.mbarrier.try.wait.parity.scope.cta.space.cta(ptr addrspace(3) %full, i32 %parity)
    br i1 %ready, label %consume, label %await
  consume:
    %received = load i32, ptr addrspace(3) %slot
    {3}
    br label %continue
  continue:
    %value = phi i32 [%i, %produce], [%received, %consume]
    %total = add i32 %sum, %value
    %next = add i32 %i, 1
    %more = icmp ult i32 %next, 5
    br i1 %more, label %loop, label %done
  done:
    store i32 %total, ptr %target)",
                                     kInitEmpty, kSync, kAwaitEmpty, kRelease);

TEST(MBarrier, CarriesAChannelThroughItsPhases) {
  Kernel(64, kChannel).expectOutput([](uint32_t) { return 10; });
}

/// The consumer either races with the producer or is lapped by it.
TEST(MBarrier, DroppedWaitIsAFaultInEveryOrder) {
  Kernel(64, without(kChannel, kAwaitEmpty))
      .expectFault(testing::ContainsRegex("race at offset|deadlock"));
}

TEST(MBarrier, DroppedArrivalIsADeadlock) {
  Kernel(64, without(kChannel, kRelease))
      .expectFault(
          AllOf(HasSubstr("warp 0: 'mbarrier.try_wait.parity.shared.b64' at an "
                          "unknown location waits for "
                          "phase 0 of the mbarrier at offset 1032, which lacks "
                          "32 of 32 arrivals"),
                HasSubstr("phase 1 of the mbarrier at offset 1024")));
}

TEST(MBarrier, MustBeInitialisedAndLeftAlone) {
  Kernel(64, without(kChannel, kInitEmpty))
      .expectFault(EndsWith(
          "offset 1032 of shared memory holds no initialised mbarrier"));
  Kernel(64, without(kChannel, kSync))
      .expectFault(testing::ContainsRegex(
          "no initialised mbarrier|race at offset 1024"));
  Kernel(1, R"(
    call void @llvm.nvvm.mbarrier.init.shared(ptr addrspace(3) @shared, i32 1)
    store i32 0, ptr addrspace(3) @shared
    %state = call i64 @llvm.nvvm.mbarrier.arrive.shared(ptr addrspace(3) @shared))")
      .expectFault(EndsWith("holds no initialised mbarrier"));
}

/// Of 384 threads, which start with 168 registers, the first 128 give some up.
std::string reallocate(int producer, int consumer) {
  return formatv(R"(
    store i32 1, ptr %target
    %produces = icmp ult i32 %tid, 128
    br i1 %produces, label %produce, label %consume
  produce:
    call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 {0})
    ret void
  consume:
    call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 {1}))",
                 producer, consumer);
}

TEST(Registers, StayWithinTheBlocksBudget) {
  Kernel(384, reallocate(24, 240)).expectOutput([](uint32_t) { return 1; });
  Kernel(384, reallocate(32, 240))
      .expectFault(HasSubstr(
          "waits for 240 registers; the block's budget leaves it 232"));
  Kernel(384, reallocate(176, 168))
      .expectFault(EndsWith("cannot decrease 168 registers to 176"));
  Kernel(128, R"(call void asm "setmaxnreg.dec.sync.aligned.u32 28;", ""())")
      .expectFault(EndsWith("28 is not a multiple of 8 from 24 to 256"));
}

TEST(Registers, ChangeForAWholeWarpgroup) {
  Kernel(128,
         skipFirstWarp(
             "call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)"))
      .expectFault(EndsWith("waits for the other warps of its warpgroup"));
}

} // namespace
