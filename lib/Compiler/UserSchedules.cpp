#include "lib/Compiler/UserSchedules.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "passes/Prepare/Presets.h"

using namespace mlir;

namespace mlac {
namespace {

class Recorder : public PassInstrumentation {
public:
  Recorder(StringRef requested, UserSchedules &found)
      : requested(requested), found(found) {}

  void runBeforePass(Pass *pass, Operation *module) override {
    if (selectsSchedules(pass))
      module->walk([&](mla::ReaderOp op) {
        if (op.getScheduleAttr())
          withOwnSchedule.insert(op);
      });
  }

  void runAfterPass(Pass *pass, Operation *module) override {
    Presets builtIn;
    if (!selectsSchedules(pass) ||
        failed(builtIn.addBuiltIn(module->getContext())))
      return;
    module->walk([&](mla::ReaderOp op) {
      StringRef function = op->getParentOfType<func::FuncOp>().getName();
      // A pipeline that resumes has skipped the pass.
      if (!isVariantList(op.getScheduleAttr()))
        return;
      for (auto variant : cast<ArrayAttr>(op.getScheduleAttr())
                              .getAsRange<tile::VariantAttr>()) {
        // A user's preset may have a built-in one's name.
        auto isSame = [&](tile::PresetOp preset) {
          return preset.getName() == variant.getName() &&
                 preset.getSchedule() == variant.getSchedule();
        };
        if (withOwnSchedule.contains(op) || variant.getName() == requested ||
            llvm::none_of(builtIn.getAll(), isSame))
          found[function].insert(variant.getName());
      }
    });
  }

private:
  static bool selectsSchedules(Pass *pass) {
    return pass->getArgument() == "mla-select-schedule";
  }

  StringRef requested;
  UserSchedules &found;
  DenseSet<Operation *> withOwnSchedule;
};

} // namespace

void recordUserSchedules(PassManager &passes, StringRef requested,
                         UserSchedules &found) {
  passes.addInstrumentation(std::make_unique<Recorder>(requested, found));
}

} // namespace mlac
