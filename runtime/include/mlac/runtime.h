// Loads compiled bundles and launches their functions. See docs/runtime.md.
//
// Every call may be made from any thread. None prints or exits: a call that
// fails returns a status, and mlac_last_error() says why.

#ifndef MLAC_RUNTIME_H
#define MLAC_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#define MLAC_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

//===----------------------------------------------------------------------===//
// Errors
//===----------------------------------------------------------------------===//

typedef enum mlac_status {
  MLAC_OK = 0,
  /// The caller passed something that the function does not accept.
  MLAC_ERROR_ARGUMENT = 1,
  /// The bundle is truncated, corrupt or of a newer format.
  MLAC_ERROR_BUNDLE = 2,
  /// There is no such function, or no code or target that the device can run.
  MLAC_ERROR_NOT_FOUND = 3,
  /// The driver is missing or reported an error.
  MLAC_ERROR_DEVICE = 4,
  /// The simulator caught the kernel in a fault.
  MLAC_ERROR_FAULT = 5,
  /// The operating system refused a file, memory or a thread.
  MLAC_ERROR_SYSTEM = 6,
} mlac_status;

/// Describes this thread's latest failure. Valid until its next one.
MLAC_API const char *mlac_last_error(void);

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

typedef int32_t mlac_type;
enum {
  MLAC_BF16 = 1,
  MLAC_F16 = 2,
  MLAC_F32 = 3,
  MLAC_I1 = 4, ///< One byte: 0 or 1.
  MLAC_I8 = 5,
  MLAC_I16 = 6,
  MLAC_I32 = 7,
  MLAC_I64 = 8,
  MLAC_F8E4M3FN = 9,
  MLAC_F8E4M3FNUZ = 10,
};

/// A type's name in MLIR, or null if `type` is none.
MLAC_API const char *mlac_type_name(mlac_type type);
/// The bytes of one element, or 0 if `type` is none.
MLAC_API size_t mlac_type_size(mlac_type type);

typedef int32_t mlac_device_kind;
enum { MLAC_HOST = 0, MLAC_CUDA = 1, MLAC_HIP = 2 };

typedef struct mlac_device {
  mlac_device_kind kind;
  int32_t index; ///< 0 for the host.
} mlac_device;

/// A cudaStream_t or hipStream_t, or null for the default. The host ignores it.
typedef void *mlac_stream;

enum {
  MLAC_MAX_RANK = 6,
  MLAC_SCALAR = -1,   ///< The rank of a scalar.
  MLAC_ANY_SIZE = -1, ///< A size that is known only at run time.
};

/// A scalar, or a view of a tensor that the caller owns.
typedef struct mlac_value {
  mlac_type type;
  int32_t rank;
  mlac_device device; ///< Unused by scalars.
  union {
    void *data; ///< A tensor's first element.
    float f32;
    int32_t i32;
    int64_t i64;
  };
  int64_t shape[MLAC_MAX_RANK];
  int64_t strides[MLAC_MAX_RANK]; ///< In elements.
} mlac_value;

//===----------------------------------------------------------------------===//
// Bundles
//===----------------------------------------------------------------------===//

/// Owns every function, callable and string that is obtained from it.
typedef struct mlac_bundle mlac_bundle;
/// A function as compiled for one target.
typedef struct mlac_function mlac_function;

/// Reads and validates a bundle. Touches no device.
MLAC_API mlac_status mlac_bundle_open(const char *path, mlac_bundle **bundle);
/// As mlac_bundle_open. The bytes are copied.
MLAC_API mlac_status mlac_bundle_open_memory(const void *bytes, size_t size,
                                             mlac_bundle **bundle);
/// Unloads the bundle's code, which must not be running, queued, or part of a
/// graph that will run again. Accepts null.
MLAC_API void mlac_bundle_close(mlac_bundle *bundle);

/// The format that this release writes. It opens all earlier ones too.
#define MLAC_BUNDLE_VERSION 2
MLAC_API uint32_t mlac_bundle_version(const mlac_bundle *bundle);

/// A name is listed once for each code object that implements it.
MLAC_API size_t mlac_bundle_function_count(const mlac_bundle *bundle);
/// Null if `index` is out of range.
MLAC_API const mlac_function *mlac_bundle_function(const mlac_bundle *bundle,
                                                   size_t index);

/// What a function requires of an argument or result.
typedef struct mlac_operand {
  const char *name;
  mlac_type type;
  int32_t rank;                 ///< MLAC_SCALAR for a scalar.
  int64_t shape[MLAC_MAX_RANK]; ///< Sizes, or MLAC_ANY_SIZE.
  int32_t alignment;            ///< Of the address and outer strides, in bytes.
  int32_t contiguous_rows;      ///< Nonzero if the last stride must be 1.
  int32_t dense_axes;           ///< How many last axes must have no gaps.
  int32_t written; ///< Nonzero for a result, or an argument changed in place.
  /// For rows of bytes that hold FP8, the mlac_type of that; otherwise 0.
  int32_t fp8;
} mlac_operand;

MLAC_API const char *mlac_function_name(const mlac_function *function);
/// Such as "cpu" or "sm_90a".
MLAC_API const char *mlac_function_target(const mlac_function *function);
/// "cubin", "ptx", "hsaco", "host" or "simulated".
MLAC_API const char *mlac_function_kind(const mlac_function *function);
/// The least version of CUDA or ROCm that loads its code; 0.0 on the host.
MLAC_API void mlac_function_driver(const mlac_function *function,
                                   int32_t *major, int32_t *minor);
MLAC_API size_t mlac_function_argument_count(const mlac_function *function);
MLAC_API size_t mlac_function_result_count(const mlac_function *function);
/// Operands are numbered through the arguments and then the results. Null if
/// `index` is out of range.
MLAC_API const mlac_operand *
mlac_function_operand(const mlac_function *function, size_t index);

//===----------------------------------------------------------------------===//
// Launching
//===----------------------------------------------------------------------===//

/// A function whose code is loaded on one device.
typedef struct mlac_callable mlac_callable;

/// Picks the code of function `name` that suits `device` best, and loads it
/// unless it is loaded already. A `target` that is not null narrows the choice.
/// The host runs a GPU target's `simulated` code in the simulator. Safe during
/// graph capture.
MLAC_API mlac_status mlac_load(mlac_bundle *bundle, const char *name,
                               mlac_device device, const char *target,
                               const mlac_callable **callable);

/// The function that mlac_load picked.
MLAC_API const mlac_function *
mlac_callable_function(const mlac_callable *callable);

/// Divides the work of later launches, on all threads and devices, among at
/// most `count` multiprocessors or CPU threads. 0, the default, is all.
/// Workspace sizes depend on it.
MLAC_API mlac_status mlac_limit_processors(int32_t count);
MLAC_API int32_t mlac_processor_limit(void);

/// Describes the results for these arguments, as contiguous tensors on the
/// callable's device with null `data`, and gives the bytes of workspace that a
/// launch needs. Ignores the arguments' addresses and devices.
MLAC_API mlac_status mlac_infer(const mlac_callable *callable,
                                const mlac_value *arguments,
                                size_t argumentCount, mlac_value *results,
                                size_t resultCount, size_t *workspaceSize);

/// Checks the operands and runs the function. A GPU's work is queued on
/// `stream`; the host's is complete on return. Outside the simulator, a launch
/// allocates nothing and never waits for a GPU, so graphs can capture it.
/// The workspace is aligned to 16 bytes, and may be null if none is needed.
/// A result, a written argument or the workspace is refused if it shares a byte
/// with itself or with another operand.
MLAC_API mlac_status mlac_launch(const mlac_callable *callable,
                                 const mlac_value *arguments,
                                 size_t argumentCount,
                                 const mlac_value *results, size_t resultCount,
                                 void *workspace, size_t workspaceSize,
                                 mlac_stream stream);

//===----------------------------------------------------------------------===//
// Devices, for programs that have no GPU toolkit. Each call takes the host too.
//===----------------------------------------------------------------------===//

/// 0 if the driver is missing or cannot start; mlac_device_target says why.
MLAC_API int32_t mlac_device_count(mlac_device_kind kind);
/// The best target that the device runs, such as "sm_90a". A GPU may have none
/// of its own and get an older chip's. The string is never freed.
MLAC_API mlac_status mlac_device_target(mlac_device device,
                                        const char **target);
/// The kind of object, as mlac_function_kind names it, in which `target` runs
/// best on the device. For "ptx", compile with --ptx, and for "simulated" with
/// --simulate. The string is never freed.
MLAC_API mlac_status mlac_device_object_kind(mlac_device device,
                                             const char *target,
                                             const char **kind);
/// What to compile on this machine, whose ptxas has that version, or 0.0 if it
/// has none. Unlike the two above, it passes over code that ptxas cannot make
/// or the driver cannot load. `*target` is `wanted`, unless that is null.
MLAC_API mlac_status mlac_device_code(mlac_device device, const char *wanted,
                                      int32_t ptxasMajor, int32_t ptxasMinor,
                                      const char **target, const char **kind);

/// Gives memory aligned to 256 bytes, or null if `size` is 0.
MLAC_API mlac_status mlac_allocate(mlac_device device, size_t size,
                                   void **memory);
MLAC_API mlac_status mlac_free(mlac_device device, void *memory);

/// Copies follow the default stream's work, and are complete on return.
MLAC_API mlac_status mlac_copy_to_device(mlac_device device, void *destination,
                                         const void *source, size_t size);
MLAC_API mlac_status mlac_copy_from_device(mlac_device device,
                                           void *destination,
                                           const void *source, size_t size);

/// Waits for the stream's work, and reports a kernel that failed.
MLAC_API mlac_status mlac_synchronize(mlac_device device, mlac_stream stream);

/// Times the work that is put on a stream between a start and a stop.
typedef struct mlac_timer mlac_timer;

MLAC_API mlac_status mlac_timer_start(mlac_device device, mlac_stream stream,
                                      mlac_timer **timer);
/// Waits for the work. Frees the timer, also on failure.
MLAC_API mlac_status mlac_timer_stop(mlac_timer *timer, double *seconds);

#ifdef __cplusplus
}
#endif

#endif // MLAC_RUNTIME_H
