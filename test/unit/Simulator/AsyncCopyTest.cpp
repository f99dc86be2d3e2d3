#include "test/unit/Simulator/Kernel.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace mlac::test;
using llvm::formatv;
using testing::HasSubstr;

namespace {

const char *const kCopy =
    "call void @llvm.nvvm.cp.async.cg.shared.global.16(ptr addrspace(3) "
    "%chunk, ptr addrspace(1) %from), !dbg !10\n";
const char *const kCommit = "call void @llvm.nvvm.cp.async.commit.group()\n";
const char *const kWait = "call void @llvm.nvvm.cp.async.wait.group(i32 0)\n";
const char *const kSync =
    "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n";

/// `steps` bring 16 bytes a thread from %from to %chunk. Then each thread
/// writes out those of its twin in the other warp.
struct CopyKernel : Kernel {
  explicit CopyKernel(std::initializer_list<llvm::StringRef> steps)
      : Kernel(64, formatv(R"(
    %from = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %tid
    %chunk = getelementptr <4 x i32>, ptr addrspace(3) @shared, i32 %tid
    %barrier = getelementptr i8, ptr addrspace(3) @shared, i32 2048
    {0}
    %twin = xor i32 %tid, 32
    %theirs = getelementptr <4 x i32>, ptr addrspace(3) @shared, i32 %twin
    %y = load <4 x i32>, ptr addrspace(3) %theirs
    %to = getelementptr <4 x i32>, ptr %out, i32 %twin
    store <4 x i32> %y, ptr %to)",
                           llvm::join(steps, "\n"))) {
    in.resize(256);
    out.resize(256);
    std::iota(in.begin(), in.end(), 1);
  }

  void expectCopied() {
    expectOutput([](uint32_t i) { return i + 1; });
  }
};

TEST(AsyncCopy, LandsAtItsWait) {
  CopyKernel({kCopy, kCommit, kWait, kSync}).expectCopied();
  CopyKernel({kCopy, "call void @llvm.nvvm.cp.async.wait.all()", kSync})
      .expectCopied();
}

TEST(AsyncCopy, LandsNoEarlier) {
  auto unfinished =
      HasSubstr("no wait has completed "
                "'llvm.nvvm.cp.async.cg.shared.global.16' at kernel.mlir:12:3");
  const char *waitForOlder = "call void @llvm.nvvm.cp.async.wait.group(i32 1)";
  CopyKernel({kCopy, kCommit, kSync}).expectFault(unfinished);
  CopyKernel({kCopy, kWait, kSync}).expectFault(unfinished);
  CopyKernel({kCopy, kCommit, waitForOlder, kSync}).expectFault(unfinished);
  CopyKernel({kCopy, kCommit, kCommit, waitForOlder, kSync}).expectCopied();
}

TEST(AsyncCopy, OtherWarpsNeedABarrierAfterTheWait) {
  CopyKernel({kCopy, kCommit, kSync, kWait})
      .expectFault(HasSubstr("race at offset"));
}

TEST(AsyncCopy, FillsWithZerosAndLeavesAnEmptySourceAlone) {
  const char *prologue = R"(
    %words = urem i32 %tid, 5
    %size = mul i32 %words, 4
    %empty = icmp eq i32 %size, 0
    %wild = select i1 %empty, ptr addrspace(1) inttoptr (i64 3 to ptr addrspace(1)), ptr addrspace(1) %from
    %policy = call i64 asm "createpolicy.fractional.L2::evict_last.b64 $0, 1.0;", "=l"())";
  for (
      const char *copy :
      {"call void @llvm.nvvm.cp.async.ca.shared.global.16.s(ptr addrspace(3) "
       "%chunk, ptr addrspace(1) %wild, i32 %size)",
       R"(call void asm sideeffect "cp.async.cg.shared.global.L2::cache_hint.L2::256B [$0], [$1], 16, $2, $3;", "r,l,r,l"(ptr addrspace(3) %chunk, ptr addrspace(1) %wild, i32 %size, i64 %policy))"})
    CopyKernel({prologue, copy, kCommit, kWait, kSync})
        .expectOutput([](uint32_t i) { return i % 4 < i / 4 % 5 ? i + 1 : 0; });
}

TEST(AsyncCopy, APolicyIsNotASourceSize) {
  CopyKernel(
      {R"(call void asm sideeffect "cp.async.ca.shared::cta.global.L2::cache_hint [$0], [$1], 16, $2;", "r,l,l"(ptr addrspace(3) %chunk, ptr addrspace(1) %from, i64 0))",
       kCommit, kWait, kSync})
      .expectCopied();
}

TEST(Prefetch, MustStayWithinATensor) {
  Kernel bulk(1, R"(
    %size = load i32, ptr %out
    call void @llvm.nvvm.cp.async.bulk.prefetch.L2(ptr addrspace(1) %in, i32 %size, i64 0, i1 false))");
  bulk.in.resize(8);
  bulk.out = {32};
  bulk.expectFault("");
  bulk.out = {48};
  bulk.expectFault(HasSubstr("out of bounds: 48 bytes"));
  bulk.out = {24};
  bulk.expectFault(HasSubstr("24 bytes are not a multiple of 16"));
}

TEST(AsyncCopy, ChecksItsSource) {
  CopyKernel kernel({kCopy, kCommit, kWait, kSync});
  kernel.in.pop_back();
  kernel.expectFault(
      HasSubstr("out of bounds: 16 bytes at offset 1008 of 'in'"));
}

TEST(AsyncCopy, AnMBarrierTracksTheCopiesBeforeIt) {
  const char *initialize = R"(
    call void asm sideeffect "@$1 mbarrier.init.shared.b64 [$0], 64;", "r,b"(ptr addrspace(3) %barrier, i1 %first))";
  const char *track =
      "call void @llvm.nvvm.cp.async.mbarrier.arrive.noinc.shared(ptr "
      "addrspace(3) %barrier)";
  const char *trackExtra =
      "call void @llvm.nvvm.cp.async.mbarrier.arrive.shared(ptr addrspace(3) "
      "%barrier)";
  const char *arrive =
      "%state = call i64 @llvm.nvvm.mbarrier.arrive.shared(ptr addrspace(3) "
      "%barrier)";
  const char *await = R"(
    call void asm sideeffect "{ .reg .pred p; L: mbarrier.try_wait.parity.shared::cta.b64 p, [$0], 0; @!p bra L; }", "r"(ptr addrspace(3) %barrier))";
  auto unfinished = HasSubstr("no wait has completed");
  CopyKernel({initialize, kSync, kCopy, track, await}).expectCopied();
  CopyKernel({initialize, kSync, kCopy, trackExtra, arrive, await})
      .expectCopied();
  CopyKernel({initialize, kSync, track, kCopy, await, kSync})
      .expectFault(unfinished);
  CopyKernel({initialize, kSync, kCopy, arrive, await}).expectFault(unfinished);
  CopyKernel({initialize, kSync, kCopy, track, kSync}).expectFault(unfinished);
}

} // namespace
