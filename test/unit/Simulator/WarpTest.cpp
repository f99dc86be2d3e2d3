// Arithmetic, exchanges between lanes, ldmatrix and stmatrix.

#include "test/unit/Simulator/Kernel.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <cmath>

using namespace mlac::test;
using llvm::formatv;
using testing::HasSubstr;

namespace {

uint32_t bits(float value) { return std::bit_cast<uint32_t>(value); }

/// Applies `code`, which makes %y of `type` from the float %x or from
/// %pair = (x, 1), to each input.
void checkTable(const char *type, const std::string &code,
                const std::vector<std::pair<float, uint32_t>> &table) {
  Kernel kernel(static_cast<int>(table.size()), formatv(R"(
    %x = load float, ptr addrspace(1) %source
    %pair = insertelement <2 x float> splat (float 1.0), float %x, i32 0
    %y = {0}
    store {1} %y, ptr %target)",
                                                        code, type));
  for (auto [word, row] : llvm::zip(kernel.in, table))
    word = bits(row.first);
  kernel.expectOutput([&](uint32_t i) { return table[i].second; });
}

TEST(Arithmetic, Approximations) {
  checkTable("float", "call float @llvm.nvvm.ex2.approx.ftz.f32(float %x)",
             {{3, bits(8)}, {-INFINITY, 0}, {-130, 0}, {200, bits(INFINITY)}});
  checkTable("float", "call float @llvm.nvvm.lg2.approx.ftz.f(float %x)",
             {{8, bits(3)}, {0x1p-130F, bits(-INFINITY)}});
  checkTable("float", "call float @llvm.nvvm.lg2.approx.f(float %x)",
             {{0x1p-130F, bits(-130)}});
  checkTable("float", "call float @llvm.nvvm.rcp.approx.ftz.f(float %x)",
             {{4, bits(0.25)}, {-0x1p127F, bits(-0.0F)}, {0, bits(INFINITY)}});
  checkTable("float",
             R"(call float asm "tanh.approx.f32 $0, $1;", "=f,f"(float %x))",
             {{0, 0}, {-INFINITY, bits(-1)}});
}

TEST(Arithmetic, PackedConversionsRoundToEven) {
  checkTable("<2 x bfloat>",
             "call <2 x bfloat> @llvm.nvvm.ff2bf16x2.rn(float %x, float -2.0)",
             {{0x1.01p0F, 0x3f80'c000},
              {0x1.03p0F, 0x3f82'c000},
              {0, 0x0000'c000},
              {0x1p-133F, 0x0001'c000},
              {0x1.ffp127F, 0x7f80'c000},
              {NAN, 0x7fff'c000}});
  checkTable("<2 x half>",
             "call <2 x half> @llvm.nvvm.ff2f16x2.rn(float 1.0, float %x)",
             {{65519, 0x3c00'7bff},
              {65520, 0x3c00'7c00},
              {-1e9, 0x3c00'fc00},
              {0x1p-25F, 0x3c00'0000},
              {0x3p-25F, 0x3c00'0002},
              {-0.0F, 0x3c00'8000}});
  checkTable("<2 x bfloat>", "fptrunc <2 x float> %pair to <2 x bfloat>",
             {{0x1.01p0F, 0x3f80'3f80}, {0x1.03p0F, 0x3f80'3f82}});
}

TEST(Arithmetic, PermuteSelectsBytesAndSigns) {
  Kernel kernel(2, R"(
    %selector = load i32, ptr addrspace(1) %source
    %y = call i32 @llvm.nvvm.prmt(i32 u0x33221100, i32 u0xf7665544, i32 %selector)
    store i32 %y, ptr %target)");
  kernel.in = {0x1407, 0xffff'2f95};
  kernel.expectOutput([](uint32_t i) { return i ? 0x22ff0055 : 0x114400f7; });
}

Kernel shuffle(const char *mode, int operand, int bounds) {
  return {64, formatv(R"(
    %y = call i32 @llvm.nvvm.shfl.sync.{0}.i32(i32 -1, i32 %tid, i32 {1}, i32 {2})
    store i32 %y, ptr %target)",
                      mode, operand, bounds)};
}

TEST(Warp, Shuffles) {
  shuffle("bfly", 5, 31).expectOutput([](uint32_t i) { return i ^ 5; });
  shuffle("idx", 3, 31).expectOutput([](uint32_t i) {
    return i / 32 * 32 + 3;
  });
  shuffle("idx", 6, 0x1c1f).expectOutput([](uint32_t i) {
    return i / 4 * 4 + 2;
  });
  shuffle("up", 2, 0).expectOutput([](uint32_t i) {
    return i % 32 < 2 ? i : i - 2;
  });
  shuffle("down", 2, 0x181f).expectOutput([](uint32_t i) {
    return i % 8 < 6 ? i + 2 : i;
  });
}

TEST(Warp, VotesLeaveOutLanesThatExited) {
  auto vote = [](const char *mode, const char *type, int bound) {
    return Kernel(32, formatv(R"(
      %stays = icmp ult i32 %tid, 16
      br i1 %stays, label %vote, label %exit
    vote:
      %aye = icmp ult i32 %tid, {2}
      %y = call {1} @llvm.nvvm.vote.{0}.sync(i32 -1, i1 %aye)
      %wide = zext {1} %y to i64
      %word = trunc i64 %wide to i32
      store i32 %word, ptr %out
      ret void
    exit:)",
                              mode, type, bound));
  };
  for (auto [mode, type, bound, expected] :
       {std::tuple{"ballot", "i32", 5, 31U},
        {"any", "i1", 0, 0U},
        {"any", "i1", 1, 1U},
        {"all", "i1", 15, 0U},
        {"all", "i1", 16, 1U},
        {"uni", "i1", 0, 1U},
        {"uni", "i1", 3, 0U}}) {
    Kernel kernel = vote(mode, type, bound);
    kernel.out.resize(1);
    kernel.expectOutput([&](uint32_t) { return expected; });
  }
}

TEST(Warp, ElectsOneLane) {
  Kernel(64, R"(
    %pair = call {i32, i1} @llvm.nvvm.elect.sync(i32 -1)
    %elected = extractvalue {i32, i1} %pair, 1
    %y = zext i1 %elected to i32
    store i32 %y, ptr %target)")
      .expectOutput([](uint32_t i) { return i % 32 == 0; });
}

TEST(Warp, LanesSeeEachOtherAfterAWarpBarrier) {
  Kernel(32, R"(
    store i32 %tid, ptr addrspace(3) %mine
    call void @llvm.nvvm.bar.warp.sync(i32 -1)
    %other = xor i32 %tid, 31
    %theirs = getelementptr i32, ptr addrspace(3) @shared, i32 %other
    %y = load i32, ptr addrspace(3) %theirs
    store i32 %y, ptr %target)")
      .expectOutput([](uint32_t i) { return i ^ 31; });
}

TEST(Warp, Divergence) {
  Kernel(32, "call void @llvm.nvvm.bar.warp.sync(i32 -2)")
      .expectFault(HasSubstr("the member mask leaves out lane 0"));
  Kernel(32, R"(
    br i1 %first, label %one, label %rest
  one:
    call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0), !dbg !10
    ret void
  rest:
    call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0))")
      .expectFault(
          HasSubstr("kernel.mlir:12:3 waits for other lanes of the warp"));
}

/// Lane l gives the address of row l of a matrix with 32 rows of 8 elements.
struct MatrixMove : testing::TestWithParam<std::tuple<int, bool>> {
  int count = std::get<0>(GetParam());
  bool transposed = std::get<1>(GetParam());
  std::string suffix = formatv("sync.aligned.m8n8.x{0}{1}.b16.p3", count,
                               transposed ? ".trans" : "");
  std::string prologue = R"(
    %row = getelementptr <8 x i16>, ptr addrspace(3) @shared, i32 %tid
    %from = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %tid
    %to = getelementptr <4 x i32>, ptr %out, i32 %tid
    %data = load <4 x i32>, ptr addrspace(1) %from
  )";

  /// Where element `half` of register `reg` of `lane` lies in the matrix.
  unsigned locate(unsigned lane, unsigned reg, unsigned half) const {
    unsigned major = lane / 4, minor = lane % 4 * 2 + half;
    return 64 * reg + (transposed ? 8 * minor + major : 8 * major + minor);
  }

  /// Runs on an input whose 16-bit elements are their own indices.
  static std::vector<uint16_t> run(const std::string &body) {
    Kernel kernel(32, body);
    kernel.in.resize(128);
    kernel.out.resize(128);
    for (auto [index, word] : llvm::enumerate(kernel.in))
      word = 2 * index | (2 * index + 1) << 16;
    EXPECT_EQ(kernel.run(), "");
    std::vector<uint16_t> elements(256);
    std::memcpy(elements.data(), kernel.out.data(), 512);
    return elements;
  }
};

TEST_P(MatrixMove, Loads) {
  std::string type =
      count == 1
          ? "i32"
          : "{" + llvm::join(std::vector<std::string>(count, "i32"), ",") + "}";
  std::vector<uint16_t> registers = run(prologue + formatv(R"(
    store <4 x i32> %data, ptr addrspace(3) %row
    call void @llvm.nvvm.bar.warp.sync(i32 -1)
    %y = call {0} @llvm.nvvm.ldmatrix.{1}(ptr addrspace(3) %row)
    store {0} %y, ptr %to)",
                                                           type, suffix)
                                                       .str());
  for (unsigned lane = 0; lane < 32; ++lane)
    for (int element = 0; element < 2 * count; ++element)
      ASSERT_EQ(registers[8 * lane + element],
                locate(lane, element / 2, element % 2));
}

TEST_P(MatrixMove, Stores) {
  std::string body = prologue, operands;
  for (int reg = 0; reg < count; ++reg) {
    body += formatv("%r{0} = extractelement <4 x i32> %data, i32 {0}\n", reg);
    operands += formatv(", i32 %r{0}", reg);
  }
  std::vector<uint16_t> matrix = run(body + formatv(R"(
    call void @llvm.nvvm.stmatrix.{0}(ptr addrspace(3) %row{1})
    %y = load <4 x i32>, ptr addrspace(3) %row
    store <4 x i32> %y, ptr %to)",
                                                    suffix, operands)
                                                .str());
  std::vector<uint16_t> expected(256, 0x7fff);
  for (unsigned lane = 0; lane < 32; ++lane)
    for (int element = 0; element < 2 * count; ++element)
      expected[locate(lane, element / 2, element % 2)] = 8 * lane + element;
  EXPECT_EQ(matrix, expected);
}

INSTANTIATE_TEST_SUITE_P(All, MatrixMove,
                         testing::Combine(testing::Values(1, 2, 4),
                                          testing::Bool()));

TEST(MatrixRows, MustBeAlignedAndComeFromAWholeWarp) {
  const char *load =
      "%y = call i32 @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16.p3(ptr "
      "addrspace(3) %mine)";
  Kernel(32, load).expectFault(
      HasSubstr("not aligned to 16: 16 bytes at offset 4"));
  Kernel(20, load).expectFault(
      HasSubstr("needs the whole warp, but lane 20 is not running"));
}

} // namespace
