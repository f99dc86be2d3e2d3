// Inferring results and refusing operands.

#include "test/unit/runtime/TestBundle.h"

using namespace mlac::test;

namespace {
struct Operands : testing::Test {
  void SetUp() override { ASSERT_THAT(bundle.load(), succeeds()); }

  mlac_status launch() const { return bundle.scale(x, factor, y); }

  void expectRefusal(const char *message) const {
    EXPECT_THAT(launch(), failsWith(MLAC_ERROR_ARGUMENT, message));
    EXPECT_THAT(output, testing::Each(0));
  }

  mlac_status infer() {
    std::array arguments = {x, factor};
    return mlac_infer(bundle.callable, arguments.data(), 2, &y, 1, &workspace);
  }

  TestBundle bundle{makeScaleFunction()};
  alignas(16) std::array<float, 12> input = {1, 2, 3, 4,  5,  6,
                                             7, 8, 9, 10, 11, 12};
  std::array<float, 12> output{};
  mlac_value x = makeMatrix(input.data(), 2);
  mlac_value factor = makeFactor(2);
  mlac_value y = makeMatrix(output.data(), 2);
  size_t workspace = 1;
};
} // namespace

TEST_F(Operands, InfersContiguousResults) {
  x = makeMatrix(nullptr, 7);
  y = {};
  ASSERT_THAT(infer(), succeeds());
  EXPECT_EQ(y.type, MLAC_F32);
  EXPECT_EQ(y.rank, 2);
  EXPECT_THAT(y.shape, testing::ElementsAre(7, 4, 0, 0, 0, 0));
  EXPECT_THAT(y.strides, testing::ElementsAre(4, 1, 0, 0, 0, 0));
  EXPECT_EQ(workspace, 0U);
}

TEST_F(Operands, HonoursStrides) {
  x.data = &input[8];
  x.strides[0] = -8;
  y.strides[0] = 5;
  ASSERT_THAT(launch(), succeeds());
  EXPECT_THAT(output,
              testing::ElementsAre(18, 20, 22, 24, 0, 2, 4, 6, 8, 0, 0, 0));
}

TEST_F(Operands, IgnoresWhatCannotMatter) {
  x.shape[0] = y.shape[0] = 1;
  x.strides[0] = 3;
  y.strides[0] = 0;
  EXPECT_THAT(launch(), succeeds());
  x = y = makeMatrix(nullptr, 0);
  x.strides[1] = 7;
  EXPECT_THAT(launch(), succeeds());
}

TEST_F(Operands, RefusesCounts) {
  EXPECT_THAT(mlac_launch(bundle.callable, &x, 1, &y, 1, nullptr, 0, nullptr),
              failsWith(MLAC_ERROR_ARGUMENT,
                        "expected 2 arguments (x, factor), found 1"));
  std::array arguments = {x, factor};
  EXPECT_THAT(
      mlac_infer(bundle.callable, arguments.data(), 2, nullptr, 0, &workspace),
      failsWith(MLAC_ERROR_ARGUMENT, "expected 1 results (y), found 0"));
}

TEST_F(Operands, RefusesTypes) {
  y.type = 99;
  expectRefusal("'y' must have type f32, found unknown type 99");
  x.type = MLAC_BF16;
  expectRefusal("'x' must have type f32, found bf16");
}

TEST_F(Operands, RefusesRanks) {
  factor = x;
  expectRefusal("'factor' must be a scalar, found a tensor of rank 2");
  x.rank = 99;
  expectRefusal("'x' must be a tensor of rank 2, found a tensor of rank 99");
}

TEST_F(Operands, RefusesSizes) {
  y.shape[0] = 3;
  expectRefusal("'y' must have shape [2, 4], found [3, 4]");
  x.shape[1] = 5;
  expectRefusal("'x' must have shape [?, 4], found [2, 5]");
  x.shape[0] = -1;
  expectRefusal("'x' must have no negative size, found -1 on axis 0");
}

TEST_F(Operands, RefusesAddresses) {
  x.data = &input[1];
  expectRefusal("'x' must be aligned to 16 bytes, found an address that is off "
                "by 4");
  x.data = nullptr;
  expectRefusal("'x' must have an address, found null");
}

TEST_F(Operands, RefusesStrides) {
  y.strides[0] = 0;
  expectRefusal("'y' is written, so must not repeat elements");
  x.strides[1] = 2;
  expectRefusal("'x' must have stride 1 on its last axis, found 2");
  x.strides[1] = 1;
  x.strides[0] = 5;
  expectRefusal("multiples of 16 bytes, found 20 on axis 0");
  x.strides[0] = INT64_MAX / 2;
  expectRefusal("'x' must have offsets that fit 64 bits");
}

TEST_F(Operands, AlignsPagesButNotTheirDenseTokens) {
  bundle = TestBundle(json::parse(R"({
    "name": "f", "results": [], "checks": [], "workspace": 0, "steps": [],
    "arguments": [{"name": "cache", "type": "i8", "shape": [null, null, 1, 584],
                   "alignment": 16, "dense_axes": 3, "written": true}]})"));
  ASSERT_THAT(bundle.load(), succeeds());
  auto store = [&](int64_t page, int64_t token) {
    mlac_value cache = {
        MLAC_I8, 4, kHost, {input.data()}, {2, 3, 1, 584}, {page, token, 7, 1}};
    return mlac_launch(bundle.callable, &cache, 1, nullptr, 0, nullptr, 0,
                       nullptr);
  };
  EXPECT_THAT(store(1760, 584), succeeds());
  EXPECT_THAT(store(1752, 584),
              failsWith(MLAC_ERROR_ARGUMENT, "found 1752 on axis 0"));
  EXPECT_THAT(
      store(1776, 592),
      failsWith(MLAC_ERROR_ARGUMENT, "so stride 584 on axis 1; found 592"));
  EXPECT_THAT(store(0, 584),
              failsWith(MLAC_ERROR_ARGUMENT, "'cache' is written"));
}

TEST_F(Operands, RefusesMixedDevices) {
  y.device = {MLAC_CUDA, 1};
  expectRefusal("'y' must be on cpu, found cuda:1");
}

TEST_F(Operands, RunsThePlansChecks) {
  const char *message = "'x' has 1001 rows of 4; 1001 is over the limit";
  x.shape[0] = 1001;
  expectRefusal(message);
  EXPECT_THAT(infer(), failsWith(MLAC_ERROR_ARGUMENT, message));
}

TEST_F(Operands, ChecksResultsOnlyAtLaunch) {
  json function = makeScaleFunction();
  function["values"] = json::parse(R"([["stride", 2, 0]])");
  function["checks"][0] = json::parse(
      R"({"condition": ["lt", ["value", 0], 4], "message": "too far apart", "values": []})");
  bundle = TestBundle(function);
  ASSERT_THAT(bundle.load(), succeeds());
  expectRefusal("too far apart");
  EXPECT_THAT(infer(), succeeds());
}

TEST_F(Operands, SizesTheWorkspace) {
  json function = makeScaleFunction();
  function["values"] = json::parse(R"([["dim", 0, 0]])");
  function["workspace"] = json::parse(R"(["mul", ["value", 0], 16])");
  bundle = TestBundle(function);
  ASSERT_THAT(bundle.load(), succeeds());
  expectRefusal("the workspace must have 32 bytes, found 0");

  std::array arguments = {x, factor};
  alignas(16) std::array<char, 32> memory;
  EXPECT_THAT(mlac_launch(bundle.callable, arguments.data(), 2, &y, 1,
                          memory.data(), memory.size(), nullptr),
              succeeds());
  ASSERT_THAT(infer(), succeeds());
  EXPECT_EQ(workspace, 32U);
}
