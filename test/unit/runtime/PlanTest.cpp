// Expressions and steps.

#include "test/unit/runtime/TestBundle.h"

using namespace mlac::test;

/// Launches once, with a = 2^40 and b = -7.
static mlac_status run(const json &function, int64_t &total) {
  TestBundle bundle(function);
  EXPECT_THAT(bundle.load(), succeeds());
  return bundle.update(total, int64_t{1} << 40, -7);
}

TEST(Plan, EvaluatesEveryForm) {
  const std::vector<std::pair<const char *, int64_t>> cases = {
      {R"(["scalar", 0])", int64_t{1} << 40},
      {R"(["scalar", 1])", -7},
      {R"(["add", 7, ["mul", 2, 3]])", 13},
      {R"(["sub", 2, 7])", -5},
      {R"(["div", -7, 2])", -3},
      {R"(["rem", -7, 2])", -1},
      {R"(["rem", -9223372036854775808, -1])", 0},
      {R"(["ceildiv", 7, -1])", -7},
      {R"(["ceildiv", 7, 2])", 4},
      {R"(["ceildiv", 8, 2])", 4},
      {R"(["ceildiv", -7, 2])", -3},
      {R"(["ceildiv", 9223372036854775807, 2])", int64_t{1} << 62},
      {R"(["min", 7, 2])", 2},
      {R"(["max", 7, 2])", 7},
      {R"(["eq", 2, 2])", 1},
      {R"(["ne", 2, 2])", 0},
      {R"(["lt", 2, 2])", 0},
      {R"(["lt", 1, 2])", 1},
      {R"(["le", 2, 2])", 1},
      {R"(["le", 3, 2])", 0},
      {R"(["and", 2, 4])", 1},
      {R"(["and", 2, 0])", 0},
      {R"(["or", 0, 4])", 1},
      {R"(["or", 0, 0])", 0},
      {R"(["select", 5, 8, ["div", 1, 0]])", 8},
      {R"(["select", 0, ["div", 1, 0], 9])", 9},
  };
  for (auto [expression, expected] : cases) {
    int64_t total = 0;
    EXPECT_THAT(run(makeIntegerFunction("add", expression), total), succeeds());
    EXPECT_EQ(total, expected) << expression;
  }
}

TEST(Plan, RefusesUndefinedArithmetic) {
  const std::vector<std::pair<const char *, const char *>> cases = {
      {R"(["mul", ["scalar", 0], ["scalar", 0]])", "overflow"},
      {R"(["div", -9223372036854775808, -1])", "overflow"},
      {R"(["rem", 1, 0])", "divide by zero"},
      {R"(["scalar", 0])", "need 1099511627776 blocks"},
      {R"(["scalar", 1])", "need -7 blocks"},
  };
  for (auto [blocks, message] : cases) {
    int64_t total = 0;
    EXPECT_THAT(run(makeIntegerFunction("add", "1", blocks), total),
                failsWith(MLAC_ERROR_ARGUMENT, message));
  }
}

TEST(Plan, RunsStepsInOrderAndSkipsEmptyOnes) {
  json function = makeIntegerFunction("add", "1", "5");
  function["steps"].push_back(
      makeIntegerFunction("multiply", "0", "0")["steps"][0]);
  function["steps"].push_back(makeIntegerFunction("multiply", "3")["steps"][0]);
  int64_t total = 0;
  EXPECT_THAT(run(function, total), succeeds());
  EXPECT_EQ(total, 15);
}

TEST(Plan, RepeatsStepsAndPassesTheTrip) {
  json function = makeIntegerFunction("add", "1");
  json shift = makeIntegerFunction("multiply", "10")["steps"][0];
  json addTrip = function["steps"][0];
  addTrip["launch"]["parameters"][1] = {{"trip", true}};
  function["steps"].push_back(
      {{"repeat", {{"count", {"scalar", 1}}, {"steps", {shift, addTrip}}}}});
  function["steps"].push_back(shift);
  TestBundle bundle(function);
  ASSERT_THAT(bundle.load(), succeeds());
  for (auto [count, expected] : {std::pair(4, 101230), {0, 10}, {-1, 10}}) {
    int64_t total = 0;
    EXPECT_THAT(bundle.update(total, 0, count), succeeds());
    EXPECT_EQ(total, expected);
  }
}

TEST(Plan, EvaluatesValuesOnceACallAndOnlyIfNeeded) {
  json function = makeIntegerFunction("add", R"(["value", 1023])");
  function["values"] = json::parse(R"([["div", 1, 0], ["scalar", 1]])");
  // As a tree, the last value would have 2^1022 leaves.
  for (int i = 1; i < 1023; ++i)
    function["values"].push_back(
        {"max", {"value", i}, {"add", 1, {"value", i}}});
  TestBundle bundle(function);
  ASSERT_THAT(bundle.load(), succeeds());
  for (int b : {5, 9}) {
    int64_t total = 0;
    EXPECT_THAT(bundle.update(total, 0, b), succeeds());
    EXPECT_EQ(total, b + 1022);
  }
}

TEST(Plan, PointsIntoTheWorkspace) {
  json function = makeIntegerFunction("add", "5");
  function["results"].clear();
  function["workspace"] = 16;
  function["steps"][0]["launch"]["parameters"][0] = {
      {"workspace", {"scalar", 0}}};
  TestBundle bundle(function);
  ASSERT_THAT(bundle.load(), succeeds());
  std::array<mlac_value, 2> arguments = {
      {{MLAC_I64, MLAC_SCALAR, {}, {.i64 = 8}}, {MLAC_I32, MLAC_SCALAR}}};
  auto launch = [&](void *workspace) {
    return mlac_launch(bundle.callable, arguments.data(), 2, nullptr, 0,
                       workspace, 16, nullptr);
  };
  alignas(16) std::array<int64_t, 3> memory{};
  EXPECT_THAT(launch(&memory[1]),
              failsWith(MLAC_ERROR_ARGUMENT,
                        "the workspace must be aligned to 16 bytes"));
  EXPECT_THAT(launch(nullptr),
              failsWith(MLAC_ERROR_ARGUMENT, "must have 16 bytes, found 0"));
  EXPECT_THAT(launch(memory.data()), succeeds());
  EXPECT_THAT(memory, testing::ElementsAre(0, 5, 0));
}
