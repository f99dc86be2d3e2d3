// Compiles programs to bundles. See docs/embedding.md.
//
// Every call may be made from any thread. None prints or exits: a call that
// fails returns a status, and mlac_compile tells its handler why.

#ifndef MLAC_COMPILER_H
#define MLAC_COMPILER_H

#include <stddef.h>
#include <stdint.h>

#define MLAC_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

//===----------------------------------------------------------------------===//
// Errors
//===----------------------------------------------------------------------===//

typedef enum mlac_compile_status {
  MLAC_COMPILE_OK = 0,
  /// A pointer is null, or a flag is unknown.
  MLAC_COMPILE_ERROR_ARGUMENT = 1,
  /// The source cannot be compiled with these options.
  MLAC_COMPILE_ERROR_FAILED = 2,
} mlac_compile_status;

typedef enum mlac_severity {
  MLAC_SEVERITY_ERROR = 0,
  MLAC_SEVERITY_WARNING = 1,
  MLAC_SEVERITY_REMARK = 2,
  /// Says more about the diagnostic before it.
  MLAC_SEVERITY_NOTE = 3,
} mlac_severity;

typedef struct mlac_diagnostic {
  mlac_severity severity;
  const char *file; ///< Null if it is about no file.
  uint32_t line;    ///< From 1, or 0 if it is about no line.
  uint32_t column;  ///< In bytes, likewise.
  const char *message;
} mlac_diagnostic;

/// Runs on the thread that called mlac_compile, and must return. The diagnostic
/// and its strings are valid until it does.
typedef void (*mlac_diagnostic_handler)(const mlac_diagnostic *diagnostic,
                                        void *user);

//===----------------------------------------------------------------------===//
// Options
//===----------------------------------------------------------------------===//

/// Any number of compiles may share options, while nothing changes them.
/// Strings are copied, and checked only by mlac_compile.
typedef struct mlac_options mlac_options;

MLAC_API mlac_options *mlac_options_create(void);
/// Accepts null.
MLAC_API void mlac_options_destroy(mlac_options *options);

/// The targets' names, such as "cpu" and "sm_90a". Null if `index` is out of
/// range. The string is never freed.
MLAC_API const char *mlac_target_name(size_t index);

/// A compile needs at least one, unless its source is already lowered for one.
MLAC_API mlac_compile_status mlac_options_add_target(mlac_options *options,
                                                     const char *target);
/// The preset for ops that name no schedule.
MLAC_API mlac_compile_status mlac_options_set_schedule(mlac_options *options,
                                                       const char *preset);
/// A file of presets to prefer to the built-in ones.
MLAC_API mlac_compile_status mlac_options_add_presets(mlac_options *options,
                                                      const char *path);
/// "bundle", which is the default; or as text, "llvm", "ptx" or "amdgcn".
MLAC_API mlac_compile_status mlac_options_set_form(mlac_options *options,
                                                   const char *form);

enum {
  /// Bundles GPU targets' code for the simulator.
  MLAC_COMPILE_SIMULATE = 1,
  /// Bundles PTX, for the driver to compile, even if there is a ptxas.
  MLAC_COMPILE_PTX = 2,
  /// Keeps each query's bits independent of its batch.
  MLAC_COMPILE_BATCH_INVARIANT = 4,
};

/// Replaces the flags, of which there are none by default.
MLAC_API mlac_compile_status mlac_options_set_flags(mlac_options *options,
                                                    uint32_t flags);

//===----------------------------------------------------------------------===//
// Compiling
//===----------------------------------------------------------------------===//

/// A bundle for mlac_bundle_open_memory, or text.
typedef struct mlac_output mlac_output;

/// Compiles `size` bytes of `source`, which diagnostics call `name`, on this
/// thread alone. `handler` may be null. On failure it has been given at least
/// one error, and `output` is set to null.
MLAC_API mlac_compile_status mlac_compile(const mlac_options *options,
                                          const char *name, const char *source,
                                          size_t size,
                                          mlac_diagnostic_handler handler,
                                          void *user, mlac_output **output);

/// The bytes are followed by a zero, which the size does not count.
MLAC_API const char *mlac_output_data(const mlac_output *output);
MLAC_API size_t mlac_output_size(const mlac_output *output);
/// Accepts null.
MLAC_API void mlac_output_destroy(mlac_output *output);

#ifdef __cplusplus
}
#endif

#endif // MLAC_COMPILER_H
