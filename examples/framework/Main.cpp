// Compiles a model and runs its `@main`: attention by mlac, and all else by
// MLIR's own passes and JIT.

#include "Call.h"
#include "NN.h"
#include "mlac/lib/Calls/Calls.h"
#include "mlac/lib/Compiler/Compiler.h"
#include "mlac/passes/Passes.h"
#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;

static llvm::ExitOnError check("nn-run: error: ");

constexpr StringLiteral kToCalls = "nn-to-mla, mla-outline";

/// mlac has no pass here: `registerCalls` has taught these about its calls.
constexpr StringLiteral kToLLVM =
    "convert-elementwise-to-linalg,"
    "one-shot-bufferize{bufferize-function-boundaries},"
    "buffer-deallocation-pipeline, convert-bufferization-to-memref,"
    "convert-linalg-to-loops, expand-strided-metadata, lower-affine,"
    "convert-scf-to-cf, convert-to-llvm, reconcile-unrealized-casts";

static LogicalResult verifyMain(ModuleOp model) {
  auto main = model.lookupSymbol<func::FuncOp>("main");
  if (!main || main.getNumArguments() > 0 || main.getNumResults() > 0)
    return emitError(model.getLoc(),
                     "a model needs a @main with no arguments or results");
  return success();
}

static LogicalResult runPasses(StringRef pipeline, ModuleOp module) {
  PassManager passes(module.getContext());
  return failure(failed(parsePassPipeline(pipeline, passes)) ||
                 failed(passes.run(module)));
}

/// Takes the outlined programs out of `model`. Null if it has none.
static FailureOr<mlac_bundle *> compilePrograms(ModuleOp model) {
  mlac_bundle *bundle = nullptr;
  OwningOpRef<ModuleOp> programs = mlac::takePrograms(model);
  if (!programs)
    return bundle;
  FailureOr<std::string> bytes =
      mlac::compileToBundle(*programs, {.targets = {"cpu"}});
  if (failed(bytes))
    return failure();
  if (mlac_bundle_open_memory(bytes->data(), bytes->size(), &bundle) != MLAC_OK)
    return emitError(model.getLoc(), mlac_last_error());
  return bundle;
}

static void print(float value) {
  llvm::outs() << llvm::format("%.2f\n", value);
}

static void runMain(ModuleOp model, mlac_bundle *bundle) {
  std::unique_ptr<ExecutionEngine> engine =
      check(ExecutionEngine::create(model));
  engine->registerSymbols([&](llvm::orc::MangleAndInterner mangle) {
    using Symbol = llvm::orc::ExecutorSymbolDef;
    return llvm::orc::SymbolMap{
        {mangle(mlac::kCallProgram), Symbol::fromPtr(nn::callProgram)},
        {mangle(mlac::kCallContext), Symbol::fromPtr(bundle)},
        {mangle("print"), Symbol::fromPtr(print)}};
  });
  check(engine->invokePacked("main"));
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  if (argc != 2)
    check(llvm::createStringError("usage: nn-run MODEL.mlir"));
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();

  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerAllPasses();
  nn::registerDialect(registry);
  nn::registerLowering();
  mlac::registerDialects(registry);
  mlac::registerCalls(registry);
  mlac::registerPasses();

  MLIRContext context(registry);
  context.printOpOnDiagnostic(false);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler diagnostics(sources, &context);
  auto model = parseSourceFile<ModuleOp>(argv[1], sources, &context);
  if (!model || failed(verifyMain(*model)) ||
      failed(runPasses(kToCalls, *model)))
    return EXIT_FAILURE;
  FailureOr<mlac_bundle *> bundle = compilePrograms(*model);
  if (failed(bundle) || failed(runPasses(kToLLVM, *model)))
    return EXIT_FAILURE;
  runMain(*model, *bundle);
  mlac_bundle_close(*bundle);
  return EXIT_SUCCESS;
}
