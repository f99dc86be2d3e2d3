// Dividing a launch's work among its blocks, and merging the rows that it splits.

#ifndef MLAC_DIALECT_TILE_WORKOPS_TD
#define MLAC_DIALECT_TILE_WORKOPS_TD

include "dialect/Tile/Layouts.td"
include "dialect/Tile/Schedule.td"
include "dialect/Tile/ThreadOps.td"

def Tile_PlanWorkOp : Tile_Op<"plan_work", [Pure]> {
  let summary = "Decides on the host how a launch divides its work";
  let description = [{
    ```text
    blocks = teams * the blocks of a team
    ```

    A *sequence* is the rows that read the same keys. There are at most
    `sequences`, each typically of `rows` rows, and of at most `length` keys. A
    sequence is cut into *units* of `unit_rows` rows, and a *team* of neighbouring
    blocks runs a unit, a tile of rows to each block.

    | Flag | Says |
    |---|---|
    | `equal_rows`, `equal_lengths` | All sequences have that many. |
    | `one_cluster` | One cluster's tiles cover `rows`. |
    | `may_split` | Several teams may share a unit's keys. |
    | `merged` | Their partial results are merged afterwards. |
    | `must_balance` | Teams take equal ranges of all keys, however many units there are. |
    | `sorted` | Only the kernel knows how many sequences there are, and the longest come first. Teams take whole units in turn, and then equal ranges of the rest. |
    | `rows_per_key` | A sequence's last row sees all its keys, and each that many earlier rows see one fewer. This only guides the balance. |
    | `parts_of` | Every unit's keys are cut at the multiples of that, whatever else the call has. |

    `split_teams` is the number of teams if units may be split in this call, and
    otherwise 0. `few_units` is the number of units if each is split many ways, and
    otherwise 0. With `parts_of` each part counts as a team, and to bound the workspace
    the launch is made `rounds` times, for `few_units` each. Otherwise `rounds` is 1.

    ```mlir
    func.func @plan(%sequences: i32, %rows: i32, %length: i32) {
      %work, %blocks, %split_teams, %unit_rows, %few_units, %rounds = mla_tile.plan_work
          sequences(%sequences) rows(%rows) length(%length) equal_rows may_split merged
          under <heads = 64, tokens = 64>
      return
    }
    ```
  }];
  let arguments = (ins I32:$sequences, I32:$rows, I32:$length, Optional<I32>:$rows_per_key,
                       Tile_ScheduleAttr:$schedule,
                       UnitAttr:$equal_rows, UnitAttr:$equal_lengths, UnitAttr:$one_cluster,
                       UnitAttr:$may_split, UnitAttr:$merged, UnitAttr:$must_balance,
                       UnitAttr:$sorted, OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$parts_of);
  let results = (outs Tile_WorkType:$work, I32:$blocks, I32:$split_teams, I32:$unit_rows,
                      I32:$few_units, I32:$rounds);
  let assemblyFormat = [{
    `sequences` `(` $sequences `)` `rows` `(` $rows `)` `length` `(` $length `)`
    (`rows_per_key` `(` $rows_per_key^ `)`)?
    oilist(`equal_rows` $equal_rows | `equal_lengths` $equal_lengths | `one_cluster` $one_cluster
         | `may_split` $may_split | `merged` $merged | `must_balance` $must_balance
         | `sorted` $sorted | `parts_of` `(` $parts_of `)`)
    `under` $schedule attr-dict
  }];
  let hasVerifier = 1;
}

def Tile_ForEachItemOp : Tile_Op<"for_each_item", [
    AttrSizedOperandSegments, SingleBlockImplicitTerminator<"YieldOp">,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmBlockArgumentNames"]>]> {
  let summary = "Runs a region on each of this block's work items";
  let description = [{
    ```text
    for each of the block's items: body(sequence, first_row, last_row, begin, end, is_whole, partial_row)
    ```

    `work` is an argument of the kernel. `measure` gives a sequence's keys and its
    rows. `sequences` is their exact number, and `length` is as in the plan.

    An *item* is the block's tile of a unit's rows, from `first_row`, and the keys
    from `begin` to below `end`. `last_row` is the last of the block's cluster. If
    the item is not `is_whole`, its partial results belong in the workspace from
    row `partial_row` on. `splits` is the table that then tells the merge which
    units were split, and `note` is a number that the table passes on to it. `round`
    says which of the plan's `rounds` this launch is.

    ```mlir
    mla_tile.kernel @items(%work: !mla_tile.work, %count: i32, %length: i32, %rows: i32) {
      mla_tile.for_each_item %work sequences(%count) length(%length) measure {
      ^bb0(%sequence: i32):
        mla_tile.yield %length, %rows : i32, i32
      } do {
      ^bb0(%sequence: i32, %first_row: i32, %last_row: i32, %begin: i32, %end: i32,
           %is_whole: i1, %partial_row: i32):
        mla_tile.yield
      }
    }
    ```
  }];
  let arguments = (ins Tile_WorkType:$work, I32:$sequences, I32:$length,
                       Optional<MemRefRankOf<[I32], [2]>>:$splits, Optional<I32>:$note,
                       Optional<I32>:$round);
  let regions = (region SizedRegion<1>:$measure, SizedRegion<1>:$item);
  let assemblyFormat = [{
    $work `sequences` `(` $sequences `)` `length` `(` $length `)`
    (`splits` `(` $splits^ `:` type($splits) `)`)? (`note` `(` $note^ `)`)?
    (`round` `(` $round^ `)`)? attr-dict-with-keyword `measure` $measure `do` $item
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    static ::llvm::SmallVector<::mlir::Type> getItemTypes(::mlir::MLIRContext *context);
  }];
}

def Tile_AttemptOp : Tile_Op<"attempt", [NoMemoryEffect]> {
  let summary = "Counts the times that a block has run all its items";
  let description = [{
    ```text
    requests[0] = 0
    run the items, with attempt = 0
    for attempt from max(requests[0] of the cluster's blocks) down to 1: run them again
    ```

    It is in the loop over items. Only the first attempt may change `requests`.
    A cluster needs a table for its `mla_tile.all_gather`.

    ```mlir
    func.func @item(%requests: !mla_tile.table) {
      %attempt = mla_tile.attempt %requests
      return
    }
    ```
  }];
  let arguments = (ins Tile_TableType:$requests, Optional<Tile_TableType>:$mailbox);
  let results = (outs I32:$result);
  let assemblyFormat = "$requests (`through` $mailbox^)? attr-dict";
  let hasVerifier = 1;
}

def Tile_MergeSplitsOp : Tile_Op<"merge_splits", [
    AttrSizedOperandSegments, IsolatedFromAbove, SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "Finishes the rows whose keys the launches before it have split";
  let description = [{
    ```text
    for each split row: outputs[row] = epilogue(merge(state of part 0, state of part 1, ...))
    ```

    The region holds the `mla.online_reduce` that was split, on `inputs` as tensors, and
    yields those of its results that go to `outputs`. Only its `merge` and `epilogue`
    run. The op is part of a launch plan, and `mla-tile-merges` makes kernels of it.

    `states` has a matrix for each of the state's feature vectors, followed by its scales
    if it is f16, and then one for all the scalars. `splits` is the table that
    `mla_tile.for_each_item` wrote, and the three sizes are from `mla_tile.plan_work`.
    `records` describe the sequences if a kernel has listed those, which are then single
    queries, or if `grouped`, groups of them.

    ```mlir
    func.func @merge(%splits: memref<?x8xi32>, %teams: i32, %unit_rows: i32, %few_units: i32) {
      mla_tile.merge_splits splits(%splits : memref<?x8xi32>) sizes(%teams, %unit_rows, %few_units) {
      }
      return
    }
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$inputs, Variadic<AnyMemRef>:$outputs,
                       Variadic<MemRefRankOf<[BF16, F16, F32], [2]>>:$states,
                       MemRefRankOf<[I32], [2]>:$splits,
                       I32:$split_teams, I32:$unit_rows, I32:$few_units,
                       Optional<MemRefRankOf<[I32], [2]>>:$records, UnitAttr:$grouped);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`inputs` `(` $inputs^ `:` type($inputs) `)`)? (`outputs` `(` $outputs^ `:` type($outputs) `)`)?
    (`states` `(` $states^ `:` type($states) `)`)? `splits` `(` $splits `:` type($splits) `)`
    `sizes` `(` $split_teams `,` $unit_rows `,` $few_units `)`
    (`records` `(` $records^ `:` type($records) `)`)? (`grouped` $grouped^)? attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
}

#endif // MLAC_DIALECT_TILE_WORKOPS_TD
