// Channels: the only way for tiles to pass between warps.
//
// Each op names its message by number, so no op depends on hidden state, and
// pipelining a loop is plain substitution of its trip number.

#ifndef MLAC_DIALECT_TILE_CHANNELOPS_TD
#define MLAC_DIALECT_TILE_CHANNELOPS_TD

include "dialect/Tile/Layouts.td"

def Tile_RingOp : Tile_Op<"ring", [
    HasParent<"KernelOp">,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "Declares shared or tensor memory";
  let description = [{
    ```text
    slot s is the bytes from offset + s * sizeof(slot)
    ```

    Allocation sets `offset`. Rings may overlap if their uses never do.

    In tensor memory, `offset` counts columns. Products write the slots there, so
    a slot is laid out as the results of the target's `atom`, with `rhs` as the
    instruction's A if it is `swapped`.

    ```mlir
    mla_tile.kernel @buffers() {
      %keys = mla_tile.ring "gather" at 1024 : <2 x <64x576xbf16>>
    }
    ```
  }];
  let arguments = (ins StrAttr:$name,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$offset,
                       UnitAttr:$in_tensor_memory, OptionalAttr<StrAttr>:$atom, UnitAttr:$swapped);
  let results = (outs Res<Tile_RingType, "", [MemAlloc]>:$ring);
  let assemblyFormat = [{
    $name (`in_tensor_memory` $in_tensor_memory^)? (`atom` $atom^)? (`swapped` $swapped^)?
    (`at` $offset^)? attr-dict `:` type($ring)
  }];
  let hasVerifier = 1;
}

def Tile_SlotOp : Tile_Op<"slot", [
    Pure, TypesMatchWith<"result is a slot of ring", "ring", "slot",
                         "::llvm::cast<RingType>($_self).getSlot()">]> {
  let summary = "Finds a message's tile";
  let description = [{
    ```text
    slot = ring[message mod depth]
    ```

    ```mlir
    mla_tile.kernel @slots(%message: i32) {
      %keys = mla_tile.ring "gather" : <2 x <64x576xbf16>>
      %slot = mla_tile.slot %keys[%message] : <2 x <64x576xbf16>>
    }
    ```
  }];
  let arguments = (ins Tile_RingType:$ring, I32:$message);
  let results = (outs Tile_SharedType:$slot);
  let assemblyFormat = "$ring `[` $message `]` attr-dict `:` type($ring)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    RingOp getRingOp() { return getRing().getDefiningOp<RingOp>(); }
  }];
}

def Tile_ChannelOp : Tile_Op<"channel", [
    HasParent<"KernelOp">,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "Guards rings that one role writes and others read";
  let description = [{
    ```text
    writer:      acquire n; fill the slots of n; commit n
    each reader: wait n;    use the slots of n;  release n
    ```

    Messages are numbered from 0, across work items. The rings have one depth.
    Allocation sets `offset`, where the channel keeps its own state.

    A `shared` channel spans a cluster: its writer is that role of all the blocks,
    each filling its share of every block's slots, and so are its readers.

    ```mlir
    mla_tile.kernel @handover() {
      %max = mla_tile.ring "max" : <1 x <64xf32>>
      %sum = mla_tile.ring "sum" : <1 x <64xf32>>
      %softmax = mla_tile.channel "softmax"(%max, %sum)
          : !mla_tile.ring<1 x <64xf32>>, !mla_tile.ring<1 x <64xf32>>
    }
    ```
  }];
  let arguments = (ins StrAttr:$name, Variadic<Tile_RingType>:$rings, UnitAttr:$shared,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$offset);
  let results = (outs Res<Tile_ChannelType, "", [MemAlloc]>:$channel);
  let assemblyFormat = [{
    $name `(` $rings `)` (`shared` $shared^)? (`at` $offset^)? attr-dict `:` type($rings)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    int64_t getDepth() {
      return ::llvm::cast<RingType>(getRings().front().getType()).getDepth();
    }

    /// The role that acquires or commits, if any.
    RoleOp getWriter();

    /// The roles that wait or release, in the kernel's order.
    ::llvm::SmallVector<RoleOp, 2> getReaders();

    /// Whether some op of one of the types `OpTs` touches one of the rings' slots.
    template <typename... OpTs>
    bool isAccessedBy() {
      return ::llvm::any_of(getAccesses(), ::llvm::IsaPred<OpTs...>);
    }
    ::llvm::SmallVector<::mlir::Operation *> getAccesses();
  }];
}

class Tile_SignalOp<string mnemonic, string what, string formula>
    : Tile_Op<mnemonic> {
  let summary = what;
  let description = [{
    ```text
    }] # formula # [{

    ```

    ```mlir
    mla_tile.kernel @signal(%message: i32) {
      %ring = mla_tile.ring "gather" : <2 x <64x64xbf16>>
      %channel = mla_tile.channel "gather"(%ring) : !mla_tile.ring<2 x <64x64xbf16>>
      mla_tile.role "both" warps 4 {
        mla_tile.}] # mnemonic # [{ %channel[%message]
      }
    }
    ```
  }];
  let arguments = (ins Tile_ChannelType:$channel, I32:$message);
  let assemblyFormat = "$channel `[` $message `]` attr-dict";
  let hasVerifier = 1;
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::verify() { return verifySignal(*this); }
  }];
}

def Tile_AcquireOp : Tile_SignalOp<"acquire", "Waits for a message's slots to be free",
    "wait until message < depth, or every reader has released message - depth">;
def Tile_CommitOp : Tile_SignalOp<"commit", "Hands a message to the readers",
    "message is ready once every thread of the role is here and its copies have landed">;
def Tile_WaitOp : Tile_SignalOp<"wait", "Waits for a message",
    "wait until message is ready">;
def Tile_ReleaseOp : Tile_SignalOp<"release", "Gives a message's slots back",
    "the role has released message once all its threads are here">;

#endif // MLAC_DIALECT_TILE_CHANNELOPS_TD
