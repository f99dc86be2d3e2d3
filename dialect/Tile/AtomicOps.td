// Accesses to global memory through which the blocks of one launch cooperate.
//
// The kinds and orderings are LLVM's, where `monotonic` is CUDA's `relaxed`. The
// scope is always the whole device.

#ifndef MLAC_DIALECT_TILE_ATOMICOPS_TD
#define MLAC_DIALECT_TILE_ATOMICOPS_TD

include "dialect/Tile/MemoryOps.td"

// Including LLVMEnums.td would generate all of its enums again.
class Tile_LLVMEnum<string name, string what>
    : Attr<CPred<"::llvm::isa<::mlir::LLVM::" # name # "Attr>($_self)">, what> {
  let storageType = "::mlir::LLVM::" # name # "Attr";
  let returnType = "::mlir::LLVM::" # name;
  let constBuilderCall = storageType # "::get($_builder.getContext(), $0)";
}

def Tile_AtomicKind : Tile_LLVMEnum<"AtomicBinOp", "LLVM's kind of atomic update">;
def Tile_Ordering : Tile_LLVMEnum<"AtomicOrdering", "LLVM's atomic ordering">;

class Tile_IsElement<string value> : TypesMatchWith<
    value # " is an element of tensor", "tensor", value,
    "::llvm::cast<::mlir::MemRefType>($_self).getElementType()">;

// These three declare no effects, since an ordering affects all of memory.

def Tile_AtomicRMWOp : Tile_Op<"atomic_rmw", [Tile_IsElement<"value">, Tile_IsElement<"old">]> {
  let summary = "Updates one element of a tensor atomically";
  let description = [{
    ```text
    old = tensor[indices]; tensor[indices] = kind(old, value), in one step
    ```

    Each thread that reaches the op runs it. The indices must be in range.

    | Element | Kinds |
    |---|---|
    | `i32` | `xchg`, `add`, `max`, `min`, `umax`, `umin`, `_and`, `_or`, `_xor` |
    | `f32` | `fadd`, which may flush subnormal numbers to zero; `fmaximum`, for which a NaN in the tensor must be positive |

    | Ordering | Means |
    |---|---|
    | `monotonic` | It orders no other access. |
    | `release` | What is ordered before it is visible to whoever acquires this update, or a later one of the element. |
    | `acquire` | What those updates released is visible to what is ordered after it. |
    | `acq_rel` | Both |

    A thread's own accesses are in order, and `mla_tile.sync global` orders a block's.

    ```mlir
    func.func @ticket(%finished: memref<?xi32>, %row: index, %one: i32) -> i32 {
      %earlier = mla_tile.atomic_rmw add acq_rel %one, %finished[%row] : memref<?xi32>
      return %earlier : i32
    }
    ```
  }];
  let arguments = (ins Tile_AtomicKind:$kind, Tile_Ordering:$ordering, AnyType:$value,
                       MemRefOf<[I32, F32]>:$tensor, Variadic<Index>:$indices);
  let results = (outs AnyType:$old);
  let assemblyFormat = [{
    `` custom<AtomicKind>($kind) `` custom<Ordering>($ordering) $value `,`
    $tensor `[` $indices `]` attr-dict `:` type($tensor)
  }];
  let hasVerifier = 1;
}

def Tile_AtomicLoadOp : Tile_Op<"atomic_load", [Tile_IsElement<"result">]> {
  let summary = "Reads one element of a tensor that other threads update";
  let description = [{
    ```text
    result = tensor[indices], in one step
    ```

    The ordering is `monotonic` or `acquire`, as for `mla_tile.atomic_rmw`. The
    indices must be in range. A loop that waits for another block may never end,
    since that block need not have started.

    ```mlir
    func.func @progress(%finished: memref<?xi32>, %row: index) -> i32 {
      %count = mla_tile.atomic_load acquire %finished[%row] : memref<?xi32>
      return %count : i32
    }
    ```
  }];
  let arguments = (ins Tile_Ordering:$ordering, MemRefOf<[I32, F32]>:$tensor,
                       Variadic<Index>:$indices);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    `` custom<Ordering>($ordering) $tensor `[` $indices `]` attr-dict `:` type($tensor)
  }];
  let hasVerifier = 1;
}

def Tile_FenceOp : Tile_Op<"fence"> {
  let summary = "Gives this thread's `monotonic` atomics an ordering";
  let description = [{
    ```text
    release: this thread's later atomic updates release what is ordered before the fence
    acquire: what its earlier atomics read is acquired here
    acq_rel: both
    ```

    `acq_rel` stands where CUDA code has `__threadfence()`.

    ```mlir
    func.func @publish(%data: memref<?xf32>, %flags: memref<?xi32>, %at: index,
                       %value: f32, %one: i32) {
      memref.store %value, %data[%at] : memref<?xf32>
      mla_tile.fence release
      %old = mla_tile.atomic_rmw xchg monotonic %one, %flags[%at] : memref<?xi32>
      return
    }
    ```
  }];
  let arguments = (ins Tile_Ordering:$ordering);
  let assemblyFormat = "`` custom<Ordering>($ordering) attr-dict";
  let hasVerifier = 1;
}

def Tile_ScatterAddOp : Tile_RowsOp<"scatter_add"> {
  let summary = "Adds a tile to rows of a tensor atomically";
  let description = [{
    ```text
    if rows[i] >= 0:
      tensor[origin, moved by rows[i] along axis and j along the last axis] += tile[i, j]
    ```

    The elements are `f32` or `i32`. A vector has no `j`, so one of ones counts a
    histogram. A matrix's rows must be contiguous. Rows may repeat, within a tile
    and between blocks.

    Each sum is a `monotonic` `mla_tile.atomic_rmw`. Their order is not fixed, so
    the rounding of `f32` may differ from run to run.

    ```mlir
    func.func @gradient(%keys: memref<?x64xf32>, %tile: tensor<32x64xf32>,
                        %rows: tensor<32xi32>, %zero: index) {
      mla_tile.scatter_add %tile to %keys[%zero, %zero] rows %rows along 0
          : tensor<32x64xf32>, memref<?x64xf32>, tensor<32xi32>
      return
    }
    ```
  }];
  let arguments = !con((ins Tile_Tile:$tile,
                            Arg<MemRefOf<[I32, F32]>, "", [MemRead, MemWrite]>:$tensor),
                       rowArguments);
  let assemblyFormat = "$tile `to` " # rowFormat #
      " attr-dict `:` type($tile) `,` type($tensor) `,` type($rows)";
}

#endif // MLAC_DIALECT_TILE_ATOMICOPS_TD
