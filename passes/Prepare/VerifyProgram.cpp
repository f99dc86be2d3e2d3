// Refuses a function that cannot be compiled, before any pass changes it.

#include "passes/Passes.h"
#include "passes/Prepare/Program.h"

using namespace mlir;

namespace mlac {

#define GEN_PASS_DEF_VERIFYPROGRAM
#include "passes/Passes.h.inc"

namespace {

struct VerifyProgramPass : impl::VerifyProgramBase<VerifyProgramPass> {
  void transform() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (isProgram(function) && failed(verifyProgram(function)))
        return signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace mlac
