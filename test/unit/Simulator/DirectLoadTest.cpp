// AMD's loads from global memory into LDS.

#include "test/unit/Simulator/AmdCode.h"
#include "test/unit/Simulator/Kernel.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace mlac::test;
using llvm::formatv;
using llvm::StringRef;
using testing::HasSubstr;

namespace {

std::string loadGlobal(unsigned size, int constant = 0,
                       StringRef target = "%base") {
  return formatv(
      "call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) "
      "%from, ptr addrspace(3) {2}, i32 {0}, i32 {1}, i32 0), !dbg !10",
      size, constant, target);
}

std::string makeBuffer(uint64_t bytes, uint32_t flags = 0x27000,
                       unsigned stride = 0) {
  return formatv(
      "%buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc("
      "ptr addrspace(1) %in, i16 {2}, i64 {0}, i32 {1})",
      bytes, flags, stride);
}

std::string loadBuffer(unsigned size, unsigned scalar = 0,
                       unsigned constant = 0, unsigned policy = 0) {
  return formatv("call void @llvm.amdgcn.raw.ptr.buffer.load.lds(ptr "
                 "addrspace(8) %buffer, ptr addrspace(3) %base, i32 {0}, i32 "
                 "%offset, i32 {1}, i32 {2}, i32 {3})",
                 size, scalar, constant, policy);
}

/// Leaves `count` loads in flight, and the other counters alone.
std::string waitFor(unsigned count) {
  return formatv("call void @llvm.amdgcn.s.waitcnt(i32 {0})",
                 count / 16 << 14 | 0x0f70 | count % 16);
}

const std::string kLanded = waitFor(0) + kFencedBarrier;

/// `steps` bring `size` bytes a thread to its wave's %base. A thread's source,
/// %from or %offset, is that of its neighbour. Then the two waves write out
/// each other's part of LDS, from `skip` bytes on.
struct LoadKernel : Kernel {
  LoadKernel(unsigned size, std::initializer_list<StringRef> steps,
             const char *chip = "gfx950", unsigned skip = 0)
      : Kernel(128,
               formatv(R"(
    %neighbour = xor i32 %tid, 1
    %offset = mul i32 %neighbour, {0}
    %from = getelementptr i8, ptr addrspace(1) %in, i32 %offset
    %leader = and i32 %tid, 64
    %base = getelementptr [{0} x i8], ptr addrspace(3) @shared, i32 %leader
    {1}
    %twin = xor i32 %tid, 64
    %theirs = getelementptr [{0} x i8], ptr addrspace(3) @shared, i32 %twin, i32 {2}
    %to = getelementptr [{0} x i8], ptr %out, i32 %twin
    %y = load <{0} x i8>, ptr addrspace(3) %theirs, align 4
    store <{0} x i8> %y, ptr %to, align 4)",
                       size, llvm::join(steps, "\n"), skip),
               chip),
        words(size / 4) {
    in.resize(1024);
    out.resize(128 * words);
    std::iota(in.begin(), in.end(), 1);
  }

  /// The source starts at word `first`, and is zero from word `end` on.
  void expectCopied(unsigned first = 0, unsigned end = 1024) {
    expectOutput([&](uint32_t i) {
      unsigned word = first + (i ^ words);
      return word < end ? word + 1 : 0;
    });
  }

  unsigned words;
};

TEST(DirectLoad, LaysLanesOutInOrder) {
  for (auto [chip, size] :
       {std::pair{"gfx942", 4}, {"gfx950", 4}, {"gfx950", 16}}) {
    LoadKernel(size, {loadGlobal(size), kLanded}, chip).expectCopied();
    LoadKernel(size, {makeBuffer(4096), loadBuffer(size), kLanded}, chip)
        .expectCopied();
  }
  LoadKernel(
      4, {replaced(loadGlobal(4), "global.load.lds", "load.to.lds"), kLanded})
      .expectCopied();
}

TEST(DirectLoad, OnlyTheConstantOffsetMovesBothAddresses) {
  LoadKernel(16, {loadGlobal(16, 20), kLanded}, "gfx950", 20).expectCopied(5);
  LoadKernel(16, {makeBuffer(4096), loadBuffer(16, 8, 32), kLanded}, "gfx950",
             32)
      .expectCopied(10);
}

TEST(DirectLoad, AnInactiveLaneLeavesItsPlaceAlone) {
  LoadKernel(4, {R"(
    store i32 7, ptr addrspace(3) %mine
    %third = urem i32 %tid, 3
    %skips = icmp eq i32 %third, 0
    br i1 %skips, label %done, label %copy
  copy:)",
                 loadGlobal(4), "br label %done\ndone:", kLanded})
      .expectOutput([](uint32_t i) { return i % 3 ? (i ^ 1) + 1 : 7; });
}

TEST(DirectLoad, LandsNoEarlierThanItsWait) {
  auto unfinished =
      HasSubstr("no wait has completed "
                "'llvm.amdgcn.global.load.lds' at kernel.mlir:12:3");
  const char *waitForLds = "call void @llvm.amdgcn.s.waitcnt(i32 u0xc07f)";
  LoadKernel(4, {loadGlobal(4), kFencedBarrier}).expectFault(unfinished);
  LoadKernel(4, {loadGlobal(4), waitForLds, kFencedBarrier})
      .expectFault(unfinished);
  LoadKernel(4, {loadGlobal(4), loadGlobal(4), kLanded})
      .expectFault(unfinished);
}

TEST(DirectLoad, AWaitCountsTheWavesInstructions) {
  for (unsigned later : {1, 17}) {
    std::string loads = loadGlobal(4);
    for (unsigned i = 1; i <= later; ++i)
      loads +=
          formatv("\n%next{0} = getelementptr [512 x i8], ptr addrspace(3) "
                  "%base, i32 {0}\n{1}",
                  i, loadGlobal(4, 0, "%next" + std::to_string(i)));
    LoadKernel enough(4, {loads, waitFor(later), kFencedBarrier});
    LoadKernel tooFew(4, {loads, waitFor(later + 1), kFencedBarrier});
    enough.launch.sharedBytes = tooFew.launch.sharedBytes = 16384;
    enough.expectCopied();
    tooFew.expectFault(HasSubstr("no wait has completed"));
  }
}

TEST(DirectLoad, OtherWavesNeedABarrierAfterTheWait) {
  LoadKernel(4, {loadGlobal(4), kFencedBarrier, waitFor(0)})
      .expectFault(HasSubstr("race at offset"));
  LoadKernel(4, {loadGlobal(4), kReleaseFence, waitFor(0), kBareBarrier,
                 kAcquireFence})
      .expectFault(HasSubstr("no barrier orders this after"));
}

TEST(DirectLoad, ABufferReadsZerosPastItsEndWordByWord) {
  LoadKernel(16, {makeBuffer(1000), loadBuffer(16), kLanded})
      .expectCopied(0, 250);
  LoadKernel(16, {makeBuffer(1000), loadBuffer(16, 0, 16), kLanded}, "gfx950",
             16)
      .expectCopied(4, 250);
}

TEST(DirectLoad, RefusesTheDoubtfulEdgesOfABuffer) {
  auto doubtful = HasSubstr("no model of a word that is outside its buffer");
  LoadKernel(4, {makeBuffer(512), loadBuffer(4, 4), kLanded})
      .expectFault(doubtful);
  LoadKernel(4, {makeBuffer(510), loadBuffer(4), kLanded})
      .expectFault(doubtful);
  LoadKernel(4, {makeBuffer(512),
                 replaced(loadBuffer(4, 0, 8), "%offset", "-4"), kLanded})
      .expectFault(doubtful);
}

TEST(DirectLoad, ChecksBothAddresses) {
  LoadKernel kernel(16, {makeBuffer(4096), loadBuffer(16), kLanded});
  kernel.in.resize(511);
  kernel.expectFault(
      HasSubstr("out of bounds: 4 bytes at offset 2044 of 'in'"));
  kernel.in.resize(512);
  kernel.launch.sharedBytes = 2032;
  kernel.expectFault(HasSubstr("16 bytes at offset 2032 of shared memory"));
  LoadKernel(4, {loadGlobal(4, 2)}).expectFault(HasSubstr("not aligned to 4"));
  LoadKernel(4, {loadGlobal(4, 0, "%mine")})
      .expectFault(HasSubstr("pass different addresses in LDS"));
}

TEST(DirectLoad, RefusesWhatItDoesNotModel) {
  LoadKernel(16, {loadGlobal(16)}, "gfx942")
      .expectFault(HasSubstr("gfx942 lacks this instruction for 16 bytes"));
  for (const auto &[code, fault] :
       {std::pair<std::string, const char *>{loadGlobal(2),
                                             "no model of a load of 2 bytes"},
        {loadGlobal(4, -4), "no model of the constant offset -4"},
        {makeBuffer(64) + loadBuffer(4, 0, 4096), "no model of the constant"},
        {makeBuffer(64) + loadBuffer(4, 0, 0, 8), "no model of a swizzled"},
        {makeBuffer(64, 0), "no model of a buffer with"},
        {makeBuffer(64, 0x827000), "the flags 0x827000"},
        {makeBuffer(64, 0x27000, 16),
         "no model of a buffer with the stride 16"},
        {makeBuffer(uint64_t{1} << 32), "a buffer's size has 32 bits"},
        {replaced(loadBuffer(4), "%buffer", "null"), "not from make.buffer"}})
    LoadKernel(4, {code}).expectFault(HasSubstr(fault));
}

} // namespace
