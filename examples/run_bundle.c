// Runs deepseek_v32_prefill.mlir's bundle with the runtime alone, on a GPU if
// there is one. With zero queries and keys, every score is 0 and the LSE is the
// logarithm of the number of slots.

#include "mlac/runtime.h"

#include <stdio.h>
#include <stdlib.h>

static void check(mlac_status status) {
  if (status != MLAC_OK) {
    fprintf(stderr, "error: %s\n", mlac_last_error());
    exit(1);
  }
}

/// Gives a contiguous tensor its memory, filled with zeros.
static void allocate(mlac_value *tensor) {
  size_t size =
      tensor->shape[0] * tensor->strides[0] * mlac_type_size(tensor->type);
  void *zeros = calloc(size, 1);
  check(mlac_allocate(tensor->device, size, &tensor->data));
  check(mlac_copy_to_device(tensor->device, tensor->data, zeros, size));
  free(zeros);
}

static mlac_value makeTensor(mlac_device device, mlac_type type, int64_t a,
                             int64_t b, int64_t c) {
  mlac_value tensor = {.type = type,
                       .rank = 3,
                       .device = device,
                       .shape = {a, b, c},
                       .strides = {b * c, c, 1}};
  allocate(&tensor);
  return tensor;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s BUNDLE\n", argv[0]);
    return 1;
  }
  mlac_device device = {mlac_device_count(MLAC_CUDA) ? MLAC_CUDA : MLAC_HOST};
  mlac_bundle *bundle = NULL;
  const mlac_callable *prefill = NULL;
  check(mlac_bundle_open(argv[1], &bundle));
  check(mlac_load(bundle, "prefill", device, NULL, &prefill));

  mlac_value arguments[] = {
      makeTensor(device, MLAC_BF16, 2, 16, 576),            // q
      makeTensor(device, MLAC_BF16, 1000, 1, 576),          // kv
      makeTensor(device, MLAC_I32, 2, 1, 100),              // indices
      {.type = MLAC_F32, .rank = MLAC_SCALAR, .f32 = 0.1F}, // scale
  };
  mlac_value results[2];
  size_t workspaceSize = 0;
  void *workspace = NULL;
  check(mlac_infer(prefill, arguments, 4, results, 2, &workspaceSize));
  allocate(&results[0]);
  allocate(&results[1]);
  check(mlac_allocate(device, workspaceSize, &workspace));

  check(mlac_launch(prefill, arguments, 4, results, 2, workspace, workspaceSize,
                    NULL));
  float lse = 0;
  check(mlac_copy_from_device(device, &lse, results[1].data, sizeof lse));
  printf("lse = %.4f\n", lse);
  mlac_bundle_close(bundle);
  return 0;
}
