#ifndef MLAC_DIALECT_MLA_READER_TD
#define MLAC_DIALECT_MLA_READER_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def MLA_Lossy : I32EnumAttr<"Lossy", "narrowest type that queries may be rounded to", [
    I32EnumAttrCase<"Fp8", 0, "fp8">, I32EnumAttrCase<"Fp4", 1, "fp4">]> {
  let cppNamespace = "::mlac::mla";
}

def MLA_ReaderOp : OpInterface<"ReaderOp"> {
  let cppNamespace = "::mlac::mla";
  let description = [{
    An op that multiplies queries by the rows of a view, under a schedule. Its
    requests, positions and visible keys are as `mla.attention` describes them.
  }];
  let methods = [
    InterfaceMethod<"", "::mlir::TypedValue<::mlir::RankedTensorType>", "getQuery">,
    InterfaceMethod<"", "::mlir::TypedValue<::mlac::mla::KVType>", "getView">,
    InterfaceMethod<"", "::mlir::TypedValue<::mlir::RankedTensorType>", "getQueryOffsets">,
    InterfaceMethod<"", "::mlir::Value", "getOffset">,
    InterfaceMethod<"", "bool", "getCausal">,
    InterfaceMethod<"", "uint32_t", "getKeyStride">,
    InterfaceMethod<"", "std::optional<uint32_t>", "getWindow", (ins), "", "return std::nullopt;">,
    InterfaceMethod<"", "std::optional<uint32_t>", "getTypicalHeads">,
    InterfaceMethod<"", "::mlir::Attribute", "getScheduleAttr">,
    InterfaceMethod<"", "void", "setScheduleAttr", (ins "::mlir::Attribute":$schedule)>,
    InterfaceMethod<"What the op computes, as far as a schedule depends on it.",
                    "::mlac::mla::Computation", "getComputation">,
    InterfaceMethod<"The axes, of the op's operands and results and of its view's, that must be of one size.",
                    "::llvm::SmallVector<::mlac::mla::AxisMatch>", "getAxisMatches">];
  let extraSharedClassDeclaration = [{
    /// Whether `query` has a request axis.
    bool isBatched() { return $_op.getQuery().getType().getRank() == 4; }

    /// Whether tiles of its keys or its values have columns that the rows lack.
    bool isPadded() {
      return ($_op.getView().getType().getWidth() | $_op.getComputation().valueWidth) % kWidthGranule != 0;
    }

    Axis getHeadAxis() { return Axis::fromEnd($_op.getQuery(), "query", 2); }
    Axis getQueryAxis() { return Axis::fromEnd($_op.getQuery(), "query", 3); }
    /// None if there is just one request.
    std::optional<Axis> getRequestAxis() {
      if (::mlir::Value offsets = $_op.getQueryOffsets())
        return Axis{offsets, "query_offsets", 0, /*surplus=*/1};
      return isBatched() ? std::optional(Axis{$_op.getQuery(), "query", 0}) : std::nullopt;
    }
  }];
}

def MLA_KeyReductionOp : OpInterface<"KeyReductionOp"> {
  let cppNamespace = "::mlac::mla";
  let description = [{
    An op in a `step` that reduces its one key vector over the visible keys. A
    tile also holds hidden keys, which tiling replaces with the op's neutral value.
  }];
  let methods = [
    InterfaceMethod<"The element that leaves the results as they are.",
                    "double", "getNeutralElement">,
    InterfaceMethod<"What a key vector among the results has for a hidden key.",
                    "std::optional<double>", "getHiddenResult", (ins), "", "return std::nullopt;">];
}

#endif // MLAC_DIALECT_MLA_READER_TD
