include "mlir/Pass/PassBase.td"

defvar Arith = "::mlir::arith::ArithDialect";
defvar LLVM = "::mlir::LLVM::LLVMDialect";
defvar Math = "::mlir::math::MathDialect";
defvar MemRef = "::mlir::memref::MemRefDialect";
defvar NVVM = "::mlir::NVVM::NVVMDialect";
defvar ROCDL = "::mlir::ROCDL::ROCDLDialect";
defvar SCF = "::mlir::scf::SCFDialect";
defvar Func = "::mlir::func::FuncDialect";
defvar Vector = "::mlir::vector::VectorDialect";
defvar Tile = "::mlac::tile::TileDialect";

// What a target's instructions may be written in.
defvar Machine = [Arith, LLVM, NVVM, ROCDL, SCF, Vector];

// The pipeline's passes, up to tiling and after it. See ResumablePass.h.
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

//===- Tiling -------------------------------------------------------------===//

def SplitK : ProgramPass<"mla-split-k"> {
  let summary = "Lets each attention op split its rows of keys";
  let description = [{
    Puts `mla.split_k` before the op and `mla.combine` after it, unless it has
    them or is `batch_invariant`.
  }];
  let options = [
    Option<"batchInvariant", "batch-invariant", "bool", "false",
           "Make every op batch-invariant instead">];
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
    ListOption<"presets", "presets", "std::string", "Files of further presets">];
  let dependentDialects = [Tile];
}

def TileProgram : ProgramPass<"mla-tile"> {
  let summary = "Turns each function into a launch plan and tiled kernels";
  let description = [{
    A kernel loops over work items, each a tile of heads and a stretch of their
    keys, and within an item over tiles of keys. Its work is in named stages.
    Kernels that only move or merge rows have no stages and no schedule, and
    those of top-k are written for single threads.
  }];
  let dependentDialects = [Arith, Math, MemRef, SCF, Tile];
}

def Split : KernelPass<"mla-split"> {
  let summary = "Splits the output into the schedule's parts";
  let description = [{
    An output that is accumulated is split by columns. Every stage that works on
    those, or on columns tied to them, becomes one stage for each part. A
    contraction that sums over them becomes a chain. The last part takes the
    keys' columns that lie beyond the values'.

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

//===- Schedule -----------------------------------------------------------===//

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
