// What is written shares no byte with anything. The functions here have no
// steps, so their addresses are never followed.

#include "test/unit/runtime/TestBundle.h"

#include <numeric>
#include <random>
#include <set>

using namespace mlac::test;

namespace {

struct View {
  /// From an arbitrary base, in bytes.
  int64_t offset;
  std::vector<int64_t> shape, strides;
  mlac_type type = MLAC_I8;

  mlac_value getValue() const {
    mlac_value value{type, static_cast<int32_t>(shape.size()), kHost};
    value.i64 = (int64_t{1} << 44) + offset;
    std::ranges::copy(shape, value.shape);
    std::ranges::copy(strides, value.strides);
    return value;
  }

  /// With repeats.
  std::vector<int64_t> listBytes() const {
    auto size = static_cast<int64_t>(mlac_type_size(type));
    std::vector<int64_t> bytes(size);
    std::iota(bytes.begin(), bytes.end(), offset);
    for (size_t axis = 0; axis < shape.size(); ++axis)
      for (int64_t byte : std::exchange(bytes, {}))
        for (int64_t index = 0; index < shape[axis]; ++index)
          bytes.push_back(byte + (index * strides[axis] * size));
    return bytes;
  }
};

/// f(a, b), of which `a` is written, and perhaps `b`.
struct Pair {
  Pair(const View &a, const View &b, bool writesBoth = false, int workspace = 0)
      : bundle({{"name", "f"},
                {"arguments",
                 {describe("a", a, true), describe("b", b, writesBoth)}},
                {"results", json::array()},
                {"checks", json::array()},
                {"workspace", workspace},
                {"steps", json::array()}}) {
    EXPECT_THAT(bundle.load(), succeeds());
  }

  static json describe(const char *name, const View &view, bool written) {
    return {{"name", name},
            {"type", mlac_type_name(view.type)},
            {"shape", std::vector<json>(view.shape.size())},
            {"alignment", mlac_type_size(view.type)},
            {"written", written}};
  }

  mlac_status launch(const View &a, const View &b,
                     int64_t workspace = 0) const {
    std::array arguments = {a.getValue(), b.getValue()};
    return mlac_launch(bundle.callable, arguments.data(), 2, nullptr, 0,
                       View{workspace}.getValue().data, 1 << 20, nullptr);
  }

  TestBundle bundle;
};

mlac_status launch(const View &a, const View &b, bool writesBoth = false) {
  return Pair(a, b, writesBoth).launch(a, b);
}

auto isRefused(const char *message) {
  return failsWith(MLAC_ERROR_ARGUMENT, message);
}

constexpr int64_t kMany = 1 << 22;
constexpr const char *kShared =
    "'a' is written, so must not overlap 'b'; they share memory";

} // namespace

TEST(Overlap, AgreesWithListingEveryByte) {
  std::mt19937 random(0); // NOLINT: the same draws each time.
  auto draw = [&](int64_t least, int64_t most) {
    return std::uniform_int_distribution(least, most)(random);
  };
  auto drawView = [&](size_t rank, mlac_type type) {
    View view{draw(-20, 20) * int64_t(mlac_type_size(type)), {}, {}, type};
    int64_t unit = draw(1, 4);
    for (size_t axis = 0; axis < rank; ++axis) {
      view.shape.push_back(draw(0, 30) == 0 ? 0 : draw(1, 12 / rank));
      view.strides.push_back(draw(-12, 12) * unit);
    }
    return view;
  };
  std::array<int, 3> outcomes{};
  for (size_t rank : {1, 2, 3})
    for (mlac_type type : {MLAC_I8, MLAC_I32}) {
      Pair pair(drawView(rank, MLAC_I16), drawView(2, type));
      for (int trial = 0; trial < 2000; ++trial) {
        View a = drawView(rank, MLAC_I16), b = drawView(2, type);
        std::vector<int64_t> bytes = a.listBytes();
        std::set written(bytes.begin(), bytes.end());
        bool repeats = written.size() < bytes.size();
        bool shares = std::ranges::any_of(b.listBytes(), [&](int64_t byte) {
          return written.contains(byte);
        });
        if (repeats)
          ASSERT_THAT(pair.launch(a, b), isRefused("it overlaps itself"));
        else if (shares)
          ASSERT_THAT(pair.launch(a, b), isRefused(kShared));
        else
          ASSERT_THAT(pair.launch(a, b), succeeds());
        ++outcomes[repeats ? 0 : 1 + shares];
      }
    }
  EXPECT_THAT(outcomes, testing::Each(testing::Gt(1000)));
}

TEST(Overlap, TellsHugeViewsApartToTheByte) {
  std::vector<std::pair<View, View>> touching = {
      // An output, and an f32 in the gap after each row.
      {{0, {kMany, 16, 512}, {8320, 520, 1}, MLAC_BF16},
       {1024, {kMany, 16}, {4160, 260}, MLAC_F32}},
      // Codes and scales.
      {{0, {kMany, 288}, {306, 1}}, {288, {kMany, 18}, {306, 1}}},
      // Halves of each page, the second in reverse.
      {{0, {kMany, 64, 128}, {16384, 128, 1}},
       {(kMany * 16384) - 8192, {kMany, 64, 128}, {-16384, 128, 1}}},
      // Even rows, and every other odd one.
      {{0, {kMany, 64}, {128, 1}}, {64, {kMany / 2, 64}, {256, 1}}},
      // Columns of every second and every third page, with padded pages.
      {{0, {kMany, 61, 40}, {2 * 6007, 96, 1}},
       {40, {kMany, 61, 56}, {3 * 6007, 96, 1}}},
      // Columns of a flat list of rows, and of every other row of each page.
      {{0, {kMany * 61, 32}, {64, 1}}, {32, {kMany, 31, 32}, {3904, 128, 1}}},
      // A transpose.
      {{0, {32, kMany}, {1, 64}}, {32, {kMany, 32}, {64, 1}}}};
  for (auto [a, b] : touching) {
    EXPECT_THAT(launch(a, b, /*writesBoth=*/true), succeeds());
    b.offset -= static_cast<int64_t>(mlac_type_size(b.type));
    EXPECT_THAT(launch(a, b), isRefused(kShared));
    EXPECT_THAT(launch(a, b, /*writesBoth=*/true),
                isRefused("'b' is written, so must not overlap 'a'"));
  }
}

TEST(Overlap, RefusesWhatItCannotDecide) {
  View a{0,
         {40, 40, 40, 40, 40, 40},
         {50000000021, 61000000307, 73000004001, 87000050021, 91000600033,
          99007000049}};
  EXPECT_THAT(launch(a, {-1}), isRefused("the strides are too irregular"));
}

TEST(Overlap, CountsTheWorkspaceThatIsNeeded) {
  View a{0, {4, 32}, {64, 1}}, b{1024, {16}, {1}};
  Pair pair(a, b, /*writesBoth=*/false, /*workspace=*/32);
  for (int64_t free : {-32, 32, 992, 1040})
    EXPECT_THAT(pair.launch(a, b, free), succeeds());
  EXPECT_THAT(pair.launch(a, b, 48),
              isRefused("the workspace is written, so must not overlap 'a'"));
  EXPECT_THAT(pair.launch(a, b, 1008),
              isRefused("the workspace is written, so must not overlap 'b'"));
}
