#ifndef MLAC_DIALECT_TILE_DIALECT_TD
#define MLAC_DIALECT_TILE_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_Dialect : Dialect {
  let name = "mla_tile";
  let cppNamespace = "::mlac::tile";
  let summary = "How a program executes";
  let description = [{
    The compiler's own levels, between the `mla` ops and single threads. A
    *tile* is a statically shaped tensor of one or two axes, held in registers.
    Tensors in global memory are `memref`s.

    A function that has been tiled is a launch plan. Its kernels are in a
    nested module, which names its target in the `mla_tile.target` attribute.
  }];
  let dependentDialects = ["::mlac::mla::MLADialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
    /// On a module: the name of the target that its kernels are for.
    static constexpr ::llvm::StringLiteral kTargetAttr = "mla_tile.target";
    /// On a module: the last pass that changed it, where the pipeline resumes.
    static constexpr ::llvm::StringLiteral kAfterAttr = "mla_tile.after";
    /// On a plan's argument: the alignment of its rows, in bytes.
    static constexpr ::llvm::StringLiteral kAlignmentAttr = "mla_tile.alignment";
    /// On a plan's argument: how many last axes have no gaps, if several.
    static constexpr ::llvm::StringLiteral kDenseAxesAttr = "mla_tile.dense_axes";
    /// On a plan's argument of bytes: the type of the FP8 that they hold.
    static constexpr ::llvm::StringLiteral kFp8Attr = "mla_tile.fp8";
    /// On a plan's argument: kernels change it in place.
    static constexpr ::llvm::StringLiteral kWrittenAttr = "mla_tile.written";
    /// On a plan whose last result is a trace: what its numbers stand for.
    static constexpr ::llvm::StringLiteral kTraceAttr = "mla_tile.trace";
    /// On a kernel: the preset that its schedule came from, for reports.
    static constexpr ::llvm::StringLiteral kPresetAttr = "mla_tile.preset";
    /// On a kernel: if two threads store to one place, either value may stay.
    static constexpr ::llvm::StringLiteral kCollidingStoresAttr = "mla_tile.colliding_stores";
    /// On a kernel: how many blocks a processor's registers must have room for.
    static constexpr ::llvm::StringLiteral kResidentAttr = "mla_tile.resident";
    /// On a kernel that has become a function: what a block needs.
    static constexpr ::llvm::StringLiteral kThreadsAttr = "mla_tile.threads";
    static constexpr ::llvm::StringLiteral kSharedBytesAttr = "mla_tile.shared_bytes";
    static constexpr ::llvm::StringLiteral kClusterAttr = "mla_tile.cluster";
    /// On such a function: for each tensor map, which adds two arguments, its
    /// tensor's argument and then its box. The last axis counts bytes. An
    /// axis with a box of 0 is folded into the last one before the columns that has
    /// another. For a plane of a cache, the stride of its rows follows the box.
    static constexpr ::llvm::StringLiteral kTensorMapsAttr = "mla_tile.tensor_maps";
    /// On such a function: it may start before the launch ahead of it has ended.
    static constexpr ::llvm::StringLiteral kOverlapsAttr = "mla_tile.overlaps";
  }];
}

class Tile_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits>;

class Tile_Attr<string name, string attrMnemonic> : AttrDef<Tile_Dialect, name> {
  let mnemonic = attrMnemonic;
}

class Tile_Type<string name, string typeMnemonic> : TypeDef<Tile_Dialect, name> {
  let mnemonic = typeMnemonic;
}

#endif // MLAC_DIALECT_TILE_DIALECT_TD
