// MFMA, transposed reads of LDS, and the barrier before them.

#include "test/unit/Simulator/AmdCode.h"
#include "test/unit/Simulator/Product.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlac::test;
using llvm::formatv;
using testing::HasSubstr;

namespace {

struct Instruction {
  const char *name;
  const char *element;
  unsigned depth;
};

constexpr Instruction kBf16{"16x16x16bf16.1k", "i16", 16};
constexpr Instruction kF16{"16x16x16f16", "half", 16};
constexpr Instruction kDeepBf16{"16x16x32.bf16", "bfloat", 32};
constexpr Instruction kDeepF16{"16x16x32.f16", "half", 32};

/// Defines %b<part>: rows %k + 4 * part and on, of column %line of B.
std::string gatherColumn(unsigned part) {
  std::string code = formatv("%b{0}_0 = freeze <4 x i16> poison\n", part);
  for (unsigned i = 0; i < 4; ++i)
    code += formatv(R"(
      %k{0}_{1} = add i32 %k, {3}
      %at{0}_{1} = getelementptr [16 x i16], ptr addrspace(3) %matrixB, i32 %k{0}_{1}, i32 %line
      %e{0}_{1} = load i16, ptr addrspace(3) %at{0}_{1}
      %b{0}{2} = insertelement <4 x i16> %b{0}_{1}, i16 %e{0}_{1}, i32 {1}
    )",
                    part, i, i < 3 ? "_" + std::to_string(i + 1) : "",
                    4 * part + i);
  return code;
}

/// The same by a transposed read, in which each lane points to a quarter of one
/// of the four rows.
std::string readTransposed(unsigned part, bool swapsRoles) {
  return formatv(R"(
    %high{0} = lshr i32 %line, 2
    %low{0} = and i32 %line, 3
    %first{0} = add i32 %k, {1}
    %row{0} = add i32 %first{0}, %{2}{0}
    %at{0} = getelementptr [4 x <4 x i16>], ptr addrspace(3) %matrixB, i32 %row{0}, i32 %{3}{0}
    %b{0} = call <4 x i16> @llvm.amdgcn.ds.read.tr16.b64.v4i16(ptr addrspace(3) %at{0})
  )",
                 part, 4 * part, swapsRoles ? "low" : "high",
                 swapsRoles ? "high" : "low");
}

/// Two waves copy A and B, both by rows, to LDS. After `barrier`, each
/// multiplies them and stores D by rows.
std::string buildProduct(Instruction mfma, const std::string &barrier,
                         std::string (*readB)(unsigned) = gatherColumn) {
  unsigned count = mfma.depth / 4;
  std::string readsOfB =
      readB(0) +
      (count == 4
           ? "%b = freeze <4 x i16> %b0"
           : readB(1) +
                 "%b = shufflevector <4 x i16> %b0, <4 x i16> %b1, <8 x i32> "
                 "<i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>");
  return formatv(R"(
    %from = getelementptr <{0} x i16>, ptr addrspace(1) %in, i32 %tid
    %to = getelementptr <{0} x i16>, ptr addrspace(3) @shared, i32 %tid
    %copied = load <{0} x i16>, ptr addrspace(1) %from
    store <{0} x i16> %copied, ptr addrspace(3) %to
    {3}
    %lane = and i32 %tid, 63
    %line = and i32 %lane, 15
    %quarter = lshr i32 %lane, 4
    %k = mul i32 %quarter, {0}
    %inA = getelementptr [4 x <{0} x i16>], ptr addrspace(3) @shared, i32 %line, i32 %quarter
    %matrixB = getelementptr <{0} x i16>, ptr addrspace(3) @shared, i32 64
    %a = load <{0} x {1}>, ptr addrspace(3) %inA
    {4}
    %typed = bitcast <{0} x i16> %b to <{0} x {1}>
    %d = call <4 x float> @llvm.amdgcn.mfma.f32.{2}(<{0} x {1}> %a, <{0} x {1}> %typed,
        <4 x float> <float 0.0, float 1.0, float 2.0, float 3.0>, i32 0, i32 0, i32 0)
    %corner = getelementptr [64 x float], ptr %out, i32 %quarter, i32 %line
    br label %store
  store:
    %i = phi i32 [0, %entry], [%next, %store]
    %element = extractelement <4 x float> %d, i32 %i
    %place = getelementptr [16 x float], ptr %corner, i32 %i
    store float %element, ptr %place
    %next = add i32 %i, 1
    %more = icmp ult i32 %next, 4
    br i1 %more, label %store, label %done
  done:)",
                 count, mfma.element, mfma.name, barrier, readsOfB);
}

struct MfmaKernel : Kernel {
  MfmaKernel(const char *chip, Instruction mfma,
             const std::string &barrier = kFencedBarrier,
             std::string (*readB)(unsigned) = gatherColumn)
      : Kernel(128, buildProduct(mfma, barrier, readB), chip),
        product{.rows = 16, .columns = 16, .depth = mfma.depth} {
    product.load(*this, llvm::StringRef(mfma.element) == "half");
  }

  auto getExpected() const {
    return [this](uint32_t i) {
      return product.getBits(i / 16, i % 16, i / 16 % 4);
    };
  }

  Product product;
};

std::string readRightly(unsigned part) { return readTransposed(part, false); }
std::string readWrongly(unsigned part) { return readTransposed(part, true); }

TEST(Mfma, Multiplies) {
  for (Instruction mfma : {kBf16, kF16, kDeepBf16, kDeepF16}) {
    MfmaKernel kernel(mfma.depth == 16 ? "gfx942" : "gfx950", mfma);
    kernel.expectOutput(kernel.getExpected());
  }
}

TEST(Mfma, TakesTransposedReads) {
  for (Instruction mfma : {kF16, kDeepBf16}) {
    MfmaKernel kernel("gfx950", mfma, kFencedBarrier, readRightly);
    kernel.expectOutput(kernel.getExpected());
  }
}

TEST(Mfma, ExposesAWrongLayout) {
  MfmaKernel kernel("gfx950", kDeepBf16, kFencedBarrier, readWrongly);
  EXPECT_GT(kernel.countWrong(kernel.getExpected()), 200U);
}

TEST(Mfma, ExposesADroppedBarrierOrFence) {
  for (const char *part : {kReleaseFence, kBareBarrier, kAcquireFence})
    MfmaKernel("gfx950", kBf16, without(kFencedBarrier, part), readRightly)
        .expectFault(HasSubstr("no barrier orders this after"));
}

TEST(Mfma, ExposesAFenceThatDoesNotCoverTheBlocksLds) {
  for (
      const char *fence :
      {R"(fence syncscope("wavefront") release)",
       R"(fence syncscope("workgroup") release, !mmra !{!"amdgpu-synchronize-as", !"global"})"})
    MfmaKernel("gfx942", kBf16, fence + without(kFencedBarrier, kReleaseFence))
        .expectFault(HasSubstr("no barrier orders this after"));
}

TEST(Mfma, RefusesWhatTheChipLacks) {
  MfmaKernel("gfx942", kDeepF16)
      .expectFault(HasSubstr("gfx942 lacks this instruction"));
  MfmaKernel("gfx942", kF16, kFencedBarrier, readRightly)
      .expectFault(HasSubstr("gfx942 lacks this instruction"));
}

TEST(Mfma, NeedsTheWholeWave) {
  Kernel(64, R"(
    br i1 %first, label %skip, label %multiply
  multiply:
    call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> zeroinitializer,
        <4 x half> zeroinitializer, <4 x float> poison, i32 0, i32 0, i32 0)
    br label %skip
  skip:
    call void @llvm.amdgcn.s.barrier())",
         "gfx942")
      .expectFault(HasSubstr("lane 0 is not active"));
}

} // namespace
