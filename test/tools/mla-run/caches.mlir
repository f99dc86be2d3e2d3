// Random inputs for paged, ragged and encoded caches, and arguments that are written.

// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: mla-run %s --target cpu --function attend --check --save-inputs drawn --shape q=9x2x64 \
// RUN:   --shape cache=600x2x1x32 --shape table=40 --shape lengths=4 | FileCheck %s
// RUN: %python %S/Inputs/tensors.py print drawn | FileCheck %s --check-prefix=DRAWN

// CHECK:      q: tensor<9x2x64xf8E4M3FNUZ>, random normal
// CHECK-NEXT: cache: tensor<600x2x1x32xi8>, random in its format
// CHECK-NEXT: scales: tensor<600x2x1x2xf32>, random in its format
// CHECK-NEXT: table: tensor<40xi32>, random in [0, 600)
// CHECK-NEXT: offsets: tensor<5xi32>, increasing in [0, 41)
// CHECK-NEXT: lengths: tensor<4xi32>, random in [0, 21)
// CHECK-NEXT: starts: tensor<5xi32>, increasing in [0, 10)
// CHECK-NEXT: factor: f32, 0.7, by default
// CHECK:      out: right on 9 rows: {{.*}} (limit 5e-03)
// DRAWN: offsets I32 [5] 0..40 {{.*}} 4=40
// DRAWN: q F8_E4M3FNUZ [9, 2, 64]
// DRAWN: scales F32 [600, 2, 1, 2] 0.0{{[0-9]+}}..1.{{[0-9]+}}

// A cache of bytes may have any type of one byte. F4 counts half bytes.
// DEFINE: %{type} =
// DEFINE: %{row} = 32
// DEFINE: %{write} = %python %S/Inputs/tensors.py raw typed \
// DEFINE:   '{"cache": {"dtype": "%{type}", "shape": [1, 2, 1, %{row}], "data_offsets": [0, 64]}}' 64
// DEFINE: %{read} = mla-run %s --target cpu --function attend --check --input typed --shape q=9x2x64 \
// DEFINE:   --shape table=4 --shape lengths=1
// DEFINE: %{accept} = %{write} && %{read} | FileCheck %s --check-prefix=BYTES
// BYTES: cache: tensor<1x2x1x32xi8>, from typed
// REDEFINE: %{type} = U8
// RUN: %{accept}
// REDEFINE: %{type} = F8_E4M3
// RUN: %{accept}
// REDEFINE: %{type} = F8_E8M0
// RUN: %{accept}
// REDEFINE: %{type} = F8_E5M2FNUZ
// RUN: %{accept}
// REDEFINE: %{type} = F4
// REDEFINE: %{row} = 64
// RUN: %{accept}
// REDEFINE: %{row} = 63
// RUN: %{write} && not %{read} 2>&1 | FileCheck %s --check-prefix=ODD
// ODD: error: 'typed': tensor 'cache': its rows of F4 are not whole bytes

#fp4 = #mla.format<planes = [32], segments = [<width = 64, type = f4E2M1FN, offset = 0,
  scale = <type = f32, group = 32, offset = 0, apart = true>>]>
!list = tensor<?xi32>
func.func @attend(%q: tensor<?x2x64xf8E4M3FNUZ>, %cache: tensor<?x?x1x32xi8>,
                  %scales: tensor<?x?x1x?xf32>, %table: !list, %offsets: !list, %lengths: !list,
                  %starts: !list, %factor: f32, %scale: f32) -> tensor<?x2x64xbf16> {
  %view = mla.gather_kv %cache paged format(#fp4) scales(%scales : tensor<?x?x1x?xf32>)
      table(%table : !list) offsets(%offsets : !list) lengths(%lengths : !list)
      : tensor<?x?x1x32xi8> -> !mla.kv<64xbf16>
  %out, %lse = mla.attention %q, %view scale(%scale) query_offsets(%starts : !list)
      query_scale(%factor : f32)
      : tensor<?x2x64xf8E4M3FNUZ>, !mla.kv<64xbf16> -> tensor<?x2x64xbf16>, tensor<?x2xf32>
  return %out : tensor<?x2x64xbf16>
}

// DEFINE: %{store} = mla-run %s --target cpu --function store --shape rows=3x1x64 --shape cache=5x1x64
// RUN: %python %S/Inputs/tensors.py write given rows:F16:3x1x64:0=1,65=2 slots:I32:3:0=4,1=1,2=-1 cache:F16:5x1x64:0=7
// RUN: mla-run %s --target cpu --function store --input given -o stored
// RUN: %python %S/Inputs/tensors.py print stored | FileCheck %s --check-prefix=STORED
// STORED: cache F16 [5, 1, 64] 0..7 0=7 65=2 256=1{{$}}

// RUN: %{store} --check | FileCheck %s --check-prefix=RIGHT
// RIGHT: slots: tensor<3xi32>, distinct in [0, 5)
// RIGHT: cache: right on 5 rows: the same bits

// RUN: sed 's/^  mla.store_kv.*//' %s > idle.mlir
// RUN: not %{store} --check=idle.mlir --shape slots=3 --range slots=0:5 2>&1 | FileCheck %s --check-prefix=WRONG
// WRONG: cache: WRONG on 5 rows: 19{{[0-2]}} of 320 elements differ, first [
// WRONG: error: check failed for cache

// RUN: not %{store} --range slots=0:2 2>&1 | FileCheck %s --check-prefix=FEW
// FEW: error: 'slots' needs 3 distinct values, which [0, 2) lacks

func.func @store(%rows: tensor<?x1x64xf16>, %cache: memref<?x1x64xf16>, %slots: !list) {
  mla.store_kv %rows to %cache[%slots] : tensor<?x1x64xf16>, memref<?x1x64xf16>, !list
  return
}
