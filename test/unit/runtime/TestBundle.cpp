#include "test/unit/runtime/TestBundle.h"

#include <fstream>
#include <zlib.h>

namespace mlac::test {

Object getHostObject(int version) {
  std::ifstream file(version == 1 ? TEST_KERNELS_1 : TEST_KERNELS_2,
                     std::ios::binary);
  return {"cpu", "host", {std::istreambuf_iterator<char>(file), {}}};
}

json makeScaleFunction() {
  return json::parse(R"({
    "name": "f",
    "arguments": [
      {"name": "x", "type": "f32", "shape": [null, 4], "alignment": 16, "contiguous_rows": true},
      {"name": "factor", "type": "f32"}],
    "results": [
      {"name": "y", "type": "f32", "shape": [["dim", 0, 0], 4], "alignment": 4, "contiguous_rows": true}],
    "checks": [{"condition": ["le", ["dim", 0, 0], 1000],
                "message": "'x' has {0} rows of {1}; {0} is over the limit",
                "values": [["dim", 0, 0], 4]}],
    "workspace": 0,
    "steps": [{"launch": {
      "kernel": "scale", "blocks": ["min", ["dim", 0, 0], ["processors"]],
      "threads": 384, "shared_bytes": 200000,
      "parameters": [{"pointer": 0}, {"pointer": 2}, {"i64": ["dim", 0, 0]},
                     {"i64": ["stride", 0, 0]}, {"i64": ["stride", 2, 0]}, {"scalar": 1}]}}]
  })");
}

json makeIntegerFunction(const char *kernel, const char *value,
                         const char *blocks) {
  json function = json::parse(R"({
    "name": "f",
    "arguments": [{"name": "a", "type": "i64"}, {"name": "b", "type": "i32"}],
    "results": [
      {"name": "total", "type": "i64", "shape": [], "alignment": 8, "contiguous_rows": false}],
    "checks": [], "workspace": 0,
    "steps": [{"launch": {"threads": 1, "shared_bytes": 0, "parameters": [{"pointer": 2}, {}]}}]
  })");
  json &launch = function["steps"][0]["launch"];
  launch["kernel"] = kernel;
  launch["blocks"] = json::parse(blocks);
  launch["parameters"][1]["i64"] = json::parse(value);
  return function;
}

json makeManifest(json function, const std::vector<Object> &objects) {
  json manifest;
  for (const Object &object : objects) {
    function["object"] = manifest["objects"].size();
    manifest["functions"].push_back(function);
    manifest["objects"].push_back({{"target", object.target},
                                   {"kind", object.kind},
                                   {"size", object.bytes.size()},
                                   {"features", object.features}});
  }
  return manifest;
}

static std::string littleEndian(uint64_t value, int size) {
  std::string bytes;
  for (int i = 0; i < size; ++i)
    bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

std::string pack(std::string_view manifest, std::string_view code) {
  std::string body =
      littleEndian(manifest.size(), 8).append(manifest).append(code);
  uLong checksum =
      crc32_z(0, reinterpret_cast<const Bytef *>(body.data()), body.size());
  return "MLACBNDL" + littleEndian(1, 4) + littleEndian(checksum, 4) + body;
}

std::string pack(const json &function, const std::vector<Object> &objects) {
  std::string code;
  for (const Object &object : objects)
    code += object.bytes;
  return pack(makeManifest(function, objects).dump(), code);
}

mlac_value makeMatrix(void *data, int64_t rows, mlac_device device) {
  return {MLAC_F32, 2, device, {data}, {rows, 4}, {4, 1}};
}

mlac_value makeFactor(float factor) {
  return {MLAC_F32, MLAC_SCALAR, {}, {.f32 = factor}};
}

TestBundle::TestBundle(const json &function, const std::vector<Object> &objects)
    : TestBundle(open(pack(function, objects))) {}

TestBundle TestBundle::open(std::string_view bytes) {
  mlac_bundle *opened = nullptr;
  if (mlac_bundle_open_memory(bytes.data(), bytes.size(), &opened) != MLAC_OK)
    throw std::runtime_error(mlac_last_error());
  TestBundle result;
  result.bundle.reset(opened);
  return result;
}

mlac_status TestBundle::load(mlac_device device, const char *target) {
  return mlac_load(get(), "f", device, target, &callable);
}

mlac_status TestBundle::scale(const mlac_value &x, const mlac_value &factor,
                              const mlac_value &y, mlac_stream stream) const {
  std::array arguments = {x, factor};
  return mlac_launch(callable, arguments.data(), 2, &y, 1, nullptr, 0, stream);
}

mlac_status TestBundle::update(int64_t &total, int64_t a, int32_t b) const {
  std::array<mlac_value, 2> arguments = {
      {{MLAC_I64, MLAC_SCALAR, {}, {.i64 = a}},
       {MLAC_I32, MLAC_SCALAR, {}, {.i32 = b}}}};
  mlac_value result = {MLAC_I64, 0, kHost, {&total}};
  return mlac_launch(callable, arguments.data(), 2, &result, 1, nullptr, 0,
                     nullptr);
}

} // namespace mlac::test
