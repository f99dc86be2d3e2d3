// RUN: mla-opt --mla-verify-program --split-input-file --verify-diagnostics %s
// Only a function that is to be outlined may say where its cache lies.

!cache = memref<?x1x64xf16, strided<[128, 64, 1]>>
// expected-error @below {{but must have no layout or memory space, since callers choose the strides}}
func.func @layout(%rows: tensor<?x1x64xf16>, %cache: !cache, %slots: tensor<?xi32>) {
  mla.store_kv %rows to %cache[%slots] : tensor<?x1x64xf16>, !cache, tensor<?xi32>
  return
}

// -----

!cache = memref<?x1x64xf16, 1>
// expected-error @below {{argument 'cache' is 'memref<?x1x64xf16, 1>', but must have no layout}}
func.func @space(%rows: tensor<?x1x64xf16>, %cache: !cache, %slots: tensor<?xi32>) {
  mla.store_kv %rows to %cache[%slots] : tensor<?x1x64xf16>, !cache, tensor<?xi32>
  return
}
