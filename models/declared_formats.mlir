// The format of attention's cache that each declaration in a checkpoint stands for.

#declared_formats = {
  // As vLLM's `kv_cache_dtype` and ModelOpt's `kv_cache_quant_algo` spell them, in lower case.
  fp8 = "fp8", fp8_e4m3 = "fp8", float8_e4m3fn = "fp8", fp8_ds_mla = "deepseek_v32",
  nvfp4 = "nvfp4", mxfp4 = "mxfp4",
  // A symmetric `kv_cache_scheme`: its type, its bits, and what has one scale.
  "float 8 per tensor" = "fp8", "float 4 per 16" = "nvfp4", "float 4 per 32" = "mxfp4"}
