// The C API: unwraps handles, and turns exceptions into statuses.

#include "runtime/Bundle.h"
#include "runtime/Choice.h"
#include "runtime/Container.h"
#include "runtime/Error.h"
#include "runtime/Types.h"

#include <cstdio>

using namespace mlac::runtime;

#define DEFINE_HANDLE(Handle, Class)                                           \
  [[maybe_unused]] static auto wrap(Class object) {                            \
    return reinterpret_cast<Handle>(object);                                   \
  }                                                                            \
  static auto unwrap(Handle handle) { return reinterpret_cast<Class>(handle); }

DEFINE_HANDLE(mlac_bundle *, Bundle *)
DEFINE_HANDLE(const mlac_bundle *, const Bundle *)
DEFINE_HANDLE(const mlac_function *, const Function *)
DEFINE_HANDLE(const mlac_callable *, const Callable *)
DEFINE_HANDLE(mlac_timer *, Timer *)

/// Of a fixed size, so that reporting a lack of memory needs none.
static thread_local std::array<char, 4096> lastError;

static mlac_status report(mlac_status status, const char *message) {
  std::snprintf(lastError.data(), lastError.size(), "%s", message);
  return status;
}

template <typename Body>
static mlac_status guard(Body body) {
  try {
    body();
    return MLAC_OK;
  } catch (const Error &error) {
    return report(error.status, error.what());
  } catch (const std::bad_alloc &) {
    return report(MLAC_ERROR_SYSTEM, "out of host memory");
  } catch (const std::exception &error) {
    return report(MLAC_ERROR_SYSTEM, error.what());
  }
}

template <typename T>
static T *require(T *pointer, const char *name) {
  if (!pointer)
    fail(MLAC_ERROR_ARGUMENT, "'", name, "' must not be null");
  return pointer;
}

template <typename T>
static std::span<T> getSpan(T *first, size_t count, const char *name) {
  return {count == 0 ? first : require(first, name), count};
}

/// A result is null or 0 until its call succeeds.
template <typename T>
static T &clear(T *result, const char *name) {
  return *require(result, name) = T{};
}

const char *mlac_last_error() { return lastError.data(); }

const char *mlac_type_name(mlac_type type) {
  const TypeInfo *info = findType(type);
  return info ? info->name : nullptr;
}

size_t mlac_type_size(mlac_type type) {
  const TypeInfo *info = findType(type);
  return info ? info->size : 0;
}

//===----------------------------------------------------------------------===//
// Bundles
//===----------------------------------------------------------------------===//

mlac_status mlac_bundle_open(const char *path, mlac_bundle **bundle) {
  return guard([&] {
    auto &result = clear(bundle, "bundle");
    result = wrap(new Bundle(readContainer(require(path, "path"))));
  });
}

mlac_status mlac_bundle_open_memory(const void *bytes, size_t size,
                                    mlac_bundle **bundle) {
  return guard([&] {
    auto &result = clear(bundle, "bundle");
    auto text = getSpan(static_cast<const char *>(bytes), size, "bytes");
    result = wrap(new Bundle(parseContainer({text.begin(), text.end()})));
  });
}

void mlac_bundle_close(mlac_bundle *bundle) { delete unwrap(bundle); }

uint32_t mlac_bundle_version(const mlac_bundle *bundle) {
  return unwrap(bundle)->getVersion();
}

size_t mlac_bundle_function_count(const mlac_bundle *bundle) {
  return unwrap(bundle)->getFunctions().size();
}

const mlac_function *mlac_bundle_function(const mlac_bundle *bundle,
                                          size_t index) {
  std::span<const Function> functions = unwrap(bundle)->getFunctions();
  return index < functions.size() ? wrap(&functions[index]) : nullptr;
}

const char *mlac_function_name(const mlac_function *function) {
  return unwrap(function)->name.c_str();
}

const char *mlac_function_target(const mlac_function *function) {
  return unwrap(function)->object->target.c_str();
}

const char *mlac_function_kind(const mlac_function *function) {
  return unwrap(function)->object->getKindName();
}

void mlac_function_driver(const mlac_function *function, int32_t *major,
                          int32_t *minor) {
  std::tie(*major, *minor) = unwrap(function)->object->driver;
}

size_t mlac_function_argument_count(const mlac_function *function) {
  return unwrap(function)->getArguments().size();
}

size_t mlac_function_result_count(const mlac_function *function) {
  return unwrap(function)->getResults().size();
}

const mlac_operand *mlac_function_operand(const mlac_function *function,
                                          size_t index) {
  const std::vector<Operand> &operands = unwrap(function)->operands;
  return index < operands.size() ? &operands[index].info : nullptr;
}

//===----------------------------------------------------------------------===//
// Launching
//===----------------------------------------------------------------------===//

mlac_status mlac_load(mlac_bundle *bundle, const char *name, mlac_device device,
                      const char *target, const mlac_callable **callable) {
  return guard([&] {
    auto &result = clear(callable, "callable");
    result =
        wrap(&unwrap(require(bundle, "bundle"))
                  ->load(require(name, "name"), device, target ? target : ""));
  });
}

const mlac_function *mlac_callable_function(const mlac_callable *callable) {
  return wrap(&unwrap(callable)->getFunction());
}

mlac_status mlac_limit_processors(int32_t count) {
  return guard([&] { Callable::limitProcessors(count); });
}

int32_t mlac_processor_limit() { return Callable::getProcessorLimit(); }

mlac_status mlac_infer(const mlac_callable *callable,
                       const mlac_value *arguments, size_t argumentCount,
                       mlac_value *results, size_t resultCount,
                       size_t *workspaceSize) {
  return guard([&] {
    size_t &size = clear(workspaceSize, "workspaceSize");
    size = unwrap(require(callable, "callable"))
               ->infer(getSpan(arguments, argumentCount, "arguments"),
                       getSpan(results, resultCount, "results"));
  });
}

mlac_status mlac_launch(const mlac_callable *callable,
                        const mlac_value *arguments, size_t argumentCount,
                        const mlac_value *results, size_t resultCount,
                        void *workspace, size_t workspaceSize,
                        mlac_stream stream) {
  return guard([&] {
    unwrap(require(callable, "callable"))
        ->launch(getSpan(arguments, argumentCount, "arguments"),
                 getSpan(results, resultCount, "results"),
                 {static_cast<std::byte *>(workspace),
                  workspace ? workspaceSize : 0},
                 stream);
  });
}

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

int32_t mlac_device_count(mlac_device_kind kind) {
  size_t count = 0;
  guard([&] { count = getDevices(kind).size(); });
  return static_cast<int32_t>(count);
}

mlac_status mlac_device_target(mlac_device device, const char **target) {
  return guard([&] {
    auto &result = clear(target, "target");
    result = chooseCode(device, nullptr).target;
  });
}

mlac_status mlac_device_object_kind(mlac_device device, const char *target,
                                    const char **kind) {
  return guard([&] {
    auto &result = clear(kind, "kind");
    result = chooseCode(device, require(target, "target")).kind;
  });
}

mlac_status mlac_device_code(mlac_device device, const char *wanted,
                             int32_t ptxasMajor, int32_t ptxasMinor,
                             const char **target, const char **kind) {
  return guard([&] {
    auto &chosenTarget = clear(target, "target");
    auto &chosenKind = clear(kind, "kind");
    Code code = chooseCode(device, wanted, {ptxasMajor, ptxasMinor});
    chosenTarget = code.target;
    chosenKind = code.kind;
  });
}

mlac_status mlac_allocate(mlac_device device, size_t size, void **memory) {
  return guard([&] {
    auto &result = clear(memory, "memory");
    if (size != 0)
      result = getDevice(device).allocate(size);
  });
}

mlac_status mlac_free(mlac_device device, void *memory) {
  return guard([&] {
    if (memory)
      getDevice(device).free(memory);
  });
}

mlac_status mlac_copy_to_device(mlac_device device, void *destination,
                                const void *source, size_t size) {
  return guard([&] {
    if (size != 0)
      getDevice(device).copyIn(require(destination, "destination"),
                               require(source, "source"), size);
  });
}

mlac_status mlac_copy_from_device(mlac_device device, void *destination,
                                  const void *source, size_t size) {
  return guard([&] {
    if (size != 0)
      getDevice(device).copyOut(require(destination, "destination"),
                                require(source, "source"), size);
  });
}

mlac_status mlac_synchronize(mlac_device device, mlac_stream stream) {
  return guard([&] { getDevice(device).synchronize(stream); });
}

mlac_status mlac_timer_start(mlac_device device, mlac_stream stream,
                             mlac_timer **timer) {
  return guard([&] {
    auto &result = clear(timer, "timer");
    result = wrap(getDevice(device).startTimer(stream).release());
  });
}

mlac_status mlac_timer_stop(mlac_timer *timer, double *seconds) {
  return guard([&] {
    std::unique_ptr<Timer> owned(unwrap(require(timer, "timer")));
    double &result = clear(seconds, "seconds");
    result = owned->stop();
  });
}
