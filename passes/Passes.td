include "mlir/Pass/PassBase.td"

defvar Arith = "::mlir::arith::ArithDialect";
defvar LLVM = "::mlir::LLVM::LLVMDialect";
defvar Math = "::mlir::math::MathDialect";
defvar MemRef = "::mlir::memref::MemRefDialect";
defvar NVVM = "::mlir::NVVM::NVVMDialect";
defvar ROCDL = "::mlir::ROCDL::ROCDLDialect";
defvar SCF = "::mlir::scf::SCFDialect";
defvar Func = "::mlir::func::FuncDialect";
defvar Tensor = "::mlir::tensor::TensorDialect";
defvar Vector = "::mlir::vector::VectorDialect";
defvar Tile = "::mlac::tile::TileDialect";

// What a target's instructions may be written in.
defvar Machine = [Arith, LLVM, NVVM, ROCDL, SCF, Vector];

// The pipeline's passes, up to tiling and after it. See ResumablePass.h.
class IdempotentPass<string name> : PassBase<name, "::mlac::IdempotentPass">;
class ProgramPass<string name> : PassBase<name, "::mlac::ProgramPass">;
class KernelPass<string name> : PassBase<name, "::mlac::KernelPass">;

//===- Outlining ----------------------------------------------------------===//

def Outline : Pass<"mla-outline", "::mlir::ModuleOp"> {
  let summary = "Moves the `mla` ops of mixed functions into programs, and calls those";
  let description = [{
    The programs, and the module's presets, go into a nested module named
    `mla_programs`. An `mla_rt.call` takes each one's place.

    Ops that can pass their results through a program's workspace stay together,
    unless another op reads such a result first or may write memory. Each
    `mla.store_kv` is a program of its own. Equal programs are made once.
  }];
  let options = [
    Option<"keep", "keep", "::mlac::Outlined", "::mlac::Outlined::Both",
           "What to leave in the module", [{::llvm::cl::values(
      clEnumValN(::mlac::Outlined::Both, "both", "The callers and the programs"),
      clEnumValN(::mlac::Outlined::Callers, "callers", "Only the callers"),
      clEnumValN(::mlac::Outlined::Programs, "programs", "Only the programs"))}]>];
  let dependentDialects = [Arith, Func, "::mlac::rt::RuntimeDialect"];
}

//===- Prepare ------------------------------------------------------------===//

def VerifyProgram : IdempotentPass<"mla-verify-program"> {
  let summary = "Checks that each function is a program that can be compiled";
}

def SelectSchedule : ProgramPass<"mla-select-schedule"> {
  let summary = "Gives the module a target and each attention or scores op a schedule";
  let description = [{
    An op keeps a `#mla_tile.schedule` that it has. Otherwise it gets variants
    from the presets that apply, looking in the module, the `presets` files and
    the built-in presets in turn. A schedule that the target cannot run is an
    error.
  }];
  let options = [
    Option<"target", "target", "std::string", "", "The chip to compile for">,
    Option<"schedule", "schedule", "std::string", "",
           "The preset for ops that name none">,
    ListOption<"presets", "presets", "std::string", "Files of further presets">,
    Option<"explain", "explain", "bool", "false", "Say in a remark why presets were chosen">];
  let dependentDialects = [Tile];
}

def Decompose : IdempotentPass<"mla-decompose"> {
  let summary = "Rewrites attention, index scores and `mla.combine` as row programs";
  let description = [{
    The first two become `mla.online_reduce`, and `mla.combine` an `mla.map_rows`.
    Attention in parts and its `mla.combine` become one op. No later pass knows
    what these compute.
  }];
  let dependentDialects = [Arith, Math, SCF, Tensor, Tile];
}

def Fuse : IdempotentPass<"mla-fuse"> {
  let summary = "Moves arithmetic on whole tensors into row programs";
  let description = [{
    An op goes into the epilogue of an `mla.online_reduce` whose result it reads, if
    it combines only columns within each 64, or of f32 only neighbours. So does an `mla.quantize` to FP8 whose
    groups divide 64. An op that only an `mla.online_reduce` reads is computed where
    that reads it. Any other becomes an `mla.map_rows`, with the ops before it.
  }];
  let dependentDialects = [Arith, Math, SCF, Tensor, Tile];
}

def SplitK : IdempotentPass<"mla-split-k"> {
  let summary = "Lets each `mla.online_reduce` that can merge split its rows' keys";
  let description = [{
    Puts `mla.split_k` before the op, unless it has that or is `batch_invariant`.
  }];
  let options = [
    Option<"batchInvariant", "batch-invariant", "bool", "false",
           "Make every op batch-invariant instead">];
}

//===- Tiling -------------------------------------------------------------===//

def TileProgram : ProgramPass<"mla-tile"> {
  let summary = "Turns each function into a launch plan and tiled kernels";
  let description = [{
    A kernel loops over work items, each a tile of heads and a stretch of their
    keys, and within an item over tiles of keys. Its work is in named stages.
    Kernels that only move or map rows have no stages and no schedule, and
    those of top-k are written for single threads. The merging of split rows
    stays one op.
  }];
  let dependentDialects = [Arith, Math, MemRef, SCF, Tile];
}

def TileMerges : ProgramPass<"mla-tile-merges"> {
  let summary = "Turns each `mla_tile.merge_splits` into kernels and their launches";
  let description = [{
    A GPU gets two, of which a call launches one: for a few parts of each of many rows,
    and for many parts of a few rows.
  }];
  let dependentDialects = [Arith, Math, MemRef, SCF];
}

def DistributeWork : ProgramPass<"mla-distribute-work"> {
  let summary = "Expands the ops that divide a launch's work into arithmetic";
  let description = [{
    The host chooses the teams. Each block then finds its own range of keys, and loops
    over the items in it. Divisions by a launch's sizes get reciprocals from the host.
  }];
  let dependentDialects = [Arith, Math, MemRef, SCF];
}

//===- Numerics -----------------------------------------------------------===//

def NarrowOperands : KernelPass<"mla-narrow-operands"> {
  let summary = "Has products that permit it take a cache's codes as they are stored";
  let description = [{
    FP8 queries and keys are multiplied so wherever the target can. With a schedule's
    `factors`, so is FP4, and lossy attention rounds its queries and weights to match
    its cache, in the stages `quantize`, `round` and `transcode`. A softmax whose
    weights are rounded to f16 or FP8 gets `rounding` and `fall`.
  }];
  let dependentDialects = [Arith, Math, MemRef];
}

def ExactFallback : KernelPass<"mla-exact-fallback"> {
  let summary = "Redoes a product with f32 sums where `mla_tile.exact_if` asks";
  let description = [{
    If the target's instruction for the product has shorter sums, a branch repeats it
    as `exact`, with the ops between it and the marker. The marker goes either way.
  }];
  let dependentDialects = [Arith, SCF];
}

def LazyRescale : KernelPass<"mla-lazy-rescale"> {
  let summary = "Lets each softmax's maximum lag by the schedule's `slack`";
  let description = [{
    Most trips then skip the rescaling of the output. If the scores are last multiplied
    by one number, the softmax does that instead, at no cost.
  }];
  let dependentDialects = [Arith];
}

//===- Schedule -----------------------------------------------------------===//

def Split : KernelPass<"mla-split"> {
  let summary = "Splits the output into the schedule's parts";
  let description = [{
    An output that is accumulated is split by columns. Every stage that works on
    those, or on columns tied to them, becomes one stage for each part. A
    contraction that sums over them becomes a chain. The last part takes the
    keys' columns that lie beyond the values'. A stage that needs the queries' whole
    rows runs once, and each part takes a slice of its result.

    In a kernel that accumulates nothing, the rows of its product are split
    likewise, into equal parts.
  }];
  let dependentDialects = [Arith];
}

def Unroll : KernelPass<"mla-unroll"> {
  let summary = "Unrolls the token loop into the schedule's copies";
  let dependentDialects = [Arith];
}

def Commute : KernelPass<"mla-commute"> {
  let summary = "Makes the stages in `commute` accumulate before their predecessors";
  let description = [{
    Sums simply trade places. For `mla.accumulate`, the weights that now come
    second must be scaled, in a new stage named `reweigh`.
  }];
  let dependentDialects = [Arith];
}

def ExpandSoftmax : KernelPass<"mla-expand-softmax"> {
  let summary = "Expands `mla.online_softmax` and `mla.accumulate` into tile ops";
  let description = [{
    A stage that is only a softmax becomes three, with the suffixes `max`,
    `weights` and `sum`.
  }];
  let dependentDialects = [Arith, Math, Tile];
}

def BatchLoads : KernelPass<"mla-batch-loads"> {
  let summary = "Unrolls each loop that has `mla_tile.batch = n`, with all n trips' loads first";
  let dependentDialects = [Arith];
}

def IssueProducts : KernelPass<"mla-issue-products"> {
  let summary = "Sends the products of the stages in `issue` through tensor memory";
  let description = [{
    Such a product's result becomes a channel's message, which the stage that uses
    it waits for and reads. Products that add to each other share the message.

    A sum over all trips stays in one slot. A new stage named `rescale` is that
    channel's reader: it scales the slot in place, and releases it to the next
    trip's product.
  }];
  let dependentDialects = [Arith, SCF];
}

def SpecializeWarps : KernelPass<"mla-specialize-warps"> {
  let summary = "Gives each role its stages, and joins the roles by channels";
  let description = [{
    A tile goes through a channel if it is copied there by a gather, if another
    role uses it, or if its step says so.
    A reader waits just before its first use and releases just after its last.
    What is outside the stages is repeated in each role that needs it.

    Unless a step names it, `prologue` goes to the role that has `query in registers`,
    or else to the one with the most registers. An epilogue that combines columns which
    a swapped product spreads over warps gets its tile through a channel.
  }];
  let dependentDialects = [Arith, SCF];
}

def SelectAtoms : KernelPass<"mla-select-atoms"> {
  let summary = "Puts each contraction on one of the target's matrix instructions";
  let description = [{
    Takes the first that fits, or says what rules out each. An `exact` product
    gets none with short sums. It also refuses the copies that the target cannot
    make.
  }];
}

def Pipeline : KernelPass<"mla-pipeline"> {
  let summary = "Puts the token loop's stages in their order, with their leads";
  let description = [{
    A stage with a lead runs ahead, in a prologue and then in earlier trips. An
    awaited stage's second half moves to its own step. No stages remain
    afterwards.
  }];
  let dependentDialects = [Arith, SCF];
}

def TakeTurns : KernelPass<"mla-take-turns"> {
  let summary = "Has a role compute a large tile for a channel a few rows at a time";
  let description = [{
    Where a role's registers cannot hold what it loads, computes on and sends, those
    ops go into an `mla_tile.in_turns`.
  }];
}

//===- Placement ----------------------------------------------------------===//

def AssignLayouts : KernelPass<"mla-assign-layouts"> {
  let summary = "Gives every tile a layout";
  let description = [{
    Matrix instructions and copies dictate layouts, which spread to the tiles
    that they meet. A tile that would need two is an error: no conversion is
    ever inserted.
  }];
}

def Allocate : KernelPass<"mla-allocate"> {
  let summary = "Places rings, channels and tables in shared and tensor memory";
  let description = [{
    If they do not fit side by side, small rings move into parts of large ones
    that the channels prove to be idle at the time. A kernel with tensor memory
    gets that memory's address in its last 4 shared bytes, and keeps the last 32
    columns for scales if a product has any.
  }];
}

def VerifySync : KernelPass<"mla-verify-sync"> {
  let summary = "Checks that the roles neither race nor deadlock";
  let description = [{
    Runs the roles abstractly, over several work items and trip counts, and
    requires the channels to order every two accesses to the same bytes. A branch
    that depends on data may hold only products that it awaits at once.
  }];
}

//===- Lowering -----------------------------------------------------------===//

def Trace : IdempotentPass<"mla-trace"> {
  let summary = "Has each role record when it runs each stage, and when it waits";
  let description = [{
    It runs at the Placed level, and only for `mla-run --trace`. Each plan gets a last
    result for the records; `passes/Lowering/GPU/Trace.h` has its layout.
  }];
  let dependentDialects = Machine # [MemRef, Tile];
}

def RepeatItems : KernelPass<"mla-repeat-items"> {
  let summary = "Expands `mla_tile.attempt` into a loop around the loop over items";
  let description = [{
    Channels go on numbering their messages, so to the roles a further attempt is
    only more items.
  }];
  let dependentDialects = [Arith, SCF, Tile];
}

def LowerChannels : KernelPass<"mla-lower-channels"> {
  let summary = "Turns channels into barriers, with their counts, phases and fences";
  let dependentDialects = Machine;
}

def Distribute : KernelPass<"mla-distribute"> {
  let summary = "Turns each kernel into the function that one thread runs";
  let dependentDialects = Machine # [Func, Math, MemRef];
}

def LowerToLoops : KernelPass<"mla-lower-to-loops"> {
  let summary = "Turns each kernel into loops over tiles on the host's stack";
  let dependentDialects = [Arith, Func, LLVM, Math, MemRef, SCF, Vector];
}

defvar Conversion = [LLVM, Math, "::mlir::cf::ControlFlowDialect", Vector];

def ConvertToNVVM : KernelPass<"mla-convert-to-nvvm"> {
  let summary = "Converts threads' code to the LLVM and NVVM dialects";
  let dependentDialects = Conversion # [NVVM];
}

def ConvertToROCDL : KernelPass<"mla-convert-to-rocdl"> {
  let summary = "Converts threads' code to the LLVM and ROCDL dialects";
  let dependentDialects = Conversion # [ROCDL];
}

def ConvertToHost : KernelPass<"mla-convert-to-host"> {
  let summary = "Converts the host's kernels to the LLVM dialect";
  let dependentDialects = Conversion # [Func];
}
