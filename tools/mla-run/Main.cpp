// The command line of mla-run. See docs/tools.md.

#include "lib/Harness/Driver.h"
#include "tools/mla-run/Flags.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

static mlac::run::Flags flags;

static cl::opt<std::string> file(cl::Positional, cl::Required,
                                 cl::desc("<program.mlir or bundle.mlab>"),
                                 cl::cat(flags.code));
static cl::opt<std::string>
    schedule("schedule", cl::value_desc("name"), cl::cat(flags.code),
             cl::desc("Compile with this schedule preset"));
static cl::opt<std::string> inputsFile("save-inputs",
                                       cl::value_desc("file.safetensors"),
                                       cl::cat(flags.inputs),
                                       cl::desc("Write the arguments"));

static cl::opt<std::string> resultsFile("o", cl::value_desc("file.safetensors"),
                                        cl::cat(flags.results),
                                        cl::desc("Write the results"));
static cl::opt<bool> timed("time", cl::cat(flags.results),
                           cl::desc("Report the median time of a launch"));
static cl::opt<std::string>
    check("check", cl::ValueOptional, cl::value_desc("program.mlir"),
          cl::cat(flags.results),
          cl::desc("Compare with the float64 interpreter; a bundle needs its "
                   "program"));

static Error runWithOptions() {
  Expected<int64_t> rows = flags.getCheckedRows();
  if (!rows)
    return rows.takeError();
  if (inputsFile == "-" || resultsFile == "-")
    return mlac::run::makeError(
        "tensors cannot go to standard output, which carries the report");
  mlac::run::LoadOptions load = flags.getLoadOptions();
  load.schedule = schedule;
  return mlac::run::run(
      {
          .file = file,
          .load = load,
          .inputs = flags.getInputOptions(),
          .inputsFile = inputsFile,
          .resultsFile = resultsFile,
          .time = timed,
          .check = check.getNumOccurrences() > 0,
          .referenceFile = check,
          .checkedRows = *rows,
      },
      outs());
}

int main(int argc, char **argv) {
  InitLLVM initialized(argc, argv);
  cl::HideUnrelatedOptions({&flags.code, &flags.inputs, &flags.results});
  cl::SetVersionPrinter(
      [](raw_ostream &os) { os << "mla-run " MLAC_VERSION "\n"; });
  cl::ParseCommandLineOptions(
      argc, argv, "Runs, times and checks a function of a program or bundle\n");
  // A long run shows its progress, and errors come in order.
  outs().SetUnbuffered();
  if (Error error = runWithOptions()) {
    WithColor::error(errs(), "mla-run") << toString(std::move(error)) << "\n";
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}
