// Writes bundles from docs/bundles.md alone, and calls their function `f`.

#ifndef MLAC_TEST_UNIT_RUNTIME_TESTBUNDLE_H
#define MLAC_TEST_UNIT_RUNTIME_TESTBUNDLE_H

#include "mlac/runtime.h"

#include <array>
#include <gmock/gmock.h>
#include <memory>
#include <nlohmann/json.hpp>

namespace mlac::test {

using nlohmann::json;

inline constexpr mlac_device kHost = {MLAC_HOST, 0};

struct Object {
  std::string target, kind, bytes;
  std::vector<std::string> features;
};

/// TestKernels.cpp, as built with that `VERSION`.
Object getHostObject(int version = 1);

/// f(x: ?x4 f32, factor: f32) -> y, with at most 1000 rows.
json makeScaleFunction();

/// f(a: i64, b: i32) -> total: one i64, whose one step passes `value`, an
/// expression in JSON, to `blocks` blocks of `kernel`.
json makeIntegerFunction(const char *kernel, const char *value = "1",
                         const char *blocks = "1");

/// Lists `function` once for each object.
json makeManifest(json function, const std::vector<Object> &objects);
std::string pack(std::string_view manifest, std::string_view code);
std::string pack(const json &function, const std::vector<Object> &objects);

mlac_value makeMatrix(void *data, int64_t rows, mlac_device device = kHost);
mlac_value makeFactor(float factor);

class TestBundle {
public:
  explicit TestBundle(const json &function,
                      const std::vector<Object> &objects = {getHostObject()});

  static TestBundle open(std::string_view bytes);

  mlac_bundle *get() const { return bundle.get(); }
  mlac_status load(mlac_device device = kHost, const char *target = nullptr);

  /// Launches a scale function.
  mlac_status scale(const mlac_value &x, const mlac_value &factor,
                    const mlac_value &y, mlac_stream stream = nullptr) const;
  /// Launches an integer function.
  mlac_status update(int64_t &total, int64_t a = 0, int32_t b = 0) const;

  const mlac_callable *callable = nullptr;

private:
  TestBundle() = default;

  std::unique_ptr<mlac_bundle, decltype(&mlac_bundle_close)> bundle{
      nullptr, mlac_bundle_close};
};

MATCHER(succeeds, "") {
  *result_listener << mlac_last_error();
  return arg == MLAC_OK;
}

MATCHER_P2(failsWith, status, text, "") {
  *result_listener << mlac_last_error();
  return arg == status &&
         std::string_view(mlac_last_error()).find(text) != std::string::npos;
}

} // namespace mlac::test

#endif // MLAC_TEST_UNIT_RUNTIME_TESTBUNDLE_H
