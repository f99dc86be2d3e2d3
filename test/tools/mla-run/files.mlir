// Tensor files are read and written as another program writes and reads them.
// The query scores both selected keys alike, so `out` is their mean, and `lse`
// is 0.5 * 3 * 2 + ln 2.

// DEFINE: %{tensors} = %python %S/Inputs/tensors.py
// DEFINE: %{run} = mla-run %s --target cpu
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %{tensors} write a.safetensors q:F16:1x1x64:0=3 scale:F32::0=0.5 notes:I32:1:
// RUN: %{tensors} write b.safetensors kv:F16:3x1x64:0=2,5=8,69=100,128=2,133=4 indices:I32:1x1x3:0=2,1=-1
// RUN: %{run} --input a.safetensors --input b.safetensors -o out.safetensors --check 2>&1 | FileCheck %s
// RUN: %{tensors} print out.safetensors | FileCheck %s --check-prefix=OUT --match-full-lines

// CHECK: warning: 'a.safetensors' holds 'notes', which is no argument
// CHECK: q: tensor<1x1x64xf16>, from a.safetensors
// CHECK: kv: tensor<3x1x64xf16>, from b.safetensors
// CHECK: scale: f32, from a.safetensors
// CHECK: check passed
// OUT: lse F32 [1, 1] 3.6931..3.6931 0=3.6931
// OUT: out F16 [1, 1, 64] 0..6 0=2 5=6

// --set overrides a file.
// RUN: %{run} --input a.safetensors --input b.safetensors --set scale=0 -o out.safetensors
// RUN: %{tensors} print out.safetensors | FileCheck %s --check-prefix=SET
// SET: lse F32 [1, 1] 0.69315..

// Saved inputs repeat a run.
// RUN: %{run} --shape q=3x2x64 --shape kv=9x1x64 --shape indices=3x1x5 --save-inputs in.safetensors -o first.safetensors
// RUN: %{run} --input in.safetensors -o second.safetensors
// RUN: cmp first.safetensors second.safetensors

// A run or a write that fails leaves the old file, and no other.
// RUN: not %{run} --shape q=3x2x64 --shape kv=9x1x64 --shape indices=4x1x5 -o second.safetensors
// RUN: cmp first.safetensors second.safetensors
// RUN: mkdir folder
// RUN: not %{run} --input in.safetensors -o folder 2>&1 | FileCheck %s --check-prefix=FOLDER
// RUN: not %{run} --input in.safetensors -o nowhere/out 2>&1 | FileCheck %s --check-prefix=NOWHERE
// RUN: ls | not grep tmp
// FOLDER: error: cannot write 'folder': Is a directory
// NOWHERE: error: cannot write 'nowhere/out': No such file or directory

// RUN: not %{run} --input missing 2> errors
// RUN: not %{run} --input %s 2>> errors
// RUN: head -c -1 in.safetensors > short
// RUN: not %{run} --input short 2>> errors
// RUN: not %{run} --input a.safetensors --shape q=1x1x64 2>> errors
// RUN: %{tensors} write wide q:F32:1x1x64:
// RUN: not %{run} --input wide 2>> errors
// ERROR: error: 'missing': No such file or directory
// ERROR: error: '{{.*}}files.mlir': not a safetensors file
// ERROR: error: 'short': tensor '{{.*}}': it ends at byte 1984, but the file has 1983 bytes of data
// ERROR: error: --shape q=1x1x64: this tensor comes from a.safetensors
// ERROR: error: 'wide' holds 'q' as tensor<1x1x64xf32>, but the function takes tensor<?x?x64xf16>

// DEFINE: %{header} =
// DEFINE: %{refuse} = %{tensors} raw bad '%{header}' 8 && not %{run} --input bad 2>> errors
// REDEFINE: %{header} = {"q":
// RUN: %{refuse}
// ERROR: error: 'bad': the header is not JSON
// REDEFINE: %{header} = []
// RUN: %{refuse}
// ERROR: error: 'bad': the header is not a JSON object
// REDEFINE: %{header} = [[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]
// RUN: %{refuse}
// ERROR: error: 'bad': the header nests more than 16 deep
// REDEFINE: %{header} = {"q": {"dtype": "F16", "data_offsets": [0, 8]}}
// RUN: %{refuse}
// ERROR: error: 'bad': tensor 'q': missing value at entry.shape
// REDEFINE: %{header} = {"q": {"dtype": "F17", "shape": [4], "data_offsets": [0, 8]}}
// RUN: %{refuse}
// ERROR: error: 'bad': tensor 'q': unknown dtype 'F17'
// REDEFINE: %{header} = {"q": {"dtype": "F16", "shape": [-2, -2], "data_offsets": [0, 8]}}
// RUN: %{refuse}
// ERROR: error: 'bad': tensor 'q': its shape has a negative size
// REDEFINE: %{header} = {"q": {"dtype": "F16", "shape": [4], "data_offsets": [8, 0]}}
// RUN: %{refuse}
// ERROR: error: 'bad': tensor 'q': its data_offsets are not [begin, end]
// REDEFINE: %{header} = {"q": {"dtype": "F16", "shape": [4611686018427387905, 4], "data_offsets": [0, 8]}}
// RUN: %{refuse}
// ERROR: error: 'bad': tensor 'q': its 8 bytes are not a F16 tensor of shape [4611686018427387905x4]
// RUN: FileCheck %s --check-prefix=ERROR < errors

func.func @attend(%q: tensor<?x?x64xf16>, %kv: tensor<?x1x64xf16>,
                  %indices: tensor<?x1x?xi32>, %scale: f32)
    -> (tensor<?x?x64xf16>, tensor<?x?xf32>) {
  %view = mla.gather_kv %kv[%indices]
      : tensor<?x1x64xf16>, tensor<?x1x?xi32> -> !mla.kv<64xf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return %out, %lse : tensor<?x?x64xf16>, tensor<?x?xf32>
}
