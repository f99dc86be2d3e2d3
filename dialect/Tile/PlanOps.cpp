#include "dialect/Tile/Tile.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace mlac::tile {

/// `schedule` with `value` for the size that `name` names; null with an error
/// if that is not valid.
static ScheduleAttr withSize(PresetOp preset, StringRef name, int64_t value) {
  ScheduleAttr old = preset.getSchedule();
  return ScheduleAttr::getChecked(
      [&] { return preset.emitOpError(); }, preset.getContext(),
      name == "heads" ? value : old.getHeads(),
      name == "tokens" ? value : old.getTokens(),
      name == "queries" ? value : old.getQueries(), old.getMaxUnion(),
      old.getResident(), old.getCluster(), old.getShare(), old.getPartials(),
      old.getSplits(), old.getSlack(), old.getFactors(), old.getSplit(),
      old.getUnroll(), old.getCommute(), old.getSwap(), old.getIssue(),
      old.getRoles());
}

/// Gives `preset` the `value` that one of the lists of `each` has for it.
static LogicalResult setListed(PresetOp preset, StringAttr name,
                               Attribute value) {
  auto number = dyn_cast<IntegerAttr>(value);
  if (!number || !number.getType().isSignlessInteger(64))
    return preset.emitOpError()
           << "expects numbers in " << name << ", but found " << value;
  ScheduleAttr schedule = preset.getSchedule();
  bool isSize = llvm::is_contained({"heads", "queries", "tokens"}, name);
  if (!isSize && !name.strref().starts_with("min_") &&
      !name.strref().starts_with("max_"))
    return preset.emitOpError() << "cannot have a list of " << name;
  if (isSize ? (name == "heads"    ? schedule.getHeads() != 0
                : name == "tokens" ? schedule.getTokens() != 0
                                   : schedule.getQueries().has_value())
             : preset->getAttr(name) != nullptr)
    return preset.emitOpError()
           << "has both a list of " << name << " and a single one";
  if (!isSize) {
    preset->setAttr(name, number);
    return success();
  }
  schedule = withSize(preset, name, number.getInt());
  if (schedule)
    preset.setScheduleAttr(schedule);
  return success(schedule != nullptr);
}

LogicalResult PresetOp::expandInto(Block &block) {
  SmallVector<PresetOp> presets;
  for (NamedAttribute entry : getEachAttr()) {
    auto list = dyn_cast<ArrayAttr>(entry.getValue());
    if (!list || list.empty() ||
        (!presets.empty() && list.size() != presets.size()))
      return emitOpError("expects 'each' to have lists of one length");
    while (presets.size() < list.size()) {
      block.push_back(presets.emplace_back(clone()));
      presets.back().removeEachAttr();
    }
    for (auto [preset, value] : llvm::zip(presets, list))
      if (failed(setListed(preset, entry.getName(), value)))
        return failure();
  }
  if (presets.empty())
    return emitOpError("expects 'each' to have a list");
  return success(llvm::all_of(presets, [](PresetOp preset) {
    return succeeded(mlir::verify(preset));
  }));
}

LogicalResult PresetOp::verify() {
  // A misspelt condition would otherwise be ignored in silence.
  for (NamedAttribute attr : (*this)->getDiscardableAttrs())
    return emitOpError("has the unknown condition ") << attr.getName();
  if (Block presets; getEach())
    return expandInto(presets);
  return getSchedule().verifyComplete([&] { return emitOpError(); });
}

template <typename OpT>
static LogicalResult verifySizes(OpT op) {
  if (int64_t(op.getSizes().size()) != op.getType().getRank())
    return op.emitOpError() << "expects " << op.getType().getRank()
                            << " sizes, but found " << op.getSizes().size();
  return success();
}

LogicalResult OutputOp::verify() { return verifySizes(*this); }

LogicalResult WorkspaceOp::verify() {
  if (!getType().getLayout().isIdentity() ||
      !getType().getElementType().isIntOrFloat())
    return emitOpError("expects a row-major tensor of numbers, but found ")
           << getType();
  return verifySizes(*this);
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  auto function = symbolTable.lookupNearestSymbolFrom<FunctionOpInterface>(
      *this, getKernelAttr());
  if (!function)
    return emitOpError("names no kernel: ") << getKernelAttr();
  // Lowering turns a kernel's arguments into the machine's parameters.
  if (isa<KernelOp>(*function) &&
      !llvm::equal(function.getArgumentTypes(), getArguments().getTypes()))
    return emitOpError("passes (")
           << getArguments().getTypes() << "), but the kernel takes ("
           << function.getArgumentTypes() << ")";
  return success();
}

} // namespace mlac::tile
