#include "test/unit/Simulator/Kernel.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <cmath>

using namespace llvm;
using namespace mlac::test;
using testing::HasSubstr;

namespace {

constexpr unsigned kDepth = 64;
constexpr unsigned kOffsetOfB = 8192;
constexpr unsigned kSharedBytes = kOffsetOfB + 256 * kDepth * 2;

/// Small integers, so that every sum is exact.
int valueOfA(unsigned m, unsigned k) {
  return static_cast<int>((m * 7 + k * k * 3 + m * k) % 13) - 6;
}
int valueOfB(unsigned n, unsigned k) {
  return static_cast<int>((n * 5 + k * 11 + n * k + n / 17) % 17) - 8;
}

/// An operand of `rows` x kDepth, stored as panels whose lines have
/// `lineBytes`. A line runs along k, or if `transposed` along the rows.
struct Tile {
  unsigned offset, rows, lineBytes;
  bool transposed;

  unsigned getPanelBytes() const {
    return (transposed ? kDepth : rows) * lineBytes;
  }

  unsigned locateUnswizzled(unsigned row, unsigned k) const {
    unsigned line = transposed ? k : row, byte = 2 * (transposed ? row : k);
    return offset + byte / lineBytes * getPanelBytes() + line * lineBytes +
           byte % lineBytes;
  }

  unsigned locate(unsigned row, unsigned k) const {
    unsigned byte = locateUnswizzled(row, k);
    return byte ^ byte / 128 % (lineBytes / 16) * 16;
  }

  /// The descriptor for 16 steps from `k`, less the address of shared memory.
  uint64_t describe(unsigned k) const {
    uint64_t leading = getPanelBytes(), stride = uint64_t{8} * lineBytes;
    if (transposed && lineBytes == 16)
      std::swap(leading, stride);
    uint64_t mode = lineBytes == 16 ? 0 : 8 - Log2_32(lineBytes);
    return locateUnswizzled(0, k) >> 4 | leading >> 4 << 16 |
           stride >> 4 << 32 | mode << 62;
  }
};

const char *const kProxyFence =
    "call void @llvm.nvvm.fence.proxy.async.shared_cta()\n";
const char *const kSync =
    "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n";
const char *const kFence = "call void @llvm.nvvm.wgmma.fence.sync.aligned()\n";
const char *const kCommit =
    "call void @llvm.nvvm.wgmma.commit_group.sync.aligned()\n";

/// Writes a kernel that computes ones + A * B with four wgmmas. `in` holds the
/// image of shared memory, then each thread's registers of A.
struct Product {
  unsigned columns = 16;
  unsigned lineBytes = 128;
  bool transposeA = false, transposeB = false, aInRegisters = false;
  std::string type = "bf16";
  bool keepOnes = true;
  int sign = 1;
  unsigned groupsLeft = 0;
  std::string beforeWait, afterWait;

  Tile getA() const { return {0, 64, lineBytes, transposeA}; }
  Tile getB() const { return {kOffsetOfB, columns, lineBytes, transposeB}; }

  static std::string list(unsigned count,
                          function_ref<std::string(unsigned)> item) {
    return join(map_range(seq(count), item), ",");
  }

  /// Inline assembly that takes the accumulator %d<step>.* to %d<step + 1>.*.
  std::string advance(unsigned step, const std::string &text,
                      const std::string &constraints = "",
                      const std::string &operands = "") const {
    unsigned count = columns / 2;
    std::string result =
        "{" + list(count, [](unsigned) { return "float"; }) + "}";
    std::string code =
        formatv("%all{0} = call {1} asm sideeffect \"{2}\", "
                "\"{3},{4}{5}\"({6}{7}), !dbg !10\n",
                step, result, text, list(count, [](unsigned) { return "=f"; }),
                list(count, [](unsigned i) { return utostr(i); }), constraints,
                list(count,
                     [&](unsigned i) {
                       return step ? formatv("float %d{0}.{1}", step, i).str()
                                   : "float 1.0";
                     }),
                operands);
    for (unsigned i = 0; i < count; ++i)
      code += formatv("%d{0}.{1} = extractvalue {2} %all{3}, {1}\n", step + 1,
                      i, result, step);
    return code;
  }

  std::string multiply(unsigned step) const {
    std::string code =
        formatv("%a{0} = add i64 %base, {1}\n%b{0} = add i64 %base, {2}\n",
                step, getA().describe(16 * step), getB().describe(16 * step));
    std::string operands =
        formatv(", i64 %b{0}, i32 {1}", step, int{step || keepOnes});
    unsigned next = columns;
    std::string a = formatv("${0}", next + 2);
    if (aInRegisters) {
      a = "{" +
          list(4, [&](unsigned i) { return "$" + utostr(next + 2 + i); }) + "}";
      for (unsigned i = 4 * step; i < 4 * step + 4; ++i) {
        code += formatv(
            "%r{0} = extractelement <16 x i32> %registers, i32 {0}\n", i);
        operands += formatv(", i32 %r{0}", i);
      }
    } else {
      operands += formatv(", i64 %a{0}", step);
    }
    std::string text = formatv(
        "{{ .reg .pred p; setp.ne.b32 p, ${0}, 0; "
        "wgmma.mma_async.sync.aligned.m64n{1}k16.f32.{2}.{2} "
        "{{{3}}, {4}, ${5}, p, 1, {6}, {7}{8}; }",
        next + 1, columns, type,
        list(columns / 2, [](unsigned i) { return "$" + utostr(i); }), a, next,
        sign, aInRegisters ? "" : utostr(transposeA) + ", ", int{transposeB});
    return code + advance(step, text, aInRegisters ? ",l,n,r,r,r,r" : ",l,n,l",
                          operands);
  }

  std::string getBody() const {
    std::string code = formatv(R"(
      %from = getelementptr [{0} x i8], ptr addrspace(1) %in, i32 %tid
      %to = getelementptr [{0} x i8], ptr addrspace(3) @shared, i32 %tid
      call void @llvm.memcpy.p3.p1.i32(ptr addrspace(3) %to, ptr addrspace(1) %from, i32 {0}, i1 false)
      %rest = getelementptr i8, ptr addrspace(1) %in, i32 {1}
      %own = getelementptr <16 x i32>, ptr addrspace(1) %rest, i32 %tid
      %registers = load <16 x i32>, ptr addrspace(1) %own, align 4
      %base = lshr i64 ptrtoint (ptr addrspace(3) @shared to i64), 4
    )",
                               kSharedBytes / 128, kSharedBytes);
    code = code + kProxyFence + kSync + kFence;
    for (unsigned step = 0; step < 4; ++step)
      code += multiply(step);
    code +=
        kCommit + beforeWait +
        advance(4, formatv("wgmma.wait_group.sync.aligned {0};", groupsLeft)) +
        advance(5, "") + afterWait;
    for (unsigned i = 0; i < columns / 2; ++i)
      code += formatv(
          "%out{0} = getelementptr [128 x float], ptr %target, i32 {0}\n"
          "store float %d6.{0}, ptr %out{0}\n",
          i);
    return code;
  }

  uint16_t encode(int value) const {
    APFloat number(type == "bf16" ? APFloat::BFloat() : APFloat::IEEEhalf(),
                   itostr(value));
    return number.bitcastToAPInt().getZExtValue();
  }

  void fill(Kernel &kernel) const {
    std::vector<uint16_t> image(kSharedBytes / 2, 0x7fff);
    for (unsigned k = 0; k < kDepth; ++k) {
      for (unsigned m = 0; m < 64 && !aInRegisters; ++m)
        image[getA().locate(m, k) / 2] = encode(valueOfA(m, k));
      for (unsigned n = 0; n < columns; ++n)
        image[getB().locate(n, k) / 2] = encode(valueOfB(n, k));
    }
    for (unsigned thread = 0; thread < 128; ++thread)
      for (unsigned k = thread % 4 * 2; k < kDepth; k += 8)
        for (unsigned m : {getRow(thread), getRow(thread) + 8})
          image.insert(image.end(),
                       {encode(valueOfA(m, k)), encode(valueOfA(m, k + 1))});

    kernel.in.resize(image.size() / 2);
    std::memcpy(kernel.in.data(), image.data(), image.size() * 2);
    kernel.out.resize(size_t{64} * columns);
    kernel.launch.sharedBytes = kSharedBytes;
  }

  static unsigned getRow(unsigned thread) {
    return thread / 32 * 16 + thread % 32 / 4;
  }

  void expectRight(const std::string &body) const {
    Kernel kernel(128, body);
    fill(kernel);
    kernel.expectOutput([&](uint32_t index) {
      unsigned thread = index % 128, reg = index / 128;
      unsigned m = getRow(thread) + (reg & 2 ? 8 : 0);
      unsigned n = reg / 4 * 8 + thread % 4 * 2 + reg % 2;
      int sum = keepOnes;
      for (unsigned k = 0; k < kDepth; ++k)
        sum += sign * valueOfA(m, k) * valueOfB(n, k);
      return std::bit_cast<uint32_t>(static_cast<float>(sum));
    });
  }
  void expectRight() const { expectRight(getBody()); }

  void expectFault(const std::string &body, const std::string &message) const {
    Kernel kernel(128, body);
    fill(kernel);
    kernel.expectFault(HasSubstr(message));
  }

  void expectNaN(const std::string &body) const {
    Kernel kernel(128, body);
    fill(kernel);
    ASSERT_EQ(kernel.run(), "");
    for (uint32_t word : kernel.out)
      ASSERT_TRUE(std::isnan(std::bit_cast<float>(word)));
  }
};

struct WgmmaLayout : testing::TestWithParam<std::tuple<unsigned, bool, bool>> {
};

TEST_P(WgmmaLayout, Multiplies) {
  auto [lineBytes, transposeA, transposeB] = GetParam();
  Product{128, lineBytes, transposeA, transposeB}.expectRight();
}

INSTANTIATE_TEST_SUITE_P(All, WgmmaLayout,
                         testing::Combine(testing::Values(16, 32, 64, 128),
                                          testing::Bool(), testing::Bool()));

TEST(Wgmma, ShapesTypesAndScales) {
  Product{.columns = 8, .type = "f16"}.expectRight();
  Product{.columns = 72, .keepOnes = false}.expectRight();
  Product{.sign = -1}.expectRight();
  Product{.aInRegisters = true, .type = "f16"}.expectRight();
  Product{.columns = 256, .transposeB = true, .aInRegisters = true}
      .expectRight();
}

TEST(Wgmma, ResultsAreNaNUntilTheirGroupIsWaitedFor) {
  Product product;
  product.expectNaN(without(product.getBody(), kCommit));
  product.expectNaN(
      without(product.getBody(), "wgmma.wait_group.sync.aligned 0;"));
  product.groupsLeft = 1;
  product.expectNaN(product.getBody());
  product.beforeWait = kCommit;
  product.expectRight();
}

TEST(Wgmma, OperandsMustNotChangeBeforeTheWait) {
  std::string overwrite = "store i32 0, ptr addrspace(3) %mine\n";
  Product early{.beforeWait = kSync + overwrite};
  early.expectFault(early.getBody(),
                    "no wait orders this after "
                    "'wgmma.mma_async.sync.aligned.m64n16k16.f32.bf16.bf16' "
                    "at kernel.mlir:12:3 by warpgroup 0");
  Product{.afterWait = overwrite}.expectRight();
}

TEST(Wgmma, StoresNeedABarrierAndAProxyFenceInEitherOrder) {
  Product product;
  std::string unfenced = without(product.getBody(), kProxyFence);
  product.expectFault(unfenced, "no proxy fence follows 'llvm.memcpy");
  product.expectFault(without(product.getBody(), kSync),
                      "no barrier orders this after 'llvm.memcpy");
  product.expectRight(unfenced.insert(unfenced.find(kFence), kProxyFence));
}

TEST(Wgmma, NeedsItsFence) {
  Product product;
  product.expectFault(without(product.getBody(), kFence),
                      "no wgmma.fence precedes the first wgmma");
}

TEST(Wgmma, ChecksDescriptors) {
  Product product;
  auto withBase = [&](const std::string &base) {
    return without(product.getBody(), "%base =")
        .insert(0, "%base = " + base + "\n");
  };
  product.expectFault(withBase("add i64 0, 4000"), "out of bounds");
  product.expectFault(withBase("add i64 64, 16384"), "sets reserved bits");
  product.expectFault(withBase("zext i32 %tid to i64"),
                      "threads 0 and 1 pass different descriptors");
}

} // namespace
