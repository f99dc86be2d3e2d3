#include "test/unit/LoadedObject.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "gmock/gmock.h"

#include <bit>
#include <cmath>
#include <future>

using namespace llvm;
using mlac::test::LoadedObject;
using testing::HasSubstr;

namespace {

Expected<mlac::SharedObject> build(StringRef text, unsigned optLevel = 2) {
  LLVMContext context;
  return mlac::emitSharedObject(*mlac::test::parseIR(text, context), optLevel);
}

constexpr StringRef kExponential = R"(
  define float @f(float %x) {
    %y = call float @llvm.exp2.f32(float %x)
    ret float %y
  })";

TEST(HostCode, CallsLibm) {
  for (unsigned level : {0, 3}) {
    LoadedObject object(build(kExponential, level));
    EXPECT_EQ(object.lookup<float(float)>("f")(5), 32);
    EXPECT_NE(object.lookup<float(float)>("cbrtf"), nullptr);
  }
}

TEST(HostCode, ThreadsGetEqualBytes) {
  auto bytes = [] { return cantFail(build(kExponential)).bytes; };
  auto first = std::async(std::launch::async, bytes);
  auto second = std::async(std::launch::async, bytes);
  EXPECT_EQ(first.get(), second.get());
}

TEST(HostCode, KeepsCommandLineOptions) {
  static cl::opt<int> option("host-code-test", cl::init(1));
  option = 2;
  cantFail(build(kExponential));
  EXPECT_EQ(option, 2);
}

/// Compares with APFloat at, and one step either side of, every value of the
/// narrow type and every midpoint between two of them.
void checkNarrowing(const fltSemantics &semantics, const std::string &type,
                    const std::string &suffix) {
  LoadedObject object(build(formatv(R"(
    declare {0} @__truncsf{1}2(float)
    define i16 @single(float %x) {{
      %y = call {0} @__truncsf{1}2(float %x)
      %bits = bitcast {0} %y to i16
      ret i16 %bits
    }
    define i16 @double(double %x) {{
      %y = fptrunc double %x to {0}
      %bits = bitcast {0} %y to i16
      ret i16 %bits
    })",
                                    type, suffix)
                                .str()));
  auto check = [&]<typename T>(uint16_t (*convert)(T), T centre) {
    for (T x : {std::nextafter(centre, T{0}), centre, 2 * centre,
                std::nextafter(centre, 2 * centre)}) {
      APFloat expected(x), actual(semantics, APInt(16, convert(x)));
      bool inexact = false;
      expected.convert(semantics, APFloat::rmNearestTiesToEven, &inexact);
      ASSERT_TRUE(std::isnan(x) ? actual.isNaN()
                                : actual.bitwiseIsEqual(expected))
          << x;
    }
  };
  auto *fromSingle = object.lookup<uint16_t(float)>("single");
  auto *fromDouble = object.lookup<uint16_t(double)>("double");
  auto decode = [&](unsigned bits) {
    return APFloat(semantics, APInt(16, bits)).convertToDouble();
  };
  for (unsigned bits = 0; bits < 0xffff && !testing::Test::HasFailure(); ++bits)
    for (double x : {decode(bits), (decode(bits) + decode(bits + 1)) / 2}) {
      check(fromSingle, static_cast<float>(x));
      check(fromDouble, x);
    }
}

TEST(HostCode, RoundsToBFloat) {
  checkNarrowing(APFloat::BFloat(), "bfloat", "bf");
}

TEST(HostCode, RoundsToHalf) {
  checkNarrowing(APFloat::IEEEhalf(), "half", "hf");
}

TEST(HostCode, WidensHalf) {
  LoadedObject object(build(R"(
    declare float @__extendhfsf2(half)
    define float @f(i16 %bits) {
      %x = bitcast i16 %bits to half
      %y = call float @__extendhfsf2(half %x)
      ret float %y
    })"));
  auto *widen = object.lookup<float(uint16_t)>("f");
  for (unsigned bits = 0; bits <= 0xffff; ++bits) {
    APFloat expected(APFloat::IEEEhalf(), APInt(16, bits));
    if (expected.isNaN())
      ASSERT_TRUE(std::isnan(widen(bits)));
    else
      ASSERT_EQ(std::bit_cast<uint32_t>(widen(bits)),
                std::bit_cast<uint32_t>(expected.convertToFloat()));
  }
}

TEST(HostCode, RefusesSupportRoutinesThatItLacks) {
  EXPECT_THAT(toString(build(R"(
    define i128 @f(i128 %a, i128 %b) {
      %c = sdiv i128 %a, %b
      ret i128 %c
    })")
                           .takeError()),
              HasSubstr("needs '__divti3'"));
}

TEST(HostCode, ReturnsErrorsOfTheBackEndAndTheLinker) {
  EXPECT_THAT(toString(build(R"(
    define void @f() {
      call void asm sideeffect "nonsense", ""()
      ret void
    })")
                           .takeError()),
              HasSubstr("cannot generate code for"));
  EXPECT_THAT(toString(build(R"(
    declare hidden void @absent()
    define void @f() {
      call void @absent()
      ret void
    })")
                           .takeError()),
              HasSubstr("undefined hidden symbol: absent"));
  EXPECT_EQ(toString(build(kExponential).takeError()), "");
}

} // namespace
