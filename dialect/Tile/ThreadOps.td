// For kernels that are written for single threads, not for tiles. A block on the
// host has one thread.

#ifndef MLAC_DIALECT_TILE_THREADOPS_TD
#define MLAC_DIALECT_TILE_THREADOPS_TD

include "dialect/Tile/Dialect.td"

def Tile_TableType : Tile_Type<"Table", "table"> {
  let summary = "table";
  let description = [{Integers that a block's threads share; see `mla_tile.table`.}];
}

class Tile_ThreadOp<string mnemonic, string what, string formula, string example,
                    list<Trait> traits = []> : Tile_Op<mnemonic, traits> {
  let summary = what;
  let description = [{
    ```text
    }] # formula # [{

    ```

    ```mlir
    func.func @thread(%table: !mla_tile.table, %index: i32, %value: i32) {
      }] # example # [{

      return
    }
    ```
  }];
}

def Tile_ThreadIdOp : Tile_ThreadOp<"thread_id", "Gives this thread's number",
    "0 <= thread_id < the block's threads", "%id = mla_tile.thread_id", [Pure]> {
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def Tile_ExchangeOp : Tile_ThreadOp<"exchange", "Trades values between a warp's lanes",
    "result = the value of thread thread_id ^ mask; all the warp's lanes take part",
    "%other = mla_tile.exchange %value by 4"> {
  let arguments = (ins I32:$value, ConfinedAttr<I64Attr, [IntPowerOf2, IntMaxValue<32>]>:$mask);
  let results = (outs I32:$result);
  let assemblyFormat = "$value `by` $mask attr-dict";
}

def Tile_SumLanesOp : Tile_ThreadOp<"sum_lanes", "Sums a value over neighbouring lanes of a warp",
    "result = sum of value over threads thread_id ^ (0 .. lanes); all the warp's lanes take part",
    "%total = mla_tile.sum_lanes %value over 32"> {
  let arguments = (ins I32:$value, ConfinedAttr<I64Attr, [IntPowerOf2, IntMaxValue<64>]>:$lanes);
  let results = (outs I32:$result);
  let assemblyFormat = "$value `over` $lanes attr-dict";
}

def Tile_SyncOp : Tile_ThreadOp<"sync", "Orders the block's accesses to tables",
    "wait until all the block's threads are here; `global` also orders their accesses to tensors",
    "mla_tile.sync"> {
  let arguments = (ins UnitAttr:$global);
  let assemblyFormat = "(`global` $global^)? attr-dict";
}

def Tile_TableOp : Tile_ThreadOp<"table", "Declares integers that a block's threads share",
    "table[0 : size] = unspecified; allocation sets its offset in shared memory",
    "%counts = mla_tile.table 256 at 1024"> {
  let arguments = (ins ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<65536>]>:$size,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$offset);
  let results = (outs Res<Tile_TableType, "", [MemAlloc]>:$table);
  let assemblyFormat = "$size (`at` $offset^)? attr-dict";
  let extraClassDeclaration = [{
    static constexpr int64_t kEntryBytes = 4;
  }];
}

def Tile_GetOp : Tile_ThreadOp<"get", "Reads an entry of a table",
    "result = table[index]", "%entry = mla_tile.get %table[%index]"> {
  let arguments = (ins Arg<Tile_TableType, "", [MemRead]>:$table, I32:$index);
  let results = (outs I32:$result);
  let assemblyFormat = "$table `[` $index `]` attr-dict";
}

def Tile_SetOp : Tile_ThreadOp<"set", "Writes an entry of a table",
    "table[index] = value", "mla_tile.set %table[%index] = %value"> {
  let arguments = (ins Arg<Tile_TableType, "", [MemWrite]>:$table, I32:$index, I32:$value);
  let assemblyFormat = "$table `[` $index `]` `=` $value attr-dict";
}

def Tile_TallyOp : Tile_ThreadOp<"tally", "Counts in an entry of a table",
    "table[index] += 1, atomically", "mla_tile.tally %table[%index]"> {
  let arguments = (ins Arg<Tile_TableType, "", [MemRead, MemWrite]>:$table, I32:$index);
  let assemblyFormat = "$table `[` $index `]` attr-dict";
}

def Tile_SetBitsOp : Tile_ThreadOp<"set_bits", "Sets bits in an entry of a table",
    "old = table[index]; table[index] = old | bits, in one step",
    "%old = mla_tile.set_bits %table[%index], %value"> {
  let arguments = (ins Arg<Tile_TableType, "", [MemRead, MemWrite]>:$table, I32:$index, I32:$bits);
  let results = (outs I32:$old);
  let assemblyFormat = "$table `[` $index `]` `,` $bits attr-dict";
}

def Tile_AllGatherOp : Tile_Op<"all_gather"> {
  let summary = "Trades values between a cluster's blocks";
  let description = [{
    ```text
    values[rank] = the value of thread thread_id % width, in the block of that rank
    ```

    All the cluster's threads take part. `table` is for this alone, and its size gives
    `width`: it has 4 entries for two barriers, and `2 * width` for each block. `round`
    counts its earlier uses, with an `mla_tile.sync` between each two.

    ```mlir
    mla_tile.kernel @trade(%value: i32, %round: i32) attributes {cluster = 2} {
      %table = mla_tile.table 8
      %values:2 = mla_tile.all_gather %value round %round through %table : i32, i32
    }
    ```
  }];
  let arguments = (ins I32:$value, I32:$round, Tile_TableType:$table);
  let results = (outs Variadic<I32>:$values);
  let assemblyFormat = "$value `round` $round `through` $table attr-dict `:` type($values)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    static constexpr int64_t kBarrierEntries = 4;
    static int64_t countEntries(int64_t blocks, int64_t width) {
      return kBarrierEntries + 2 * blocks * width;
    }
  }];
}

#endif // MLAC_DIALECT_TILE_THREADOPS_TD
