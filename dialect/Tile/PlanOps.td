// The host's side of a program: what it checks and launches.

#ifndef MLAC_DIALECT_TILE_PLANOPS_TD
#define MLAC_DIALECT_TILE_PLANOPS_TD

include "dialect/Tile/Schedule.td"

def Tile_Purpose : I32EnumAttr<"Purpose", "kind of op that a preset is for", [
    I32EnumAttrCase<"Attention", 0, "attention">,
    I32EnumAttrCase<"TokenScores", 1, "token_scores">,
    I32EnumAttrCase<"BlockScores", 2, "block_scores">]> {
  let cppNamespace = "::mlac::tile";
}

defvar Tile_Bound = OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>;

def Tile_PresetOp : Tile_Op<"preset"> {
  let summary = "Names a schedule and says where it applies";
  let description = [{
    ```text
    applies = the op is what the preset is `for`: by default, attention,
              and the target has all of `needs` and `min_shared_bytes` for a block,
              and min_value_width <= d_v <= max_value_width,
              and a key, as the product takes it, has at most `max_key_bytes`,
              and min_row_bytes <= that and any value of its own, padded <= max_row_bytes,
              and, if it has `encoded`, the view's rows must be decoded,
              and, if it has `own_values`, the view has `values`,
              and, if it has `runs`, the view has no `indices` of single rows,
                  and must be decoded only if the preset has `encoded`,
              and, if it has `lossy`, so has the op,
              and the op's tensors are stored as any `factors` of the schedule need,
              and, if the schedule has `slack`, the op's step is a plain softmax
    ```

    An op gets the first preset that applies, among those of the name it asks
    for, if any. One with `max_heads` or `max_queries` serves only the calls that
    `#mla_tile.variant` describes. The next ones that apply become further
    variants, the last of which serves all other calls.

    Presets whose schedule has `max_union` are apart from all that. A reduction over
    a view with `indices` also gets the first of them that applies, unless it is
    batch-invariant.

    One that `needs` a target by name is measured: its conditions must describe
    the op exactly, and it takes calls from only one of the other variants.

    `each` has lists of one length, and stands for that many presets, in order. A
    list gives a numeric condition, or the schedule's `heads`, `queries` or `tokens`.

    ```mlir
    mla_tile.preset "sequential" needs ["host"] {max_value_width = 512}
        each {max_heads = [8, 16], heads = [8, 16]} = <tokens = 32>
    ```
  }];
  let arguments = (ins StrAttr:$name,
                       DefaultValuedAttr<Tile_Purpose, "Purpose::Attention">:$purpose,
                       StrArrayAttr:$needs, Tile_Bound:$min_shared_bytes,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<256>]>>:$max_heads,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<256>]>>:$max_queries,
                       Tile_Bound:$min_value_width, Tile_Bound:$max_value_width,
                       Tile_Bound:$max_key_bytes, Tile_Bound:$min_row_bytes,
                       Tile_Bound:$max_row_bytes, UnitAttr:$encoded, UnitAttr:$own_values,
                       UnitAttr:$runs, UnitAttr:$lossy, OptionalAttr<DictionaryAttr>:$each,
                       Tile_ScheduleAttr:$schedule);
  let assemblyFormat = "$name (`for` $purpose^)? `needs` $needs attr-dict (`each` $each^)? `=` $schedule";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// Appends the presets that `each` stands for to `block`. Fails with an error
    /// if one is not valid.
    ::mlir::LogicalResult expandInto(::mlir::Block &block);
  }];
}

def Tile_RequireOp : Tile_Op<"require"> {
  let summary = "Refuses a call whose arguments do not fit";
  let description = [{
    ```text
    if not condition: fail with message, in which {i} stands for values[i]
    ```

    ```mlir
    func.func @plan(%found: index, %expected: index) {
      %same = arith.cmpi eq, %found, %expected : index
      mla_tile.require %same, "'sink' has {0} heads, but 'q' has {1}"(%found, %expected)
      return
    }
    ```
  }];
  let arguments = (ins I1:$condition, StrAttr:$message, Variadic<Index>:$values);
  let assemblyFormat = "$condition `,` $message `(` $values `)` attr-dict";
}

def Tile_OutputOp : Tile_Op<"output"> {
  let summary = "Declares a tensor that the caller provides for a result";
  let description = [{
    ```text
    shape(tensor) = sizes
    ```

    ```mlir
    func.func @plan(%queries: index, %heads: index) -> memref<?x?xf32> {
      %lse = mla_tile.output [%queries, %heads] : memref<?x?xf32>
      return %lse : memref<?x?xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<Index>:$sizes);
  let results = (outs Res<AnyMemRef, "", [MemAlloc]>:$tensor);
  let assemblyFormat = "`[` $sizes `]` attr-dict `:` type($tensor)";
  let hasVerifier = 1;
}

def Tile_WorkspaceOp : Tile_Op<"workspace"> {
  let summary = "Declares a tensor in the scratch memory that the caller provides";
  let description = [{
    ```text
    shape(tensor) = sizes
    ```

    It is row-major and aligned to 16 bytes. Until the first launch that takes it,
    it may hold anything: tensors that are never in use together may share memory.

    ```mlir
    func.func @plan(%rows: index, %width: index) {
      %partial = mla_tile.workspace [%rows, %width] : memref<?x512xf32>
      return
    }
    ```
  }];
  let arguments = (ins Variadic<Index>:$sizes);
  let results = (outs Res<AnyMemRef, "", [MemAlloc]>:$tensor);
  let assemblyFormat = "`[` $sizes `]` attr-dict `:` type($tensor)";
  let hasVerifier = 1;
}

def Tile_ProcessorsOp : Tile_Op<"processors", [Pure]> {
  let summary = "Counts the device's processors";
  let description = [{
    ```text
    count = multiprocessors of the GPU, or threads of the host
    ```

    ```mlir
    func.func @plan() -> index {
      %count = mla_tile.processors
      return %count : index
    }
    ```
  }];
  let results = (outs Index:$count);
  let assemblyFormat = "attr-dict";
}

def Tile_LaunchOp : Tile_Op<"launch", [
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel";
  let description = [{
    ```text
    for block in 0 .. blocks, in any order: kernel(arguments)
    ```

    Launches may be in an `scf.for` from 0 in steps of 1, and pass its trip.

    ```mlir
    func.func @plan(%out: memref<?xf32>, %blocks: index) {
      mla_tile.launch @device::@fill blocks(%blocks) (%out) : memref<?xf32>
      return
    }
    module @device {
      mla_tile.kernel @fill(%out: memref<?xf32>) {
        mla_tile.yield
      }
    }
    ```
  }];
  let arguments = (ins SymbolRefAttr:$kernel, Index:$blocks,
                       Variadic<AnyType>:$arguments);
  let assemblyFormat = [{
    $kernel `blocks` `(` $blocks `)` ` ` `(` $arguments `)` attr-dict (`:` type($arguments)^)?
  }];
}

#endif // MLAC_DIALECT_TILE_PLANOPS_TD
