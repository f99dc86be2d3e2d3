// Schedules: data that the scheduling passes obey.

#ifndef MLAC_DIALECT_TILE_SCHEDULE_TD
#define MLAC_DIALECT_TILE_SCHEDULE_TD

include "dialect/Tile/Dialect.td"

def Tile_StepAttr : Tile_Attr<"Step", "step"> {
  let summary = "One entry in a role's order";
  let description = [{
    ```text
    step ::= pattern (`lead` n)? (`depth` n)? (`in` (`registers` | `boxes`))? (`to` `[` pattern, ... `]`)?
           | `await` pattern (`lead` n)?
    ```

    A pattern names the stages that have its first word and all its suffixes:
    `gather.even` names `gather.left.even` and `gather.right.even`.

    | Clause | Meaning |
    |---|---|
    | `lead` | The step works this many trips ahead. |
    | `depth` | The slots in each channel that carries the stage's results; 1 by default. |
    | `in registers` | The stage gathers into registers, not into a channel. |
    | `in boxes` | Each warp copies neighbouring rows of the tile; where they are also neighbours in the tensor, whole panels at a time. A chip that can gather boxes moves scattered rows that way too. |
    | `to` | These stages of the same role get its results through a channel, as other roles do. That is how a tile changes layout. |

    A stage finishes before the next step begins, unless a later step awaits
    it. Its second half then runs at that step: what follows its matrix
    product, or the sending of what it gathered.
  }];
  let parameters = (ins StringRefParameter<>:$pattern, "bool":$await,
                        "int64_t":$lead, "std::optional<int64_t>":$depth,
                        "bool":$inRegisters, "bool":$inBoxes,
                        ArrayRefParameter<"::mlir::StringAttr">:$to);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

class Tile_ListParameter<string element> : ArrayRefParameter<element> {
  let parser = "parseList<" # element # ">($_parser)";
  let printer = "printList($_printer, $_self)";
}

class Tile_OptionalListParameter<string element> : Tile_ListParameter<element> {
  let defaultValue = cppStorageType # "()";
  let comparator = cppType # "($_lhs) == " # cppType # "($_rhs)";
}

def Tile_RoleAttr : Tile_Attr<"Role", "role"> {
  let summary = "Warps that run the same steps";
  let description = [{
    `registers` is each thread's share, on targets that can move registers
    between roles. The steps in the token loop run in the order given; those
    outside it run in the program's order. A stage without side effects may be
    in several roles, which each compute it.
  }];
  let parameters = (ins StringRefParameter<>:$name, "int64_t":$warps,
                        OptionalParameter<"std::optional<int64_t>">:$registers,
                        Tile_ListParameter<"StepAttr">:$steps);
  let assemblyFormat = [{
    `<` $name `,` `warps` `=` $warps `,` (`registers` `=` $registers^ `,`)?
    `steps` `=` $steps `>`
  }];
  let genVerifyDecl = 1;
}

def Tile_Factors : I32Enum<"Factors", "form in which a cache's codes are multiplied", [
    I32EnumCase<"Fp8", 0, "fp8">, I32EnumCase<"Scaled", 1, "scaled">,
    I32EnumCase<"Widened", 2, "widened">]> {
  let cppNamespace = "::mlac::tile";
}

def Tile_ScheduleAttr : Tile_Attr<"Schedule", "schedule"> {
  let summary = "How to run a kernel's stages";
  let description = [{
    | Field | Meaning |
    |---|---|
    | `heads`, `tokens` | The tile's size: powers of two. Only a preset's `each` can give them instead. |
    | `queries` | For token scores: the queries that share the tile's heads equally; 1 by default. With `max_union`: the most that share a tile; 16 by default. |
    | `max_union` | Makes it a schedule for groups of queries that share the union of their indices. A group does if that is at most this percentage of all its indices, or more as a query's heads come to fill the tile. |
    | `resident` | Blocks per processor, each running through many work items. Without it, a block runs one. |
    | `cluster` | Blocks that take neighbouring tiles of heads together: a power of two |
    | `share` | Stages whose work a cluster's blocks divide, each sending its rows to all |
    | `partials` | The type of a split row's partial outputs, if its step is a plain softmax: f32, the default; f16, with a scale for each 64 columns; or bf16 |
    | `splits` | The most teams of blocks that share one unit's keys, on average. By default all the chip's take part. |
    | `slack` | How far, in powers of two, a softmax's maximum may lag, so that most trips need not rescale |
    | `factors` | Multiplies a cache's codes as they are stored: `fp8`, or FP4 that is `scaled` by the instruction, for which attention must be `lossy`; or FP8 that is `widened` to 16 bits in the registers of a swapped product, which is exact |
    | `split` | Splits attention's output columns, or the rows of index scores, into these parts |
    | `unroll` | Unrolls the token loop into these copies |
    | `commute` | Stages that accumulate before their predecessor does |
    | `swap` | Stages whose products put `rhs` on the matrix unit's long side, M, so that few heads need no padding |
    | `issue` | Stages whose products go to tensor memory, from where the stages that use them read |
    | `roles` | Who runs which stages, in which order. Processors without warps need none. |

    A part or copy of a stage has its name as a suffix: `gather.left.even`.

    ```text
    #mla_tile.schedule<heads = 64, tokens = 64, resident = 1, roles = [
      <"producer", warps = 4, steps = [query, index, locate depth 2, gather depth 2]>,
      <"consumer", warps = 4, steps = [score, mask, softmax, round, accumulate,
                                       normalize, output, statistics]>]>
    ```
  }];
  let parameters = (ins
    DefaultValuedParameter<"int64_t", "0">:$heads, DefaultValuedParameter<"int64_t", "0">:$tokens,
    OptionalParameter<"std::optional<int64_t>">:$queries,
    OptionalParameter<"std::optional<int64_t>">:$max_union,
    OptionalParameter<"std::optional<int64_t>">:$resident,
    OptionalParameter<"std::optional<int64_t>">:$cluster,
    Tile_OptionalListParameter<"::mlir::StringAttr">:$share,
    OptionalParameter<"::mlir::Type">:$partials,
    OptionalParameter<"std::optional<int64_t>">:$splits,
    OptionalParameter<"std::optional<int64_t>">:$slack,
    OptionalParameter<"std::optional<Factors>">:$factors,
    Tile_OptionalListParameter<"::mlir::StringAttr">:$split,
    Tile_OptionalListParameter<"::mlir::StringAttr">:$unroll,
    Tile_OptionalListParameter<"::mlir::StringAttr">:$commute,
    Tile_OptionalListParameter<"::mlir::StringAttr">:$swap,
    Tile_OptionalListParameter<"::mlir::StringAttr">:$issue,
    Tile_OptionalListParameter<"RoleAttr">:$roles);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// Checks that it has `heads` and `tokens`.
    ::mlir::LogicalResult verifyComplete(
        ::llvm::function_ref<::mlir::InFlightDiagnostic()> emitError) const;
    int64_t getClusterSize() const { return getCluster().value_or(1); }
    /// The rows that one query has in a tile of token scores.
    int64_t getHeadsPerQuery() const {
      return getHeads() / getQueries().value_or(1);
    }
    /// Whether some role has a step for stages of this first word.
    bool hasStep(::llvm::StringRef word) const;
  }];
}

def Tile_VariantAttr : Tile_Attr<"Variant", "variant"> {
  let summary = "One of the schedules that an op is compiled for";
  let description = [{
    A call runs the first of an op's variants whose limits it is within.
    `max_heads` counts the heads that read the same keys; for token scores, those
    of one query. `max_queries` counts the queries of an average request.
  }];
  let parameters = (ins StringRefParameter<>:$name,
                        OptionalParameter<"std::optional<int64_t>">:$maxHeads,
                        OptionalParameter<"std::optional<int64_t>">:$maxQueries,
                        "ScheduleAttr":$schedule);
  let assemblyFormat = [{
    `<` $name `,` (`max_heads` `=` $maxHeads^ `,`)? (`max_queries` `=` $maxQueries^ `,`)?
    qualified($schedule) `>`
  }];
  let genVerifyDecl = 1;
}

#endif // MLAC_DIALECT_TILE_SCHEDULE_TD
