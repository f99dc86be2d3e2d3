// Converts the CPU's kernels to the LLVM dialect.

#include "passes/Lowering/LLVM/ToLLVM.h"
#include "passes/Passes.h"

using namespace mlir;

namespace mlac {

#define GEN_PASS_DEF_CONVERTTOHOST
#include "passes/Passes.h.inc"

namespace {

struct ConvertToHostPass : impl::ConvertToHostBase<ConvertToHostPass> {
  void transform() override {
    if (failed(convertToLLVM(getOperation(), {})))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
