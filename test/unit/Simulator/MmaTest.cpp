// mma.sync, the pipeline that feeds it, and what its chips lack.

#include "test/unit/Simulator/Kernel.h"
#include "test/unit/Simulator/Product.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlac::test;
using llvm::formatv;
using testing::AllOf;
using testing::HasSubstr;

namespace {

constexpr const char *kWaitForCopy = R"(
  call void @llvm.nvvm.cp.async.wait.all())";
constexpr const char *kBarrier = R"(
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0))";
constexpr const char *kArriveWhenCopied = R"(
  call void @llvm.nvvm.cp.async.mbarrier.arrive.noinc.shared(ptr addrspace(3) %full))";
constexpr const char *kTestUntilFull = R"(
  br label %test
test:
  %done = call i1 @llvm.nvvm.mbarrier.test.wait.parity.scope.cta.space.cta(ptr addrspace(3) %full, i32 0)
  br i1 %done, label %ready, label %test
ready:)";

/// Two warps copy A (16x16) and B (16x8), both by rows, to shared memory. After
/// `wait`, each multiplies them and stores D by rows.
std::string buildProduct(const std::string &wait, bool isHalf = false,
                         const char *loadOfB = "x2.trans") {
  return formatv(R"(
    %full = getelementptr i8, ptr addrspace(3) @shared, i32 2048
    br i1 %first, label %initialize, label %copy
  initialize:
    call void @llvm.nvvm.mbarrier.init.shared(ptr addrspace(3) %full, i32 64)
    br label %copy
  copy:
    call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 1)
    %from = getelementptr [16 x i8], ptr addrspace(1) %in, i32 %tid
    %to = getelementptr [16 x i8], ptr addrspace(3) @shared, i32 %tid
    %inside = icmp ult i32 %tid, 48
    %size = select i1 %inside, i32 16, i32 0
    call void @llvm.nvvm.cp.async.cg.shared.global.16.s(ptr addrspace(3) %to, ptr addrspace(1) %from, i32 %size)
    {0}
    %lane = and i32 %tid, 31
    %row = and i32 %lane, 15
    %right = lshr i32 %lane, 4
    %rowOfA = getelementptr [2 x [16 x i8]], ptr addrspace(3) @shared, i32 %row, i32 %right
    %rowOfB = getelementptr [32 x [16 x i8]], ptr addrspace(3) @shared, i32 1, i32 %row
    %a = call {{i32, i32, i32, i32} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16.p3(ptr addrspace(3) %rowOfA)
    %b = call {{i32, i32} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.{3}.b16.p3(ptr addrspace(3) %rowOfB)
    %a0 = extractvalue {{i32, i32, i32, i32} %a, 0
    %a1 = extractvalue {{i32, i32, i32, i32} %a, 1
    %a2 = extractvalue {{i32, i32, i32, i32} %a, 2
    %a3 = extractvalue {{i32, i32, i32, i32} %a, 3
    %b0 = extractvalue {{i32, i32} %b, 0
    %b1 = extractvalue {{i32, i32} %b, 1
    %x0 = bitcast i32 %a0 to {2}
    %x1 = bitcast i32 %a1 to {2}
    %x2 = bitcast i32 %a2 to {2}
    %x3 = bitcast i32 %a3 to {2}
    %y0 = bitcast i32 %b0 to {2}
    %y1 = bitcast i32 %b1 to {2}
    %d = call {{float, float, float, float} @llvm.nvvm.mma.m16n8k16.row.col.{1}(
        {2} %x0, {2} %x1, {2} %x2, {2} %x3, {2} %y0, {2} %y1,
        float 0.0, float 1.0, float 2.0, float 3.0)
    %d0 = extractvalue {{float, float, float, float} %d, 0
    %d1 = extractvalue {{float, float, float, float} %d, 1
    %d2 = extractvalue {{float, float, float, float} %d, 2
    %d3 = extractvalue {{float, float, float, float} %d, 3
    %p0 = getelementptr [2 x float], ptr %out, i32 %lane
    %p1 = getelementptr float, ptr %p0, i32 1
    %p2 = getelementptr float, ptr %p0, i32 64
    %p3 = getelementptr float, ptr %p0, i32 65
    store float %d0, ptr %p0
    store float %d1, ptr %p1
    store float %d2, ptr %p2
    store float %d3, ptr %p3)",
                 wait, isHalf ? "f32.f32" : "bf16",
                 isHalf ? "<2 x half>" : "i32", loadOfB);
}

struct MmaKernel : Kernel {
  explicit MmaKernel(const std::string &body, bool isHalf = false,
                     llvm::StringRef chip = "sm_80")
      : Kernel(64, body, chip) {
    product.load(*this, isHalf);
  }

  uint32_t expect(uint32_t index) const {
    unsigned row = index / 8, column = index % 8;
    return product.getBits(row, column, row / 8 * 2 + column % 2);
  }

  Product product{.rows = 16, .columns = 8, .depth = 16};
};

const std::string kGroupWait = std::string(kWaitForCopy) + kBarrier;
const std::string kPhaseWait = std::string(kArriveWhenCopied) + kTestUntilFull;

TEST(Mma, MultipliesOnEveryChip) {
  for (const char *chip : {"sm_80", "sm_89", "sm_100a", "sm_120a"})
    for (bool isHalf : {false, true}) {
      MmaKernel kernel(buildProduct(isHalf ? kGroupWait : kPhaseWait, isHalf),
                       isHalf, chip);
      kernel.expectOutput([&](uint32_t i) { return kernel.expect(i); });
    }
}

TEST(Mma, ExposesADroppedWait) {
  for (const char *wait : {kBarrier, kArriveWhenCopied})
    MmaKernel(buildProduct(wait))
        .expectFault(AllOf(HasSubstr("race"), HasSubstr("no wait")));
}

TEST(Mma, ExposesADroppedBarrier) {
  MmaKernel(buildProduct(kWaitForCopy)).expectFault(HasSubstr("race"));
}

TEST(Mma, ExposesADroppedArrival) {
  MmaKernel(buildProduct(kTestUntilFull))
      .expectFault(AllOf(HasSubstr("deadlock"), HasSubstr("test.wait"),
                         HasSubstr("lacks 64 of 64 arrivals")));
}

TEST(Mma, ExposesAWrongLayout) {
  MmaKernel kernel(buildProduct(kGroupWait, false, "x2"));
  EXPECT_GT(kernel.countWrong([&](uint32_t i) { return kernel.expect(i); }),
            100U);
}

TEST(Mma, RefusesWhatTheChipLacks) {
  const std::pair<const char *, const char *> cases[] = {
      {"sm_80", "call void @llvm.nvvm.fence.proxy.async()"},
      {"sm_80", "call {i32, i1} @llvm.nvvm.elect.sync(i32 -1)"},
      {"sm_89", "call i1 @llvm.nvvm.mbarrier.try.wait.parity.scope.cta.space."
                "cta(ptr addrspace(3) @shared, i32 0)"},
      {"sm_89", "call void @llvm.nvvm.stmatrix.sync.aligned.m8n8.x1.b16.p3(ptr "
                "addrspace(3) @shared, i32 0)"},
      {"sm_89", "call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 24)"},
      {"sm_89", "call void @llvm.amdgcn.s.barrier()"},
      {"gfx950", "call void @llvm.nvvm.cp.async.wait.all()"},
      {"sm_100a", "call void @llvm.nvvm.wgmma.fence.sync.aligned()"},
      {"sm_120a", "call void @llvm.nvvm.wgmma.fence.sync.aligned()"}};
  for (auto [chip, call] : cases)
    Kernel(128, call, chip)
        .expectFault(HasSubstr(std::string(chip) + " lacks this instruction"));
}

} // namespace
