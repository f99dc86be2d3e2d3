// Compiles `.mlir` files and a model's kernels to a bundle, or to text.

#include "lib/Compiler/Compiler.h"
#include "lib/Compiler/Plans.h"
#include "lib/Model/FormatListing.h"
#include "lib/Model/ModelKernels.h"
#include "lib/Support/Source.h"
#include "lib/Target/Target.h"
#include "tools/mla-compile/Inputs.h"
#include "tools/mla-compile/Listing.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"

using namespace mlac;
namespace cl = llvm::cl;

static std::string describeTargets() {
  std::string help = "A chip to compile for; may be repeated:";
  for (const Target *target : Target::getAll())
    help += " " + target->getName().str();
  return help;
}

namespace {
struct Flags {
  std::string targetHelp = describeTargets();
  cl::OptionCategory category{"Options"};
  cl::cat shown{category};

  cl::list<std::string> inputs{cl::Positional, cl::desc("<input.mlir>..."),
                               shown};
  cl::opt<std::string> model{
      "model", cl::value_desc("config.json"),
      cl::desc("Add all the kernels of a model, given its config or folder"),
      shown};
  cl::opt<int> gpus{"tp", cl::init(1), cl::value_desc("n"),
                    cl::desc("The GPUs that share the model's heads"), shown};
  cl::list<std::string> formats{
      "cache-format", cl::CommaSeparated, cl::value_desc("name"),
      cl::desc("A format of the model's caches; may be repeated"), shown};
  cl::list<std::string> kernels{"kernel", cl::value_desc("name"),
                                cl::desc("Add a stock kernel; may be repeated"),
                                shown};
  cl::list<std::string> formatFiles{
      "formats", cl::value_desc("file"),
      cl::desc("A file of named formats to add to the built-in ones"), shown};
  cl::opt<bool> listFormats{
      "list-formats", cl::desc("Describe the named formats, as JSON"), shown};
  cl::opt<std::string> output{
      "o", cl::value_desc("file"),
      cl::desc("Where to write; text goes to standard output by default"),
      shown};
  cl::list<std::string> targets{"target", cl::CommaSeparated,
                                cl::value_desc("name"), cl::desc(targetHelp),
                                shown};
  cl::opt<std::string> schedule{"schedule", cl::value_desc("preset"),
                                cl::desc("The preset for ops that name none"),
                                shown};
  cl::list<std::string> presets{
      "presets", cl::value_desc("file"),
      cl::desc("A file of presets to prefer to the built-in ones"), shown};
  cl::opt<std::string> form{
      "emit", cl::init("bundle"), cl::value_desc("form"),
      cl::desc("bundle (the default), mlir, llvm, ptx or amdgcn"), shown};
  cl::opt<bool> simulate{
      "simulate", cl::desc("Build GPU targets' code for the simulator"), shown};
  cl::opt<bool> ptx{
      "ptx",
      cl::desc("Bundle PTX, for the driver to compile, and not machine code"),
      shown};
  cl::opt<bool> lineInfo{
      "line-info",
      cl::desc("Give each instruction its line in the source, for profilers"),
      shown};
  cl::opt<bool> report{
      "report", cl::desc("Print what each kernel of the bundle needs"), shown};
  cl::opt<bool> batchInvariant{
      "batch-invariant",
      cl::desc("Keep each query's bits independent of its batch"), shown};
  cl::opt<std::string> list{
      "list", cl::value_desc("bundle"),
      cl::desc("List a bundle, and say whether it runs on this machine's GPUs"),
      shown};

  bool hasInput() const {
    return !inputs.empty() || !model.empty() || !kernels.empty();
  }
  /// Empty if the flags make sense together.
  llvm::StringRef findConflict() const;
};
} // namespace

llvm::StringRef Flags::findConflict() const {
  if (!list.empty())
    return hasInput() || !output.empty() || listFormats
               ? "--list takes a bundle and nothing else"
               : "";
  if (listFormats)
    return hasInput() ? "--list-formats takes only --formats and -o" : "";
  if (!hasInput())
    return "give a .mlir file, --model or --kernel; see --help";
  if (model.empty() && (gpus.getNumOccurrences() || !formats.empty()))
    return "--tp and --cache-format need --model";
  if (form == "bundle")
    return output.empty() ? "name the bundle to write with -o" : "";
  return simulate || ptx || report
             ? "--simulate, --ptx and --report need --emit=bundle"
             : "";
}

/// In place on a terminal, and else a line for each tenth.
static void showProgress(size_t done, size_t total) {
  bool isTerminal = llvm::errs().is_displayed();
  if (isTerminal || 10 * done / total != 10 * (done - 1) / total)
    llvm::errs() << "Compiling: " << 100 * done / total << "%"
                 << (isTerminal && done < total ? "\r" : "\n");
}

static llvm::ExitOnError check("mla-compile: error: ");

static std::vector<model::StockKernel>
listStockKernels(const Flags &flags, const model::FormatTable &formats) {
  std::vector<model::StockKernel> kernels;
  if (!flags.model.empty()) {
    model::ModelConfig config = check(model::ModelConfig::read(flags.model));
    check(config.shard(flags.gpus));
    kernels = check(model::listKernels(config, flags.formats, formats));
    llvm::errs() << config.describe() << "\n";
  }
  for (const std::string &name : flags.kernels)
    kernels.push_back({check(model::KernelName::parse(name))});
  // Callers in this mode look for attention under a name with the flag.
  for (model::StockKernel &kernel : kernels)
    if (flags.batchInvariant && kernel.name.family == "attention")
      kernel.name.options.try_emplace("batch_invariant");
  return kernels;
}

static mlir::FailureOr<std::string>
translate(Flags &flags, llvm::SourceMgr &sources, llvm::raw_ostream &tables) {
  mlir::DialectRegistry registry;
  registerDialects(registry);
  mlir::MLIRContext context(registry);
  context.printOpOnDiagnostic(false);
  mlir::SourceMgrDiagnosticHandler diagnostics(sources, &context);
  auto formats = check(model::FormatTable::load(context, flags.formatFiles));
  if (flags.listFormats)
    return model::listFormats(formats);
  mlir::OwningOpRef<mlir::ModuleOp> kernels =
      check(model::buildKernels(listStockKernels(flags, formats), formats));
  mlir::OwningOpRef<mlir::ModuleOp> program =
      compile::joinAll(sources, *kernels);
  if (!program)
    return mlir::failure();
  if (flags.form == "mlir")
    return compile::printAll(sources, *kernels);
  if (flags.targets.empty() && getLoweredTarget(*program).empty())
    check(llvm::createStringError(
        "name a chip with --target; --help lists them"));

  CompileOptions options{.targets = flags.targets,
                         .schedule = flags.schedule,
                         .presetFiles = flags.presets,
                         .simulate = flags.simulate,
                         .keepPtx = flags.ptx,
                         .report = flags.report ? &tables : nullptr,
                         .batchInvariant = flags.batchInvariant,
                         .lineInfo = flags.lineInfo,
                         .progress =
                             flags.model.empty() ? nullptr : showProgress};
  return flags.form == "bundle" ? compileToBundle(*program, options)
                                : compileToText(*program, options, flags.form);
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  cl::SetVersionPrinter(
      [](llvm::raw_ostream &os) { os << "mla-compile " MLAC_VERSION "\n"; });
  cl::ParseCommandLineOptions(argc, argv, "Compiles sparse attention\n");
  if (llvm::StringRef conflict = flags.findConflict(); !conflict.empty())
    check(llvm::createStringError(conflict));
  if (!flags.list.empty()) {
    check(compile::listFile(flags.list, llvm::outs()));
    return EXIT_SUCCESS;
  }

  std::string output = flags.output.empty() ? "-" : flags.output.getValue();
  std::vector inputs{model::ModelConfig::findFile(flags.model)};
  llvm::append_range(inputs, flags.inputs);
  llvm::append_range(inputs, flags.presets);
  llvm::append_range(inputs, flags.formatFiles);
  check(checkOutputs(output, inputs));

  llvm::SourceMgr sources;
  for (const std::string &input : flags.inputs)
    check(openSource(input, sources));
  llvm::raw_ostream &tables = output == "-" ? llvm::errs() : llvm::outs();
  mlir::FailureOr<std::string> result = translate(flags, sources, tables);
  if (mlir::failed(result))
    return EXIT_FAILURE;
  check(writeOutput(output, *result));
  if (!flags.model.empty() && flags.form == "bundle") {
    check(compile::listContents(*result, tables));
    tables << llvm::formatv("Wrote {0}, of {1:f1} MB.\n", output,
                            static_cast<double>(result->size()) / 1e6);
  }
  return EXIT_SUCCESS;
}
