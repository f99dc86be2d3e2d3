#include "dialect/MLA/Signature.h"

#include "dialect/MLA/MLA.h"

using namespace mlir;

namespace mlac::mla {

std::string getArgumentName(FunctionOpInterface function, unsigned index) {
  auto name =
      function.getArgAttrOfType<StringAttr>(index, MLADialect::kNameAttr);
  return name ? name.str() : "arg" + std::to_string(index);
}

StringRef getNameInOp(Value value) {
  StringRef found = "result";
  // Other dialects' names may not outlive the call.
  if (auto op = value.getDefiningOp<OpAsmOpInterface>();
      op && isa<MLADialect>(op->getDialect()))
    op.getAsmResultNames([&](Value result, StringRef name) {
      if (result == value)
        found = name;
    });
  return found;
}

static StringRef getPreferredName(FunctionOpInterface function,
                                  unsigned index) {
  if (auto name = function.getResultAttrOfType<StringAttr>(
          index, MLADialect::kNameAttr))
    return name;
  Operation *terminator = function.front().getTerminator();
  return index < terminator->getNumOperands()
             ? getNameInOp(terminator->getOperand(index))
             : "result";
}

std::string getResultName(FunctionOpInterface function, unsigned index) {
  StringRef name = getPreferredName(function, index);
  if (function.getResultAttr(index, MLADialect::kNameAttr))
    return name.str();
  bool isTaken =
      llvm::any_of(llvm::seq(index),
                   [&](unsigned earlier) {
                     return getPreferredName(function, earlier) == name;
                   }) ||
      llvm::any_of(llvm::seq(function.getNumArguments()), [&](unsigned other) {
        return getArgumentName(function, other) == name;
      });
  return isTaken ? (name + Twine(index)).str() : name.str();
}

std::string getNameForCallers(Value value) {
  auto function =
      cast<FunctionOpInterface>(value.getParentBlock()->getParentOp());
  if (auto argument = dyn_cast<BlockArgument>(value))
    return getArgumentName(function, argument.getArgNumber());
  OperandRange returned = function.front().getTerminator()->getOperands();
  auto found = llvm::find(returned, value);
  return found == returned.end()
             ? getNameInOp(value).str()
             : getResultName(function, found - returned.begin());
}

} // namespace mlac::mla
