#include "Call.h"

#include <cstdio>
#include <cstdlib>

[[noreturn]] static void fail(const char *program, const char *reason) {
  std::fprintf(stderr, "nn-run: error: in '%s': %s\n", program, reason);
  std::exit(EXIT_FAILURE);
}

/// The compiled code releases results with `free`.
static void *allocate(const char *program, size_t size) {
  void *memory = std::malloc(size);
  if (!memory && size > 0)
    fail(program, "out of memory");
  return memory;
}

static size_t countBytes(const mlac_value &tensor) {
  size_t size = mlac_type_size(tensor.type);
  for (int axis = 0; axis < tensor.rank; ++axis)
    size *= tensor.shape[axis];
  return size;
}

void nn::callProgram(mlac_bundle *bundle, const char *program,
                     mlac_value *arguments, size_t argumentCount,
                     mlac_value *results, size_t resultCount) {
  auto check = [&](mlac_status status) {
    if (status != MLAC_OK)
      fail(program, mlac_last_error());
  };
  // A framework on a GPU would use its own device, allocator and stream here.
  mlac_device device = {MLAC_HOST, 0};
  for (size_t index = 0; index < argumentCount; ++index)
    arguments[index].device = device;

  const mlac_callable *callable = nullptr;
  size_t workspaceSize = 0;
  check(mlac_load(bundle, program, device, nullptr, &callable));
  check(mlac_infer(callable, arguments, argumentCount, results, resultCount,
                   &workspaceSize));
  for (size_t index = 0; index < resultCount; ++index)
    results[index].data = allocate(program, countBytes(results[index]));
  void *workspace = allocate(program, workspaceSize);
  check(mlac_launch(callable, arguments, argumentCount, results, resultCount,
                    workspace, workspaceSize, nullptr));
  std::free(workspace);
}
