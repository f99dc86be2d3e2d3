// Blocks that run together: their barrier, and stores and arrivals between
// them.

#include "test/unit/Simulator/Kernel.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlac::test;
using llvm::formatv;
using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;

namespace {

constexpr int kThreads = 256;

/// Two clusters of two blocks. Each thread has its own word of `out` at
/// %result.
struct Pairs : Kernel {
  explicit Pairs(const std::string &body, const char *shape = "2,1,1",
                 const char *chip = "sm_90a")
      : Kernel(kThreads, R"(
    %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
    %rank = call i32 @llvm.nvvm.read.ptx.sreg.cluster.ctarank()
    %peer = xor i32 %rank, 1
    %result = getelementptr [256 x i32], ptr %target, i32 %block
  )" + body,
               chip, formatv(R"("nvvm.cluster_dim"="{0}")", shape).str()) {
    launch.blocks = 4;
    launch.sharedBytes = 8192;
    out.resize(size_t{4} * kThreads);
  }
};

std::string barrier(const char *form) {
  return formatv("call void @llvm.nvvm.barrier.cluster.{0}()\n", form);
}

std::string replace(const std::string &text, const std::string &part,
                    const std::string &with) {
  return without(text, part).insert(text.find(part), with);
}

TEST(Cluster, RanksItsBlocks) {
  const char *body = "store i32 %rank, ptr %result";
  Pairs(body).expectOutput([](uint32_t i) { return i / kThreads % 2; });
  Pairs(body, "4").expectOutput([](uint32_t i) { return i / kThreads; });
}

TEST(Cluster, RefusesBadLaunches) {
  EXPECT_THAT(Pairs("", "3").run(), EndsWith("4 blocks: its clusters have 3"));
  EXPECT_THAT(Pairs("", "16").run(), EndsWith("1 to 8 blocks, along x"));
  EXPECT_THAT(Pairs("", "2,2").run(), EndsWith("1 to 8 blocks, along x"));
  EXPECT_THAT(Pairs("", "2", "sm_89").run(), EndsWith("sm_89 has none"));
  Kernel wide(1024, "", "sm_90a", R"("nvvm.cluster_dim"="4")");
  wide.launch.blocks = 4;
  EXPECT_THAT(wide.run(), EndsWith("the simulator allows 16 warpgroups"));
}

TEST(ClusterBarrier, WaitsForEveryThreadThatHasNotExited) {
  // Through global memory, rank 0 reads what rank 1 wrote.
  for (auto [arrive, wait] :
       {std::pair{"arrive", "wait"}, {"arrive.aligned", "wait.aligned"}})
    Pairs(formatv(R"(
      store i32 %block, ptr %result
      %leaves = icmp eq i32 %rank, 1
      br i1 %leaves, label %leave, label %stay
    leave:
      {0}
      ret void
    stay:
      {0} {1}
      %theirs = getelementptr [256 x i32], ptr %result, i32 1
      %y = load i32, ptr %theirs
      {0} {1}
      store i32 %y, ptr %result)",
                  barrier(arrive), barrier(wait)))
        .expectOutput([](uint32_t i) { return i / kThreads | 1; });
}

TEST(ClusterBarrier, OrdersSharedMemoryUnlessRelaxed) {
  auto exchange = [](const char *arrive) {
    return Pairs("store i32 %tid, ptr addrspace(3) %mine\n" + barrier(arrive) +
                 barrier("wait") + R"(
      %y = load i32, ptr addrspace(3) @shared
      store i32 %y, ptr %result)");
  };
  exchange("arrive").expectOutput([](uint32_t) { return 0; });
  exchange("arrive.relaxed")
      .expectFault(ContainsRegex(
          "no barrier orders this after 'store' .* by warp 0 of rank [01]"));
}

TEST(ClusterBarrier, AlternatesArrivalsAndWaits) {
  Pairs(barrier("wait")).expectFault(EndsWith("waits without having arrived"));
  Pairs(barrier("arrive") + barrier("arrive"))
      .expectFault(EndsWith("arrives again before it has waited"));
}

const std::string kInitFence =
    "call void @llvm.nvvm.fence.mbarrier_init.release.cluster()\n";
const std::string kStart =
    barrier("arrive.relaxed.aligned") + barrier("wait.aligned");
const std::string kEnd = barrier("arrive.relaxed") + barrier("wait");
const std::string kProxyFence =
    "call void @llvm.nvvm.fence.proxy.async.shared_cta()\n";
const std::string kExpect =
    R"(call void asm sideeffect "@$2 mbarrier.arrive.expect_tx.shared.b64 _, [$0], $1;", "r,r,b"(i32 %full, i32 2048, i1 %first))";
const std::string kStore =
    R"(call void asm sideeffect "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [$0], {$1, $1, $1, $2}, [$3];", "r,r,r,r"(i32 %theirChunk, i32 0, i32 %sent, i32 %theirFull))";
const std::string kReleasePeer =
    R"(call void asm sideeffect "@$1 mbarrier.arrive.shared::cluster.b64 _, [$0];", "r,b"(i32 %theirEmpty, i1 %leads))";

/// For three rounds, the first warpgroup of each block writes half a tile to
/// both blocks. The second multiplies it, and adds up a word of each half.
const std::string kSharedTile = R"(
    %base = ptrtoint ptr addrspace(3) @shared to i32
    %full = add i32 %base, 4096
    %empty = add i32 %base, 4104
    %member = and i32 %tid, 127
    %offset = mul i32 %member, 16
    %half = mul i32 %rank, 2048
    %chunkOffset = add i32 %half, %offset
    %chunk = add i32 %base, %chunkOffset
    %theirChunk = call i32 asm "mapa.shared::cluster.u32 $0, $1, $2;", "=r,r,r"(i32 %chunk, i32 %peer)
    %theirFull = call i32 asm "mapa.shared::cluster.u32 $0, $1, $2;", "=r,r,r"(i32 %full, i32 %peer)
    %theirEmpty = call i32 asm "mapa.shared::cluster.u32 $0, $1, $2;", "=r,r,r"(i32 %empty, i32 %peer)
    %lane = and i32 %tid, 31
    %leads = icmp eq i32 %lane, 0
    %produces = icmp ult i32 %tid, 128
    call void asm sideeffect "@$2 mbarrier.init.shared.b64 [$0], 129; @$2 mbarrier.init.shared.b64 [$1], 8;", "r,r,b"(i32 %full, i32 %empty, i1 %first)
  )" + kInitFence + kStart + R"(
    br label %loop
  loop:
    %i = phi i32 [0, %entry], [%next, %continue]
    %sum = phi i32 [0, %entry], [%total, %continue]
    %parity = and i32 %i, 1
    %previous = xor i32 %parity, 1
    br i1 %produces, label %produce, label %consume
  produce:
    call void asm sideeffect "{ .reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [$0], $1; @!p bra L; }", "r,r"(i32 %empty, i32 %previous)
    %sent = add i32 %i, %block
    %own = getelementptr i8, ptr addrspace(3) @shared, i32 %chunkOffset
    %words = insertelement <4 x i32> zeroinitializer, i32 %sent, i32 3
    store <4 x i32> %words, ptr addrspace(3) %own
  )" + kStore + kExpect + R"(
    call void asm sideeffect "mbarrier.arrive.shared.b64 _, [$0];", "r"(i32 %full)
    br label %continue
  consume:
    call void asm sideeffect "{ .reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [$0], $1; @!p bra L; }", "r,r"(i32 %full, i32 %parity)
  )" + kProxyFence + R"(
    call void @llvm.nvvm.wgmma.fence.sync.aligned()
    ; A is the first half and B starts the second, both unswizzled.
    %d = call {float, float, float, float} asm sideeffect "wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {$0, $1, $2, $3}, 0x1000080040, 0x10000800c0, 0, 1, 1, 0, 0;", "=f,=f,=f,=f"()
    call void @llvm.nvvm.wgmma.commit_group.sync.aligned()
    call void @llvm.nvvm.wgmma.wait_group.sync.aligned(i64 0)
    %low = getelementptr <4 x i32>, ptr addrspace(3) @shared, i32 %member, i32 3
    %high = getelementptr i8, ptr addrspace(3) %low, i32 2048
    %a = load i32, ptr addrspace(3) %low
    %b = load i32, ptr addrspace(3) %high
    %both = add i32 %a, %b
    call void @llvm.nvvm.bar.warp.sync(i32 -1)
    call void asm sideeffect "@$1 mbarrier.arrive.shared::cluster.b64 _, [$0];", "r,b"(i32 %empty, i1 %leads)
  )" + kReleasePeer + R"(
    br label %continue
  continue:
    %value = phi i32 [0, %produce], [%both, %consume]
    %total = add i32 %sum, %value
    %next = add i32 %i, 1
    %more = icmp ult i32 %next, 3
    br i1 %more, label %loop, label %done
  done:
    store i32 %total, ptr %result
  )" + kEnd;

void expectSums(const std::string &body) {
  Pairs(body).expectOutput([](uint32_t i) {
    uint32_t firstBlock = i / kThreads & ~1U;
    return i % kThreads < 128 ? 0 : 2 * (0 + 1 + 2) + 3 * (2 * firstBlock + 1);
  });
}

TEST(SharedTile, GoesThroughItsPhases) {
  expectSums(kSharedTile);
  expectSums(replace(kSharedTile, kStore, R"(call void asm sideeffect "
    st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.b32 [$0], {0, 0}, [$2];
    st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [$0+8], 0, [$2];
    st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [$0+12], $1, [$2];", "r,r,r"(i32 %theirChunk, i32 %sent, i32 %theirFull))"));
}

TEST(SharedTile, NeedsBarriersThatAreKnownToBeInitialised) {
  auto unknown = ContainsRegex(
      "no initialised mbarrier|no barrier orders this after 'mbarrier.init");
  Pairs(without(kSharedTile, kInitFence)).expectFault(unknown);
  Pairs(replace(kSharedTile, kStart,
                "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)"))
      .expectFault(unknown);
  expectSums(replace(kSharedTile, kInitFence + kStart,
                     barrier("arrive") + barrier("wait")));
}

TEST(SharedTile, NeedsTheRightCountOfBytes) {
  auto expecting = [](const char *bytes) {
    return Pairs(
        replace(kSharedTile, kExpect, replace(kExpect, "2048", bytes)));
  };
  expecting("0").expectFault(ContainsRegex("no wait has completed 'st.async"));
  expecting("2032").expectFault(HasSubstr("which has 16 bytes too many"));
  expecting("2064").expectFault(testing::AllOf(
      HasSubstr("deadlock in block 0"), HasSubstr("deadlock in block 1"),
      HasSubstr("which lacks 16 bytes")));
}

TEST(SharedTile, NeedsTheReadersProxyFenceForThePeersHalf) {
  Pairs(
      replace(without(kSharedTile, kProxyFence), kStore, kProxyFence + kStore))
      .expectFault(HasSubstr("no proxy fence follows 'st.async"));
}

TEST(SharedTile, NeedsThePeersRelease) {
  Pairs(replace(without(kSharedTile, kReleasePeer), "[$1], 8;", "[$1], 4;"))
      .expectFault(ContainsRegex("race at offset .* of rank [01]"));
}

TEST(SharedTile, MustOutliveThePeersLastArrival) {
  Pairs(without(kSharedTile, kEnd))
      .expectFault(ContainsRegex("which has exited|exits too early: no barrier "
                                 "orders its exit after 'mbarrier.arrive"));
}

TEST(SharedTile, MustBeAwaited) {
  Pairs(kSharedTile + R"(
    call void asm sideeffect "@$2 st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [$0+64], 0, [$0];", "r,r,b"(i32 %theirFull, i32 0, i1 %first))" +
        kEnd)
      .expectFault(
          HasSubstr("exits too early: no wait has completed 'st.async"));
}

TEST(SharedTile, ChecksAddresses) {
  Pairs(
      replace(kSharedTile, "i32 %sent, i32 %theirFull", "i32 %sent, i32 %full"))
      .expectFault(HasSubstr("but its mbarrier is in block"));
  Pairs(replace(kSharedTile, "i32 %chunk, i32 %peer", "i32 %chunk, i32 2"))
      .expectFault(
          EndsWith("rank 2 is outside the cluster, which has 2 blocks"));
  Pairs(replace(kSharedTile, kReleasePeer, without(kReleasePeer, "::cluster")))
      .expectFault(HasSubstr("out of bounds"));
}

} // namespace
