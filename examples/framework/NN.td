// The framework's own dialect.

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def NN_Dialect : Dialect {
  let name = "nn";
  let cppNamespace = "::nn";
}

def NN_Rows : 3DTensorOf<[BF16, F16]>;

def NN_AttentionOp : Op<NN_Dialect, "attention", [
    Pure, AllTypesMatch<["query", "key", "value", "out"]>]> {
  let summary = "Causal self-attention";
  let description = [{
    ```text
    out[t, h] = sum_j softmax_j(query[t, h] . key[j, h] / sqrt(width)) * value[j, h], j <= t
    ```

    Each tensor is `[tokens, heads, width]`.

    ```mlir
    %out = nn.attention %q, %k, %v : tensor<?x8x64xf16>
    ```
  }];
  let arguments = (ins NN_Rows:$query, NN_Rows:$key, NN_Rows:$value);
  let results = (outs NN_Rows:$out);
  let assemblyFormat = "$query `,` $key `,` $value attr-dict `:` type($out)";
}
