// The `mla_rt` dialect.

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Runtime_Dialect : Dialect {
  let name = "mla_rt";
  let cppNamespace = "::mlac::rt";
  let summary = "How another compiler's code calls a compiled program";
}

def Runtime_Shaped : AnyTypeOf<[AnyRankedTensor, AnyStridedMemRef]>;

def Runtime_CallOp : Op<Runtime_Dialect, "call", [
    AttrSizedOperandSegments, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Runs a function of a bundle";
  let description = [{
    ```text
    results = program(inputs..., written...)
    ```

    `--mla-outline` leaves this op in place of `mla` ops. It stands for
    `mlac_infer`, allocating the results, and `mlac_launch`. `program` is a name
    in the bundle and not a symbol, so the call outlives the program's IR.

    The `inputs` are only read, and `written` are the caches that are changed in
    place. After bufferization, inputs and results are memrefs too, and each
    result is a new, contiguous allocation.

    ```mlir
    func.func @step(%rows: tensor<?x1x64xf16>, %slots: tensor<?xi32>,
                    %cache: memref<?x1x64xf16>, %scores: tensor<?x?xf32>) {
      mla_rt.call "append"(%rows, %slots) writes(%cache : memref<?x1x64xf16>)
          : (tensor<?x1x64xf16>, tensor<?xi32>) -> ()
      %best = mla_rt.call "choose"(%scores) : (tensor<?x?xf32>) -> tensor<?x16xi32>
      return
    }
    ```
  }];
  let arguments = (ins
    StrAttr:$program,
    Variadic<AnyTypeOf<[F32, I32, I64, Runtime_Shaped]>>:$inputs,
    Variadic<AnyStridedMemRef>:$written);
  let results = (outs Variadic<Runtime_Shaped>:$results);
  let assemblyFormat = [{
    $program `(` $inputs `)` (`writes` `(` $written^ `:` type($written) `)`)?
    attr-dict `:` functional-type($inputs, $results)
  }];
  let hasVerifier = 1;
}
