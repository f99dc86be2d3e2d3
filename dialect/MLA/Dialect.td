#ifndef MLAC_DIALECT_MLA_DIALECT_TD
#define MLAC_DIALECT_MLA_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def MLA_Dialect : Dialect {
  let name = "mla";
  let cppNamespace = "::mlac::mla";
  let summary = "What sparse attention computes";
  let description = [{
    The ops that users write. They say which rows are attended and with which
    score; they name no target and no tile size.

    A program is a `func.func` over tensors and scalars. Its arguments and
    results are known to callers by their `mla.name` attribute, which defaults
    to an argument's name in the source text and to the op's name for a result.
  }];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral kNameAttr = "mla.name";
  }];
}

class MLA_Op<string mnemonic, list<Trait> traits = []>
    : Op<MLA_Dialect, mnemonic, traits>;

def MLA_KVType : TypeDef<MLA_Dialect, "KV"> {
  let mnemonic = "kv";
  let summary = "view of cache rows";
  let description = [{
    For each query and KV head, a sequence of rows of `width` elements, such as
    `!mla.kv<576xbf16>`. A view is lazy: no row moves until an op attends to it.
    The width is a multiple of 16, up to 1,088.
  }];
  let parameters = (ins "int64_t":$width, "::mlir::Type":$elementType);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

// Indices, pages, lengths and offsets. An i64 beyond the range of i32 counts as
// that range's nearer end.
def MLA_Integers : RankedTensorOf<[I32, I64]>;
def MLA_IntegerVector : 1DTensorOf<[I32, I64]>;

// One f32 for a whole tensor: on the host, or on the device.
def MLA_TensorScale : AnyTypeOf<[F32, RankedTensorOf<[F32],
    [CPred<"::llvm::cast<::mlir::ShapedType>($_self).getShape() == ::llvm::ArrayRef<int64_t>{1}">],
    "one-element tensor">]>;

#endif // MLAC_DIALECT_MLA_DIALECT_TD
