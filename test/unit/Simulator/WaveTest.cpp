// An AMD wave: its registers, arithmetic, exchanges and divergence.

#include "test/unit/Simulator/AmdCode.h"
#include "test/unit/Simulator/Kernel.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <cmath>

using namespace mlac::test;
using llvm::formatv;
using testing::HasSubstr;

namespace {

/// Stores %y, which `code` makes from %x, in two waves.
Kernel compute(const std::string &code, const char *chip = "gfx950") {
  return {128,
          "%x = load i32, ptr addrspace(1) %source\n" + code +
              "\nstore i32 %y, ptr %target",
          chip};
}

TEST(Wave, KnowsWhereItIs) {
  Kernel kernel(64, R"(
    %block = call i32 @llvm.amdgcn.workgroup.id.x()
    %arguments = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
    %blocks = load i32, ptr addrspace(4) %arguments
    %lower = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 %blocks)
    %sum = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %lower)
    call void @llvm.amdgcn.sched.barrier(i32 0)
    call void @llvm.amdgcn.s.setprio(i16 1)
    %place = getelementptr [64 x i32], ptr %target, i32 %block
    store i32 %sum, ptr %place)",
                "gfx942");
  kernel.launch.blocks = 3;
  kernel.out.resize(192);
  kernel.expectOutput([](uint32_t i) { return 3 + i % 64; });
  kernel.launch.threads = 128;
  kernel.expectFault(HasSubstr("it requires 64"));
}

TEST(Wave, ApproximationsFlushSubnormals) {
  const struct {
    const char *name;
    float x, y;
  } cases[] = {{"exp2", 3, 8},   {"exp2", -130, 0},
               {"log", 8, 3},    {"log", 0x1p-130F, -INFINITY},
               {"rcp", 4, 0.25}, {"rcp", 0x1p127F, 0}};
  for (const auto &row : cases) {
    Kernel kernel = compute(formatv(R"(
      %real = bitcast i32 %x to float
      %result = call float @llvm.amdgcn.{0}.f32(float %real)
      %y = bitcast float %result to i32)",
                                    row.name));
    llvm::fill(kernel.in, std::bit_cast<uint32_t>(row.x));
    kernel.expectOutput(
        [&](uint32_t) { return std::bit_cast<uint32_t>(row.y); });
  }
}

Kernel applyDpp(unsigned control, unsigned rows = 15, unsigned banks = 15,
                bool zeroes = false) {
  return compute(formatv("%y = call i32 @llvm.amdgcn.update.dpp.i32(i32 7, i32 "
                         "%x, i32 {0}, i32 {1}, i32 {2}, i1 {3})",
                         control, rows, banks, zeroes));
}

TEST(Wave, DppMovesWithinRows) {
  // The lane that each of a row reads, in hexadecimal; a dot is none.
  const std::pair<unsigned, llvm::StringRef> cases[] = {
      {0x39, "123056749ab8defc"},  {0x103, "3456789abcdef..."},
      {0x112, "..0123456789abcd"}, {0x123, "def0123456789abc"},
      {0x140, "fedcba9876543210"}, {0x141, "76543210fedcba98"}};
  for (auto [control, sources] : cases)
    applyDpp(control).expectOutput([&](uint32_t i) {
      char source = sources[i % 16];
      return source == '.' ? 7
                           : 1000 + i / 16 * 16 + llvm::hexDigitValue(source);
    });
}

TEST(Wave, DppMasksKeepTheOldValue) {
  applyDpp(0x111, 0b0110, 0b1001, true).expectOutput([](uint32_t i) {
    if (i % 64 < 16 || i % 64 >= 48 || (i % 16 >= 4 && i % 16 < 12))
      return 7U;
    return i % 16 ? 999 + i : 0;
  });
  applyDpp(0x130).expectFault(HasSubstr("no model of the control 0x130"));
}

TEST(Wave, Permutes) {
  compute(formatv("%y = call i32 @llvm.amdgcn.ds.swizzle(i32 %x, i32 {0})",
                  0b10000'00001'11101))
      .expectOutput([](uint32_t i) { return 1000 + (((i & ~2U) | 1) ^ 16); });
  compute(R"(%address = mul i32 %tid, 12
             %y = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %x))")
      .expectOutput([](uint32_t i) { return 1000 + i / 64 * 64 + 3 * i % 64; });
  compute("%y = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 37)")
      .expectOutput([](uint32_t i) { return 1037 + i / 64 * 64; });
}

TEST(Wave, SwapsRows) {
  // Rows 0 to 3 are the first register's, and 4 to 7 the second's.
  const struct {
    unsigned run, result;
    std::array<unsigned, 4> rows;
  } cases[] = {{16, 0, {0, 4, 2, 6}},
               {16, 1, {1, 5, 3, 7}},
               {32, 0, {0, 1, 4, 5}},
               {32, 1, {2, 3, 6, 7}}};
  for (const auto &row : cases) {
    std::string code = formatv(R"(
      %lane = and i32 %tid, 63
      %second = add i32 %lane, 64
      %both = call {{i32, i32} @llvm.amdgcn.permlane{0}.swap(i32 %lane, i32 %second, i1 false, i1 false)
      %y = extractvalue {{i32, i32} %both, {1})",
                               row.run, row.result);
    compute(code).expectOutput(
        [&](uint32_t i) { return row.rows[i / 16 % 4] * 16 + i % 16; });
    compute(code, "gfx942").expectFault(HasSubstr("gfx942 lacks"));
  }
}

TEST(Wave, OnlyActiveLanesTakePart) {
  // The blocks are out of order on purpose.
  compute(R"(
    %lane = and i32 %tid, 63
    %isLate = icmp uge i32 %lane, 5
    br i1 %isLate, label %late, label %join
  join:
    %part = phi i32 [%both, %late], [0, %entry]
    %ofAll = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
    %y = add i32 %part, %ofAll
    br label %end
  late:
    %ofLate = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %lane)
    %ofInactive = call i32 @llvm.amdgcn.ds.bpermute(i32 0, i32 %x)
    %both = add i32 %ofLate, %ofInactive
    br label %join
  end:)")
      .expectOutput(
          [](uint32_t i) { return 1000 + i / 64 * 64 + (i % 64 < 5 ? 0 : 5); });
}

TEST(Wave, LanesMeetAgainInEachTripAndAfterALoop) {
  // Lane l makes l % 4 + 1 trips and adds up how many lanes make each. Odd
  // lanes end a trip with a detour.
  compute(R"(
    %last = and i32 %tid, 3
    %isOdd = trunc i32 %tid to i1
    br label %trip
  trip:
    %i = phi i32 [0, %entry], [%next, %choose], [%next, %detour]
    %before = phi i64 [0, %entry], [%sum, %choose], [%sum, %detour]
    %here = call i64 @llvm.amdgcn.ballot.i64(i1 true)
    %count = call i64 @llvm.ctpop.i64(i64 %here)
    %sum = add i64 %before, %count
    %next = add i32 %i, 1
    %more = icmp ult i32 %i, %last
    br i1 %more, label %choose, label %after
  choose:
    br i1 %isOdd, label %detour, label %trip
  detour:
    call void @llvm.amdgcn.wave.barrier()
    br label %trip
  after:
    %all = call i64 @llvm.amdgcn.ballot.i64(i1 true)
    %total = sub i64 %sum, %all
    %y = trunc i64 %total to i32)")
      .expectOutput([](uint32_t i) {
        return std::array<uint32_t, 4>{64, 112, 144, 160}[i % 4] + 1;
      });
}

TEST(Wave, ABarrierDoesNotWaitForWavesThatHaveExited) {
  compute(R"(
    %y = freeze i32 %x
    %stays = icmp ult i32 %tid, 64
    br i1 %stays, label %wait, label %leave
  wait:)" +
          kFencedBarrier + R"(
    br label %leave
  leave:)")
      .expectOutput([](uint32_t i) { return 1000 + i; });
}

} // namespace
