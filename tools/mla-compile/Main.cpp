// Compiles an `.mlir` file to a bundle, or to text.

#include "lib/Compiler/Compiler.h"
#include "lib/Support/Source.h"
#include "lib/Target/Target.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"

namespace cl = llvm::cl;

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  std::string targetHelp = "A chip to compile for; may be repeated:";
  for (const mlac::Target *target : mlac::Target::getAll())
    targetHelp += " " + target->getName().str();

  cl::OptionCategory category("Options");
  cl::opt<std::string> input(cl::Positional, cl::Required,
                             cl::desc("<input.mlir>"), cl::cat(category));
  cl::opt<std::string> output("o", cl::value_desc("file"),
                              cl::desc("Where to write; text goes to standard "
                                       "output by default"),
                              cl::cat(category));
  cl::list<std::string> targets("target", cl::OneOrMore, cl::CommaSeparated,
                                cl::value_desc("name"), cl::desc(targetHelp),
                                cl::cat(category));
  cl::opt<std::string> schedule("schedule", cl::value_desc("preset"),
                                cl::desc("The preset for ops that name none"),
                                cl::cat(category));
  cl::list<std::string> presets(
      "presets", cl::value_desc("file"),
      cl::desc("A file of presets to prefer to the built-in ones"),
      cl::cat(category));
  cl::opt<std::string> form(
      "emit", cl::init("bundle"), cl::value_desc("form"),
      cl::desc("bundle (the default), llvm, ptx or amdgcn"), cl::cat(category));
  cl::opt<bool> simulate("simulate",
                         cl::desc("Build GPU targets' code for the simulator"),
                         cl::cat(category));
  cl::opt<bool> ptx(
      "ptx",
      cl::desc(
          "Bundle PTX, for the driver to compile, even if there is a ptxas"),
      cl::cat(category));
  cl::opt<bool> report("report",
                       cl::desc("Print what each kernel of the bundle needs"),
                       cl::cat(category));
  cl::opt<bool> batchInvariant(
      "batch-invariant",
      cl::desc("Keep each query's bits independent of its batch"),
      cl::cat(category));
  cl::HideUnrelatedOptions(category);
  cl::SetVersionPrinter(
      [](llvm::raw_ostream &os) { os << "mla-compile " MLAC_VERSION "\n"; });
  cl::ParseCommandLineOptions(argc, argv, "Compiles sparse attention\n");

  llvm::ExitOnError check("mla-compile: error: ");
  bool isBundle = form == "bundle";
  if (isBundle && output.empty())
    check(llvm::createStringError("name the bundle to write with -o"));
  if (!isBundle && (simulate || ptx || report))
    check(llvm::createStringError(
        "--simulate, --ptx and --report need --emit=bundle"));

  mlir::DialectRegistry registry;
  mlac::registerDialects(registry);
  mlir::MLIRContext context(registry);
  context.printOpOnDiagnostic(false);
  llvm::SourceMgr sources;
  check(mlac::openSource(input, sources));
  mlir::SourceMgrDiagnosticHandler diagnostics(sources, &context);
  mlir::OwningOpRef<mlir::ModuleOp> program =
      mlac::parseProgram(sources, context);
  if (!program)
    return EXIT_FAILURE;

  llvm::raw_ostream &table = output == "-" ? llvm::errs() : llvm::outs();
  mlac::CompileOptions options{targets,       schedule,
                               presets,       simulate,
                               ptx,           report ? &table : nullptr,
                               batchInvariant};
  mlir::FailureOr<std::string> result =
      isBundle ? mlac::compileToBundle(*program, options)
               : mlac::compileToText(*program, options, form);
  if (mlir::failed(result))
    return EXIT_FAILURE;
  check(mlac::writeOutput(output.empty() ? "-" : output.getValue(), *result));
  return EXIT_SUCCESS;
}
