// Gives each op that reads a view its variants, from the presets.

#include "dialect/MLA/MLA.h"
#include "passes/Passes.h"
#include "passes/Prepare/Factors.h"
#include "passes/Prepare/Presets.h"
#include "passes/Prepare/VerifySchedule.h"
#include "passes/Support/Kernels.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_SELECTSCHEDULE
#include "passes/Passes.h.inc"

static void remarkOnUnusedPermission(mla::ReaderOp op,
                                     ArrayRef<VariantAttr> variants,
                                     const Target &target) {
  auto isExact = [](VariantAttr variant) {
    return !roundsOperands(variant.getSchedule());
  };
  if (op.getComputation().lossy && llvm::all_of(variants, isExact))
    emitRemark(op.getLoc())
        << "'lossy' changes nothing here: schedule '"
        << variants.front().getName() << "' attends to this cache exactly on '"
        << target.getName() << "'";
}

namespace {

struct SelectSchedulePass : impl::SelectScheduleBase<SelectSchedulePass> {
  using Base::Base;

  void transform() override {
    if (failed(run(getOperation())))
      signalPassFailure();
  }

  LogicalResult run(ModuleOp module) {
    if (!target.empty())
      module->setAttr(TileDialect::kTargetAttr,
                      StringAttr::get(&getContext(), target));
    const Target *chip = getTarget(module);
    if (!chip)
      return failure();

    Presets known;
    known.takeFrom(*module.getBody());
    for (const std::string &path : presets)
      if (failed(known.addFile(path, &getContext())))
        return failure();
    if (failed(known.addBuiltIn(&getContext())))
      return failure();

    SetVector<StringRef> names;
    for (PresetOp preset : known.getAll()) {
      if (failed(verifyConditions(preset)))
        return failure();
      names.insert(preset.getName());
    }

    for (mla::ReaderOp op : collect<mla::ReaderOp>(module))
      if (failed(select(op, *chip, known)))
        return failure();
    // An op that takes the name has said which presets would suit it.
    if (!schedule.empty() && !names.contains(schedule))
      return emitError(UnknownLoc::get(&getContext()))
             << "no preset is named '" << schedule << "'; the names are "
             << names.getArrayRef();
    return success();
  }

  LogicalResult select(mla::ReaderOp op, const Target &chip, Presets &known) {
    std::optional<SmallVector<VariantAttr>> variants = choose(op, chip, known);
    if (!variants)
      return failure();
    SmallVector<NameLoc> sources;
    if (!isa_and_present<ArrayAttr, ScheduleAttr>(op.getScheduleAttr()))
      for (VariantAttr variant : *variants)
        sources.push_back(known.locate(variant, chip, op));
    if (failed(verifyVariants(*variants, sources, op, chip)))
      return failure();
    remarkOnUnusedPermission(op, *variants, chip);
    op.setScheduleAttr(ArrayAttr::get(
        &getContext(), llvm::to_vector_of<Attribute>(*variants)));
    if (!sources.empty())
      recordPresets(op, sources);
    return success();
  }

  FailureOr<SmallVector<VariantAttr>>
  choose(mla::ReaderOp op, const Target &chip, Presets &known) {
    Attribute own = op.getScheduleAttr();
    if (isVariantList(own))
      return llvm::to_vector(cast<ArrayAttr>(own).getAsRange<VariantAttr>());
    if (auto written = dyn_cast_if_present<ScheduleAttr>(own)) {
      if (failed(written.verifyComplete([&] { return op.emitOpError(); })))
        return failure();
      return SmallVector{VariantAttr::get(&getContext(), "custom", std::nullopt,
                                          std::nullopt, written)};
    }
    if (own && !isa<StringAttr>(own))
      return op.emitOpError("expects 'schedule' to be a preset's name or a "
                            "#mla_tile.schedule, but found ")
             << own;
    StringRef name = own ? cast<StringAttr>(own).getValue() : schedule;
    if (!own && known.areForOthers(name, op))
      name = "";
    // A name that only such presets have leaves the others to their default.
    VariantAttr grouped = known.selectGrouped(name, chip, op);
    if (known.areAllGrouped(name))
      name = "";
    FailureOr<SmallVector<VariantAttr>> variants = known.select(name, chip, op);
    if (succeeded(variants) && grouped)
      variants->insert(variants->begin(), grouped);
    if (succeeded(variants) && explain)
      emitRemark(op.getLoc(), known.explain(*variants, name, chip, op));
    return variants;
  }
};

} // namespace
} // namespace mlac
