// Races in global memory, and the atomics and fences that prevent them.

#include "test/unit/Simulator/Kernel.h"

#include "llvm/Support/FormatVariadic.h"

namespace mlac::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char *kRace = "race at offset 0 of 'out'";
const std::string kStore = "store i32 %tid, ptr %out, !dbg !10\n";
const std::string kLoad = "load volatile i32, ptr %out\n";
const std::string kAdd = "atomicrmw add ptr %out, i32 1 monotonic\n";
const std::string kRelease = "fence release\n", kAcquire = "fence acquire\n";

/// Code that only thread `thread` of block `block` runs.
std::string in(int block, int thread, const std::string &code) {
  return when("eq i32 %who, " + std::to_string(block * 1000 + thread), code);
}

/// Code that raises flag `number`, and code that waits for it.
std::string raise(int number) {
  return llvm::formatv("store atomic i32 1, ptr %flag{0} monotonic, align 4\n",
                       number);
}
std::string await(int number) {
  return llvm::formatv(R"(
      br label %poll{0}
    poll{0}:
      %seen{0} = load atomic i32, ptr %flag{0} monotonic, align 4
      %raised{0} = icmp eq i32 %seen{0}, 1
      br i1 %raised{0}, label %go{0}, label %poll{0}
    go{0}:
  )",
                       number);
}

class GlobalRace : public testing::TestWithParam<const char *> {
protected:
  static bool isAmd() { return llvm::StringRef(GetParam()).starts_with("gfx"); }

  /// A barrier that orders global memory.
  static std::string sync() {
    return isAmd()
               ? R"(fence syncscope("workgroup") release
                        call void @llvm.amdgcn.s.barrier()
                        fence syncscope("workgroup") acquire
                     )"
               : "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n";
  }

  /// Runs `code` under several seeds, and expects each fault to match. Blocks
  /// start in order, so one may wait for a lower one.
  static void expect(const std::string &code,
                     const testing::Matcher<std::string> &fault,
                     int blocks = 3) {
    std::string start = llvm::formatv(R"(
        %block = call i32 @llvm.{0}.x()
        %thousands = mul i32 %block, 1000
        %who = add i32 %thousands, %tid
        %flag1 = getelementptr i32, ptr %out, i32 1
        %flag2 = getelementptr i32, ptr %out, i32 2
      )",
                                      isAmd() ? "amdgcn.workgroup.id"
                                              : "nvvm.read.ptx.sreg.ctaid");
    Kernel kernel(128, start + code, GetParam());
    kernel.launch.blocks = blocks;
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      llvm::fill(kernel.out, 0);
      ASSERT_THAT(kernel.run(seed), fault) << "seed " << seed;
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Chips, GlobalRace, testing::Values("sm_80", "gfx942"));

TEST_P(GlobalRace, NamesBothAccesses) {
  expect(in(0, 70, kStore + raise(1)) + in(2, 3, await(1) + kLoad),
         AllOf(HasSubstr("'load' at"), HasSubstr("in block 2, thread 3"),
               HasSubstr(kRace),
               HasSubstr("'store' at kernel.mlir:12:3 by block 0, thread 70")));
}

TEST_P(GlobalRace, DoesNotDependOnWhichRanFirst) {
  // The flag fixes the order in which they run, but orders no access.
  for (const std::string &other : {kLoad, kStore, kAdd}) {
    expect(in(0, 0, kStore + raise(1)) + in(1, 0, await(1) + other),
           HasSubstr(kRace));
    expect(in(0, 0, other + raise(1)) + in(1, 0, await(1) + kStore),
           HasSubstr(kRace));
  }
}

TEST_P(GlobalRace, ReadsAndAtomicsAreSafeOnlyAmongThemselves) {
  expect(kLoad, "");
  expect(kAdd + "load atomic i32, ptr %out monotonic, align 4\n", "");
  expect(in(0, 0, kAdd) + in(1, 0, kLoad), HasSubstr(kRace));
  // The writer's own read must not hide those of the blocks before it.
  expect(in(0, 0, kLoad + raise(1)) + in(1, 0, await(1) + kLoad + raise(2)) +
             in(2, 0, await(2) + kLoad + kStore),
         HasSubstr(kRace));
}

TEST_P(GlobalRace, NeighbouringBytesDoNotRace) {
  expect("%byte = getelementptr i8, ptr %out, i32 %tid\n"
         "store i8 1, ptr %byte\n",
         "", /*blocks=*/1);
}

TEST_P(GlobalRace, ABarrierOrdersOnlyItsOwnBlock) {
  for (int reader : {1, 64}) {
    expect(in(0, 0, kStore) + in(0, reader, kLoad), HasSubstr(kRace));
    expect(in(0, 0, kStore) + sync() + in(0, reader, kLoad), "");
  }
  expect(in(0, 0, kStore) + sync() + in(1, 0, kLoad), HasSubstr(kRace));
}

TEST_P(GlobalRace, AReleaseCoversOnlyWhatPrecedesIt) {
  std::string reader = in(1, 0, await(1) + kAcquire + kLoad);
  expect(in(0, 0, kStore + kRelease + raise(1)) + reader, "");
  expect(in(0, 0, kRelease + kStore + raise(1)) + reader, HasSubstr(kRace));
  expect(in(0, 0, kStore + raise(1) + kRelease) + reader, HasSubstr(kRace));
  expect(in(0, 64, kStore) + in(0, 0, kRelease + raise(1)) + reader,
         HasSubstr(kRace));
}

TEST_P(GlobalRace, AnAcquireCoversOnlyWhatFollowsIt) {
  std::string writer = in(0, 0, kStore + kRelease + raise(1));
  expect(writer + in(1, 0, kAcquire + await(1) + kLoad), HasSubstr(kRace));
  expect(writer + in(1, 0, await(1) + kAcquire) + in(1, 64, kLoad),
         HasSubstr(kRace));
}

TEST_P(GlobalRace, OrderPassesThroughBarriersAndOtherBlocks) {
  std::string chain = in(0, 70, kStore) + sync() +
                      in(0, 0, kRelease + raise(1)) +
                      in(1, 0, await(1) + kAcquire) + sync() +
                      in(1, 64, "fence acq_rel\n" + raise(2)) +
                      in(2, 0, await(2) + kAcquire) + sync() + in(2, 99, kLoad);
  expect(chain, "");
  expect(without(chain, "fence acq_rel"), HasSubstr(kRace));
}

TEST_P(GlobalRace, AFaultEndsTheBlocksThatWaitForIt) {
  expect(in(0, 0, "store i32 0, ptr addrspace(1) %in\n" + raise(1)) +
             in(1, 0, await(1)),
         AllOf(HasSubstr("in block 0"), HasSubstr("read-only memory")));
}

TEST_P(GlobalRace, OneBlockMayStoreCopiesOfAValue) {
  const std::string copies = "store i32 7, ptr %out\n";
  expect(copies, "", /*blocks=*/1);
  expect(copies, HasSubstr(kRace));
  expect(kStore,
         AllOf(testing::StartsWith("'store' at kernel.mlir:12:3"),
               HasSubstr(kRace)),
         /*blocks=*/1);
}

TEST(GlobalRaces, StoresThatMayCollideStillRaceWithLoads) {
  const char *attribute = R"("mlac-colliding-stores")";
  Kernel(64, kStore, "sm_90a", attribute).expectFault("");
  Kernel(64, kStore + kLoad, "sm_90a", attribute).expectFault(HasSubstr(kRace));
}

TEST(GlobalRaces, AVectorReductionNeedsItsChipAndItsAlignment) {
  const std::string add = R"(
      %at = getelementptr i8, ptr %out, i32 16
      %address = ptrtoint ptr %at to i64
      call void asm sideeffect "red.relaxed.gpu.global.add.v4.f32 [$0], {$1, $1, $1, $2};",
          "l,f,f"(i64 %address, float 1.0, float 2.0)
    )";
  Kernel kernel(64, add);
  ASSERT_EQ(kernel.run(), "");
  EXPECT_EQ(std::bit_cast<float>(kernel.out[4]), 64);
  EXPECT_EQ(std::bit_cast<float>(kernel.out[7]), 128);
  Kernel(64, add, "sm_80").expectFault(HasSubstr("lacks this instruction"));
  Kernel(64, replaced(add, "i32 16", "i32 8"))
      .expectFault(HasSubstr("not aligned to 16"));
}

} // namespace
} // namespace mlac::test
