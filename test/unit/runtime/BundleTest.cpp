// Opening bundles, good and bad.

#include "test/unit/runtime/TestBundle.h"

#include <ctime>
#include <fstream>

using namespace mlac::test;

static Object getTinyObject() { return {"sm_90a", "cubin", "\177ELF."}; }

static mlac_status open(const std::string &bytes) {
  mlac_bundle *bundle = nullptr;
  mlac_status status =
      mlac_bundle_open_memory(bytes.data(), bytes.size(), &bundle);
  EXPECT_EQ(bundle != nullptr, status == MLAC_OK);
  mlac_bundle_close(bundle);
  return status;
}

static std::string getGoodBytes() {
  return pack(makeScaleFunction(), {getTinyObject()});
}

TEST(Bundle, ListsFunctionsAndOperands) {
  TestBundle bundle(makeScaleFunction(), {getHostObject(), getTinyObject()});
  ASSERT_EQ(mlac_bundle_function_count(bundle.get()), 2U);
  EXPECT_EQ(mlac_bundle_function(bundle.get(), 2), nullptr);

  const mlac_function *function = mlac_bundle_function(bundle.get(), 1);
  EXPECT_STREQ(mlac_function_name(function), "f");
  EXPECT_STREQ(mlac_function_target(function), "sm_90a");
  EXPECT_STREQ(mlac_function_kind(function), "cubin");
  EXPECT_EQ(mlac_function_argument_count(function), 2U);
  EXPECT_EQ(mlac_function_result_count(function), 1U);
  EXPECT_EQ(mlac_function_operand(function, 1)->rank, MLAC_SCALAR);
  EXPECT_EQ(mlac_function_operand(function, 3), nullptr);
  for (auto [index, name, alignment] : {std::tuple{0, "x", 16}, {2, "y", 4}}) {
    const mlac_operand &operand = *mlac_function_operand(function, index);
    EXPECT_STREQ(operand.name, name);
    EXPECT_STREQ(mlac_type_name(operand.type), "f32");
    EXPECT_EQ(operand.rank, 2);
    EXPECT_EQ(operand.shape[0], MLAC_ANY_SIZE);
    EXPECT_EQ(operand.shape[1], 4);
    EXPECT_EQ(operand.alignment, alignment);
    EXPECT_TRUE(operand.contiguous_rows);
    EXPECT_EQ(operand.dense_axes, 1);
    EXPECT_EQ(operand.written, index == 2);
  }
}

TEST(Bundle, DescribesAnFp8CacheThatIsWritten) {
  for (auto [name, type] : {std::pair{"f8E4M3FN", MLAC_F8E4M3FN},
                            {"f8E4M3FNUZ", MLAC_F8E4M3FNUZ}}) {
    json function = makeScaleFunction();
    function["arguments"][0].update(
        {{"type", name}, {"written", true}, {"dense_axes", 2}});
    TestBundle bundle(function, {getTinyObject()});
    const mlac_operand &cache =
        *mlac_function_operand(mlac_bundle_function(bundle.get(), 0), 0);
    EXPECT_EQ(cache.type, type);
    EXPECT_EQ(mlac_type_size(type), 1U);
    EXPECT_EQ(cache.dense_axes, 2);
    EXPECT_TRUE(cache.written);
  }
}

TEST(Bundle, OpensFilesAndNamesThemInErrors) {
  std::string path = testing::TempDir() + std::to_string(getpid()) + ".mlab";
  Object large = {"sm_90a", "ptx", std::string(200000, ' ')};
  std::ofstream(path) << pack(makeScaleFunction(), {large});
  mlac_bundle *bundle = nullptr;
  EXPECT_THAT(mlac_bundle_open(path.c_str(), &bundle), succeeds());
  mlac_bundle_close(bundle);

  std::ofstream(path) << "func.func @f()";
  EXPECT_THAT(mlac_bundle_open(path.c_str(), &bundle),
              failsWith(MLAC_ERROR_BUNDLE, path + ": not a bundle"));
  std::remove(path.c_str());
  EXPECT_THAT(mlac_bundle_open(path.c_str(), &bundle),
              failsWith(MLAC_ERROR_SYSTEM, path + ": No such file"));
  EXPECT_THAT(mlac_bundle_open(testing::TempDir().c_str(), &bundle),
              failsWith(MLAC_ERROR_SYSTEM, "Is a directory"));
  EXPECT_THAT(mlac_bundle_open(nullptr, &bundle),
              failsWith(MLAC_ERROR_ARGUMENT, "'path' must not be null"));
}

TEST(Bundle, RefusesEveryTruncation) {
  std::string bytes = getGoodBytes();
  ASSERT_THAT(open(bytes), succeeds());
  for (size_t size = 0; size < bytes.size(); ++size)
    ASSERT_THAT(open(bytes.substr(0, size)),
                failsWith(MLAC_ERROR_BUNDLE, "truncated"));
}

TEST(Bundle, RefusesEveryDamagedByte) {
  std::string bytes = getGoodBytes();
  for (char &byte : bytes) {
    byte ^= 0x10;
    ASSERT_EQ(open(bytes), MLAC_ERROR_BUNDLE);
    byte ^= 0x10;
  }
}

TEST(Bundle, RefusesANewerVersion) {
  std::string bytes = getGoodBytes();
  bytes[8] = 3;
  EXPECT_THAT(open(bytes), failsWith(MLAC_ERROR_BUNDLE,
                                     "version 3, but this runtime reads "
                                     "versions 1 to 2; it needs a newer mlac"));
}

TEST(Bundle, RefusesBadJson) {
  EXPECT_THAT(open(pack("{\"objects\":", "")),
              failsWith(MLAC_ERROR_BUNDLE, "not valid JSON"));
  EXPECT_THAT(open(pack("[]", "")),
              failsWith(MLAC_ERROR_BUNDLE, "manifest has no 'objects'"));
  EXPECT_THAT(open(pack(std::string(1 << 20, '['), std::string_view())),
              failsWith(MLAC_ERROR_BUNDLE, "nested over 200 deep"));
}

TEST(Bundle, CountsNoBracketsInStrings) {
  json function = makeScaleFunction();
  function["checks"][0]["message"] = '"' + std::string(300, '[');
  EXPECT_THAT(open(pack(function, {getTinyObject()})), succeeds());
  EXPECT_THAT(open(pack(R"(["\\",)" + std::string(300, '['), "")),
              failsWith(MLAC_ERROR_BUNDLE, "nested over 200 deep"));
}

TEST(Bundle, ReadsALongListInLinearTime) {
  std::string manifest = R"({"objects":[{})";
  for (int i = 0; i < 200000; ++i)
    manifest += ",{}";
  std::clock_t start = std::clock();
  EXPECT_THAT(open(pack(manifest + "]}", "")),
              failsWith(MLAC_ERROR_BUNDLE, "objects[0] has no 'kind'"));
  // Quadratic time is over a minute.
  EXPECT_LT(std::clock() - start, 10 * CLOCKS_PER_SEC);
}

TEST(Bundle, SaysWhereAManifestIsWrong) {
  const std::string function = "/functions/0";
  const std::string launch = function + "/steps/0/launch";
  json tooDeep = {0};
  for (int i = 0; i < 1000; ++i) {
    json value = {"value", i};
    for (int level = 0; level < 4; ++level)
      value = json::array({"add", 1, value});
    tooDeep.push_back(value);
  }
  const std::vector<std::array<std::string, 3>> cases = {
      {"/objects/0/size", "6", "objects[0] has 6 bytes, but only 5 remain"},
      {"/objects/0/size", "4", "leaves 1 bytes after the last object"},
      {"/objects/0/size", "3", "objects[0] is not an ELF file"},
      {"/objects/0/kind", R"("fatbin")", "kind must be one of cubin, ptx"},
      {function + "/object", "1", "object names object 1, but there are 1"},
      {function + "/name", "7", "name must be a string, found number"},
      {function + "/name", R"("a\u0000b")", "name holds a null character"},
      {function + "/arguments/0/type", R"("f64")", "found 'f64'"},
      {function + "/arguments/1/type", R"("bf16")", "must be f32, i32 or i64"},
      {function + "/arguments/0/shape", "[1,1,1,1,1,1,1]", "has rank 7"},
      {function + "/arguments/0/shape/0", "-1", "shape[0] must be from 0"},
      {function + "/arguments/0/alignment", "0", "must be from 4 to 256"},
      {function + "/arguments/0/alignment", "24", "a power of two, found 24"},
      {function + "/results/0", R"({"name":"y","type":"f32"})", "no 'shape'"},
      {function + "/results/0/shape/0", R"(["dim",2,0])", "reads a result"},
      {function + "/results/0/shape/0", R"(["value",1])", "reads a result"},
      {function + "/workspace", R"(["add",1,["value",1]])", "reads a result"},
      {function + "/workspace", R"(["dim",3,0])", "names operand 3"},
      {function + "/values/1", R"(["value",1])",
       "earlier value 1, but there are 1"},
      {function + "/values", json(1025, 0).dump(), "limit is 1024"},
      {function + "/values", tooDeep.dump(), "nested over 4096 deep"},
      {function + "/arguments/0/dense_axes", "3", "must be from 1 to 2"},
      {function + "/arguments/1/written", "true", "cannot be written"},
      {launch + "/overlaps", "1", "overlaps must be true or false"},
      {function + "/steps/0", R"({"copy":{}})", "steps[0] has no 'launch'"},
      {launch + "/threads", "1025", "threads must be from 1 to 1024"},
      {launch + "/blocks", "1.5", "blocks must be an integer"},
      {launch + "/blocks", "9223372036854775808", "found 9223372036854775808"},
      {launch + "/blocks", "[]", "blocks is an empty expression"},
      {launch + "/blocks", R"(["pow",2,2])", "found 'pow'"},
      {launch + "/blocks", R"(["add",2])", "give 'add' 2 inputs, found 1"},
      {launch + "/blocks", R"(["dim",0,2])", "names axis 2, but there are 2"},
      {launch + "/blocks", R"(["dim",1,0])", "a tensor, found 'factor'"},
      {launch + "/blocks", R"(["scalar",1])", "an integer, found an f32"},
      {launch + "/parameters/0", R"({"scalar":0})", "a scalar, found 'x'"},
      {launch + "/parameters/0", "{}", "has no 'pointer', 'scalar', 'i64', "},
      {launch + "/parameters", json(385, {{"i64", 0}}).dump(), "limit is 384"},
      {launch + "/tensor_maps", R"([{"start":{"i64":0},"element_bytes":1}])",
       "start has no 'pointer' or 'workspace'"},
      {launch + "/tensor_maps",
       R"([{"start":{"pointer":0},"element_bytes":1,"axes":[]}])",
       "axes must have 1 to 5 entries"},
      {launch + "/tensor_maps",
       R"([{"start":{"pointer":0},"element_bytes":1,"axes":[{"size":1,"stride":1,"box":48}]}])",
       "the last with a box of 32, 64 or 128"},
      {"/functions/1",
       makeManifest(makeScaleFunction(), {{}})["functions"][0].dump(),
       "repeats 'f'"},
  };
  for (const auto &[pointer, value, message] : cases) {
    json manifest = makeManifest(makeScaleFunction(), {getTinyObject()});
    manifest["functions"][0]["values"] =
        json::parse(R"([["stride",2,0], ["value",0]])");
    manifest[json::json_pointer(pointer)] = json::parse(value);
    EXPECT_THAT(open(pack(manifest.dump(), getTinyObject().bytes)),
                failsWith(MLAC_ERROR_BUNDLE, message));
  }
}

TEST(Bundle, SaysWhatItHasInstead) {
  TestBundle bundle(makeScaleFunction(), {getTinyObject()});
  EXPECT_THAT(mlac_load(bundle.get(), "g", kHost, nullptr, &bundle.callable),
              failsWith(MLAC_ERROR_NOT_FOUND, "no function 'g'; it has f"));
  EXPECT_THAT(bundle.load(),
              failsWith(MLAC_ERROR_NOT_FOUND, "no code that runs on cpu; it is "
                                              "compiled for sm_90a (cubin)"));
}
