// A kernel's structure: its blocks, stages and roles.

#ifndef MLAC_DIALECT_TILE_KERNELOPS_TD
#define MLAC_DIALECT_TILE_KERNELOPS_TD

include "dialect/Tile/Layouts.td"
include "dialect/Tile/Schedule.td"
include "mlir/Interfaces/FunctionInterfaces.td"

def Tile_KernelOp : Tile_Op<"kernel", [
    AutomaticAllocationScope, FunctionOpInterface, IsolatedFromAbove,
    SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "What one block of a launch runs";
  let description = [{
    ```text
    for item in block_id, block_id + block_count, ...:
      stages; for trip in 0 .. count_tiles(length): stages; stages
    ```

    The inner loop is the *token loop*. `schedule` is what the scheduling
    passes obey; without one, a kernel is a single role in the program's order.
    Such a kernel may have a `cluster` of blocks, as a schedule may.
    `shared_bytes` is set by allocation. A kernel reads a tensor
    that it writes only by atomics, `memref.load` or a `coherent` gather.

    ```mlir
    mla_tile.kernel @empty(%out: memref<?xf32>) attributes {
        schedule = #mla_tile.schedule<heads = 64, tokens = 64>} {
      mla_tile.yield
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name,
                       TypeAttrOf<FunctionType>:$function_type,
                       OptionalAttr<DictArrayAttr>:$arg_attrs,
                       OptionalAttr<DictArrayAttr>:$res_attrs,
                       OptionalAttr<Tile_ScheduleAttr>:$schedule,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPowerOf2, IntMaxValue<8>]>>:$cluster,
                       OptionalAttr<I64Attr>:$shared_bytes);
  let regions = (region SizedRegion<1>:$region);
  let builders = [OpBuilder<(ins "::llvm::StringRef":$name,
                                 "::mlir::TypeRange":$arguments,
                                 "ScheduleAttr":$schedule)>];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    using ::mlir::OpTrait::SingleBlock<KernelOp>::getBody;
    using ::mlir::OpTrait::SingleBlock<KernelOp>::front;
    ::llvm::ArrayRef<::mlir::Type> getArgumentTypes() { return getFunctionType().getInputs(); }
    ::llvm::ArrayRef<::mlir::Type> getResultTypes() { return getFunctionType().getResults(); }
    /// The blocks in a cluster.
    int64_t getClusterSize() {
      return getSchedule() ? getScheduleAttr().getClusterSize() : getCluster().value_or(1);
    }
    ::mlir::Region *getCallableRegion() { return &getRegion(); }
  }];
}

def Tile_YieldOp : Tile_Op<"yield", [
    ParentOneOf<["ForEachItemOp", "InTurnsOp", "KernelOp", "MapOp", "MergeSplitsOp", "RoleOp",
                 "SeekOp", "StageOp"]>,
    Pure, Terminator]> {
  let summary = "Ends a region";
  let description = [{
    ```text
    the region's results = values
    ```

    ```mlir
    func.func @pass(%tile: tensor<64xf32>) {
      %same = mla_tile.stage "pass" -> tensor<64xf32> {
        mla_tile.yield %tile : tensor<64xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ::mlir::ValueRange()); }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

class Tile_GridOp<string mnemonic, string what>
    : Tile_Op<mnemonic, [Pure]> {
  let summary = "Gives " # what;
  let description = [{
    ```text
    0 <= block_id < block_count = the launch's `blocks` / the blocks of a cluster
    0 <= block_rank < the blocks of a cluster
    ```

    The blocks of a cluster differ only in their rank.

    ```mlir
    mla_tile.kernel @grid() {
      %value = mla_tile.}] # mnemonic # [{

    }
    ```
  }];
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def Tile_BlockIdOp : Tile_GridOp<"block_id", "this block's number">;
def Tile_BlockCountOp : Tile_GridOp<"block_count", "the number of blocks">;

def Tile_BlockRankOp : Tile_GridOp<"block_rank", "this block's place in its cluster">;

def Tile_SeekOp : Tile_Op<"seek", [RecursiveMemoryEffects, RecursivelySpeculatable]> {
  let summary = "Finds where a running sum passes some targets";
  let description = [{
    ```text
    total = sum_i measure(i)[0], for i below count
    for target in targets(total):
      index = 0; sums = 0, ...
      while index < count and sums[0] + measure(index)[0] <= target:
        sums += measure(index); index += 1
      found += index, (measure(index)[0] if index < count, else 0), sums
    ```

    No value is negative. `measure` may also run on indices past `count`. All of
    a warp's lanes take part.

    ```mlir
    func.func @middle(%lengths: memref<?xi32>, %count: i32, %one: i32) {
      %total, %found:3 = mla_tile.seek %count -> i32, i32, i32 measure {
      ^bb0(%i: i32):
        %at = arith.index_cast %i : i32 to index
        %length = mla_tile.load %lengths[%at] : memref<?xi32>
        mla_tile.yield %length : i32
      } targets {
      ^bb0(%all: i32):
        %half = arith.shrui %all, %one : i32
        mla_tile.yield %half : i32
      }
      return
    }
    ```
  }];
  let arguments = (ins I32:$count);
  let results = (outs I32:$total, Variadic<I32>:$found);
  let regions = (region SizedRegion<1>:$measure, SizedRegion<1>:$targets);
  let builders = [OpBuilder<(ins "::mlir::Value":$count, "SeekFn":$measure, "SeekFn":$targets)>];
  let assemblyFormat = [{
    $count `->` type($found) attr-dict-with-keyword `measure` $measure `targets` $targets
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// The results for target number `target`.
    SearchResult getSearchResult(size_t target);
  }];
}

def Tile_CountTilesOp : Tile_Op<"count_tiles", [Pure]> {
  let summary = "Bounds the token loop";
  let description = [{
    ```text
    count = max(1, ceil(length / size))
    ```

    `length` is not negative. The loop that this bounds must give the same
    results if it runs on past `length`. That lets it be unrolled without a
    remainder loop, and pipelined without a test for zero trips.

    ```mlir
    func.func @trips(%length: i32) -> i32 {
      %count = mla_tile.count_tiles %length by 64
      return %count : i32
    }
    ```
  }];
  let arguments = (ins I32:$length, ConfinedAttr<I64Attr, [IntPositive]>:$size);
  let results = (outs I32:$count);
  let assemblyFormat = "$length `by` $size attr-dict";
}

def Tile_StageOp : Tile_Op<"stage", [
    NoRegionArguments, SingleBlockImplicitTerminator<"YieldOp">,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "Names a piece of work, for schedules to place";
  let description = [{
    ```text
    results = region()
    ```

    Schedules know stages by name and nothing of what they hold, so no clean-up
    removes a stage, even an empty one. With `relayout`, the matrices that it takes
    from other stages come through a channel, as if their steps had a `to`.

    Once it has a role, a stage in the token loop records its step: its place in
    the `order` and its `lead`, and the same for the step at which it is `awaited`.

    ```mlir
    func.func @stage(%q: tensor<64x64xbf16>, %k: tensor<64x64xbf16>) {
      %s = mla_tile.stage "score.even" order 3 lead 1 awaited 5 lead 1 -> tensor<64x64xf32> {
        %product = mla_tile.contract %q, %k transposed
            : tensor<64x64xbf16>, tensor<64x64xbf16> -> tensor<64x64xf32>
        mla_tile.yield %product : tensor<64x64xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins
    StrAttr:$name, OptionalAttr<I64Attr>:$order,
    DefaultValuedOptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<8>]>, "0">:$lead,
    OptionalAttr<I64Attr>:$awaited,
    DefaultValuedOptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>, "0">:$awaited_lead,
    UnitAttr:$relayout);
  let results = (outs Variadic<Tile_Tile>:$results);
  let regions = (region SizedRegion<1>:$region);
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins "const ::llvm::Twine &":$name,
      "::llvm::function_ref<::llvm::SmallVector<::mlir::Value>()>":$body)>];
  let assemblyFormat = [{
    $name (`relayout` $relayout^)? (`order` $order^)? (`lead` $lead^)? (`awaited` $awaited^ (`lead` $awaited_lead^)?)?
    (`->` type($results)^)? attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::OperandRange getYielded() { return getBody()->getTerminator()->getOperands(); }

    /// Whether this stage has the first word and every suffix of `pattern`.
    bool matches(::llvm::StringRef pattern);

    /// Replaces this op with its body.
    void dissolve();
  }];
}

def Tile_InTurnsOp : Tile_Op<"in_turns", [
    NoRegionArguments, RecursiveMemoryEffects, SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "Works through tiles that a role's registers cannot hold at once";
  let description = [{
    ```text
    for turn in 0 .. turns: region(), as the warps from turn * the role's warps on
    ```

    The layouts in the region are for `turns` times the role's warps, and give each
    turn its own rows. The region ends by writing its tiles to slots.

    ```mlir
    func.func @copy(%slot: !mla_tile.shared<64x512xf32>, %zero: f32) {
      mla_tile.in_turns 8 {
        %tile = mla_tile.map -> tensor<64x512xf32> {
        ^bb0(%i: i32, %j: i32):
          mla_tile.yield %zero : f32
        }
        mla_tile.write %tile to %slot : tensor<64x512xf32>, <64x512xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntPowerOf2]>:$turns);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$turns attr-dict-with-keyword $region";
  let hasRegionVerifier = 1;
}

def Tile_RoleOp : Tile_Op<"role", [
    HasParent<"KernelOp">, NoRegionArguments,
    SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "What some of a block's warps run";
  let description = [{
    ```text
    kernel = role_0 || role_1 || ...
    ```

    Roles run concurrently, take the block's warps in order, and exchange tiles
    only through channels. A role's warps do not run in step with each other.

    ```mlir
    mla_tile.kernel @specialized() {
      mla_tile.role "producer" warps 4 registers 72 {
      }
      mla_tile.role "consumer" warps 8 registers 216 {
      }
    }
    ```
  }];
  let arguments = (ins StrAttr:$name, ConfinedAttr<I64Attr, [IntPowerOf2]>:$warps,
                       OptionalAttr<I64Attr>:$registers);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat =
      "$name `warps` $warps (`registers` $registers^)? attr-dict-with-keyword $region";
  let extraClassDeclaration = [{
    /// The number of warps in the roles before this one.
    int64_t getFirstWarp();
  }];
}

#endif // MLAC_DIALECT_TILE_KERNELOPS_TD
