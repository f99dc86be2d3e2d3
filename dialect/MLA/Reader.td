#ifndef MLAC_DIALECT_MLA_READER_TD
#define MLAC_DIALECT_MLA_READER_TD

include "mlir/IR/OpBase.td"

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
    InterfaceMethod<"", "std::optional<uint32_t>", "getTypicalHeads">,
    InterfaceMethod<"", "::mlir::Attribute", "getScheduleAttr">,
    InterfaceMethod<"", "void", "setScheduleAttr", (ins "::mlir::Attribute":$schedule)>,
    InterfaceMethod<"The axes, of the op's operands and results and of its view's, that must be of one size.",
                    "::llvm::SmallVector<::mlac::mla::AxisMatch>", "getAxisMatches">];
  let extraSharedClassDeclaration = [{
    /// Whether `query` has a request axis.
    bool isBatched() { return $_op.getQuery().getType().getRank() == 4; }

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

#endif // MLAC_DIALECT_MLA_READER_TD
