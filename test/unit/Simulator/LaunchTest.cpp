// Launches, memory checks, scheduling, and what has no model.

#include "test/unit/Simulator/Kernel.h"

#include "lib/Instrument/Retarget.h"

#include <set>

using namespace mlac::test;
using testing::EndsWith;
using testing::HasSubstr;

namespace {

TEST(Launch, RunsEveryThreadOfEveryBlock) {
  Kernel kernel(48, R"(
    %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
    %blocks = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
    %threads = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
    %offset = mul i32 %block, %threads
    %address = getelementptr i32, ptr %target, i32 %offset
    %loaded = load i32, ptr addrspace(1) %source
    %value = mul i32 %loaded, %blocks
    store i32 %value, ptr %address)");
  kernel.launch.blocks = 7;
  kernel.out.resize(size_t{7} * 48);
  kernel.expectOutput([](uint32_t i) { return (1000 + i % 48) * 7; });
}

TEST(Launch, ASampleSpansTheBlocks) {
  Kernel kernel(1, R"(
    %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
    %address = getelementptr i32, ptr %out, i32 %block
    store i32 1, ptr %address)");
  auto listRun = [&](int64_t blocks) {
    kernel.launch.blocks = blocks;
    kernel.out.assign(blocks, 0);
    EXPECT_EQ(kernel.run(), "");
    return kernel.out;
  };
  kernel.launch.sample = 3;
  EXPECT_THAT(listRun(8), testing::ElementsAre(1, 0, 0, 1, 0, 0, 0, 1));
  EXPECT_THAT(listRun(2), testing::ElementsAre(1, 1));
  EXPECT_THAT(listRun(1), testing::ElementsAre(1));
}

TEST(Launch, RefusesWhatTheDriverWould) {
  Kernel kernel(64, "");
  kernel.launch.threads = 32;
  EXPECT_EQ(kernel.run(),
            "cannot launch 'kernel' with 32 threads: it requires 64");
  kernel.launch.threads = 2048;
  EXPECT_THAT(kernel.run(), EndsWith("a block has 1 to 1024"));
  kernel.launch.kernel = "other";
  EXPECT_THAT(kernel.run(), HasSubstr("has no kernel 'other'"));
}

TEST(Launch, ReportsTheLowestBlockThatFaults) {
  Kernel kernel(1, R"(
    %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
    %late = icmp uge i32 %block, 5
    br i1 %late, label %bad, label %good
  bad:
    call void @llvm.trap(), !dbg !10
    unreachable
  good:)");
  kernel.launch.blocks = 100;
  kernel.expectFault("'llvm.trap' at kernel.mlir:12:3, in block 5, thread 0 of "
                     "'kernel': the kernel trapped");
}

TEST(Launch, TheSeedAloneDecidesTheOrderOfWarps) {
  Kernel kernel(128, R"(
    %counter = getelementptr i32, ptr %out, i32 128
    %turn = atomicrmw add ptr %counter, i32 1 monotonic
    store i32 %turn, ptr %target)");
  auto order = [&](uint64_t seed) {
    kernel.out.assign(129, 0);
    EXPECT_EQ(kernel.run(seed), "");
    return kernel.out;
  };
  std::set<uint32_t> turnsOfWarp0;
  for (uint64_t seed = 0; seed < 32; ++seed) {
    EXPECT_EQ(order(seed), order(seed));
    turnsOfWarp0.insert(kernel.out[0] / 32);
  }
  EXPECT_EQ(turnsOfWarp0.size(), 4U);
}

TEST(Launch, DivisionByZeroIsAFault) {
  Kernel kernel(1, R"(
    %divisor = load i32, ptr addrspace(1) %source
    %quotient = sdiv i32 -2147483648, %divisor
    store i32 %quotient, ptr %target)");
  kernel.expectOutput([](uint32_t) { return INT32_MIN / 1000; });
  for (uint32_t divisor : {0U, UINT32_MAX}) {
    kernel.in[0] = divisor;
    kernel.expectFault(EndsWith("division by zero, or overflow"));
  }
}

TEST(Memory, GlobalOutOfBounds) {
  Kernel kernel(32, "%x = load i32, ptr addrspace(1) %source, !dbg !10");
  kernel.in.pop_back();
  kernel.out.clear();
  kernel.expectFault(
      "'load' at kernel.mlir:12:3, in block 0, thread 31 of 'kernel': "
      "out of bounds: 4 bytes at offset 124 of 'in', which has 124 bytes");
  Kernel(1, R"(
    %before = getelementptr i8, ptr %out, i32 -1
    store i8 0, ptr %before)")
      .expectFault(HasSubstr("out of bounds: 1 bytes at offset -1 of 'out'"));
  Kernel(1, "call void @llvm.memset.p0.i64(ptr %out, i8 0, i64 5, i1 false)")
      .expectFault(HasSubstr("out of bounds: 5 bytes at offset 0 of 'out'"));
}

TEST(Memory, WriteToAnInput) {
  Kernel(1, "store i32 0, ptr addrspace(1) %in")
      .expectFault(
          HasSubstr("write to read-only memory: 4 bytes at offset 0 of 'in'"));
}

TEST(Memory, SharedOutOfBounds) {
  Kernel kernel(32, "store i32 0, ptr addrspace(3) %mine");
  kernel.launch.sharedBytes = 126;
  kernel.expectFault(
      EndsWith("thread 31 of 'kernel': out of bounds: 4 bytes at offset "
               "124 of shared memory, which has 126 bytes"));
  Kernel(1, "store i32 0, ptr addrspace(3) null")
      .expectFault(HasSubstr("out of bounds: 4 bytes at offset -1024"));
}

TEST(Memory, SharedMustFitTheChip) {
  Kernel kernel(64, "", "gfx942");
  kernel.launch.sharedBytes = 65536;
  EXPECT_EQ(kernel.run(), "");
  ++kernel.launch.sharedBytes;
  kernel.expectFault(
      EndsWith("65537 bytes of shared memory: gfx942 allows 65536"));
}

TEST(Memory, Misalignment) {
  Kernel(8, R"(
    %address = getelementptr i8, ptr addrspace(1) %in, i32 4
    %x = load <4 x i32>, ptr addrspace(1) %address, align 16)")
      .expectFault(
          HasSubstr("not aligned to 16: 16 bytes at offset 4 of 'in'"));
  Kernel(1, "store i32 0, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) "
            "@shared, i32 2)")
      .expectFault(
          EndsWith("not aligned to 4: 4 bytes at offset 2 of shared memory"));
}

TEST(Memory, SharedMemoryStartsAsPoisonInEveryBlock) {
  Kernel kernel(1, R"(
    %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
    %value = load i32, ptr addrspace(3) @shared
    store i32 0, ptr addrspace(3) @shared
    %address = getelementptr i32, ptr %out, i32 %block
    store i32 %value, ptr %address)");
  kernel.launch.blocks = 300;
  kernel.out.resize(300);
  kernel.expectOutput([](uint32_t) { return 0x7fff7fff; });
}

TEST(Memory, SharedPointersSurviveCastsAndWrapAt32Bits) {
  Kernel(32, R"(
    %generic = addrspacecast ptr addrspace(3) %mine to ptr
    store i32 %tid, ptr %generic
    %integer = ptrtoint ptr addrspace(3) %mine to i32
    %below = sub i32 %integer, 65536
    %wrapped = inttoptr i32 %below to ptr addrspace(3)
    %again = getelementptr i8, ptr addrspace(3) %wrapped, i32 65536
    %value = load i32, ptr addrspace(3) %again
    %local = alloca i32
    store i32 %value, ptr %local
    %copy = load i32, ptr %local
    store i32 %copy, ptr %target)")
      .expectOutput([](uint32_t i) { return i; });
}

TEST(Unmodelled, IntrinsicOrAssembly) {
  Kernel(1, "%x = call i32 @llvm.nvvm.read.ptx.sreg.clock(), !dbg !10")
      .expectFault(
          "'llvm.nvvm.read.ptx.sreg.clock' at kernel.mlir:12:3, in block 0, "
          "thread 0 "
          "of 'kernel': the simulator has no model of this instruction");
  Kernel(1, R"(%x = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %tid))")
      .expectFault(testing::MatchesRegex("'brev.b32' .* no model .*"));
  Kernel(1, R"(call void asm sideeffect "L:\0A  bra L;", ""())")
      .expectFault(testing::MatchesRegex("'asm L: bra L;' .* no model .*"));
}

TEST(Unmodelled, OtherTargetsAndStaticSharedMemory) {
  auto refusal = [](const char *text) {
    llvm::LLVMContext context;
    return toString(
        mlac::sim::buildForSimulator(*parseIR(text, context)).takeError());
  };
  EXPECT_THAT(refusal(R"(target triple = "spirv64")"),
              HasSubstr("no models for 'spirv64'"));
  EXPECT_THAT(refusal(R"(target triple = "nvptx64"
                         @tile = addrspace(3) global i32 undef)"),
              HasSubstr("static shared memory, such as 'tile'"));
}

TEST(Launch, ChecksLoadsWithCacheHints) {
  for (std::string hint : {"!invariant.load !{}", "!nontemporal !{i32 1}"}) {
    Kernel kernel(8, "%y = load i32, ptr addrspace(1) %source, " + hint +
                         "\n store i32 %y, ptr %target");
    kernel.expectOutput([](uint32_t i) { return 1000 + i; });
    kernel.in.pop_back();
    kernel.expectFault(testing::HasSubstr("out of bounds"));
  }
}

TEST(Launch, AnOverlappingKernelMustWaitBeforeItTouchesWhatIsWritten) {
  auto overlap = [](const std::string &wait, const char *chip) {
    Kernel kernel(32,
                  "%y = load i32, ptr addrspace(1) %source\n" + wait +
                      "\n store i32 %y, ptr %target",
                  chip);
    kernel.launch.overlaps = true;
    return kernel.run();
  };
  std::string wait = "call void @llvm.nvvm.griddepcontrol.wait()";
  EXPECT_EQ(overlap(wait, "sm_90a"), "");
  EXPECT_THAT(overlap("call void @llvm.nvvm.griddepcontrol.launch.dependents()",
                      "sm_90a"),
              testing::HasSubstr("the previous kernel may still use 'out'"));
  EXPECT_EQ(overlap("", "sm_89"), "");
  EXPECT_THAT(overlap(wait, "sm_89"), testing::HasSubstr("sm_89 lacks"));
}

} // namespace
