#include "tools/mla-run/Command.h"

#include "lib/Harness/Driver.h"
#include "tools/mla-run/Flags.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

namespace mlac::run {

namespace {
struct AllFlags : Flags {
  Expected<Options> getOptions() const;

  cl::opt<std::string> file{cl::Positional, cl::Required,
                            cl::desc("<program.mlir or bundle.mlab>"),
                            cl::cat(code)};
  cl::opt<std::string> schedule{"schedule", cl::value_desc("name"),
                                cl::cat(code),
                                cl::desc("Compile with this schedule preset")};
  cl::opt<std::string> inputsFile{
      "save-inputs", cl::value_desc("file.safetensors"), cl::cat(inputs),
      cl::desc("Write the arguments")};
  cl::opt<std::string> resultsFile{"o", cl::value_desc("file.safetensors"),
                                   cl::cat(results),
                                   cl::desc("Write the results")};
  cl::opt<bool> timed{"time", cl::cat(results),
                      cl::desc("Report the median time of a launch")};
  cl::opt<std::string> traceFile{
      "trace", cl::value_desc("file.json"), cl::cat(results),
      cl::desc("Record when each role runs and waits, for Perfetto")};
  cl::opt<std::string> check{
      "check", cl::ValueOptional, cl::value_desc("program.mlir"),
      cl::cat(results),
      cl::desc("Compare with the float64 interpreter; a bundle needs its "
               "program")};
};
} // namespace

Expected<Options> AllFlags::getOptions() const {
  Expected<int64_t> rows = getCheckedRows();
  if (!rows)
    return rows.takeError();
  if (inputsFile == "-" || resultsFile == "-")
    return makeError(
        "tensors cannot go to standard output, which carries the report");
  if (traceFile.getNumOccurrences() && (traceFile.empty() || traceFile == "-"))
    return makeError("--trace needs the name of a file");
  if (timed && !traceFile.empty())
    return makeError(
        "tracing slows the kernels; use --time in a run of its own");
  LoadOptions load = getLoadOptions();
  load.schedule = schedule;
  return Options{.file = file,
                 .load = load,
                 .inputs = getInputOptions(),
                 .inputsFile = inputsFile,
                 .resultsFile = resultsFile,
                 .traceFile = traceFile,
                 .time = timed,
                 .check = check.getNumOccurrences() > 0,
                 .referenceFile = check,
                 .checkedRows = *rows};
}

int runCommand(int argc, char **argv) {
  InitLLVM initialized(argc, argv);
  AllFlags flags;
  cl::HideUnrelatedOptions({&flags.code, &flags.inputs, &flags.results});
  cl::SetVersionPrinter(
      [](raw_ostream &os) { os << "mla-run " MLAC_VERSION "\n"; });
  cl::ParseCommandLineOptions(
      argc, argv, "Runs, times and checks a function of a program or bundle\n");
  // A long run shows its progress, and errors come in order.
  outs().SetUnbuffered();
  Expected<Options> options = flags.getOptions();
  if (Error error = options ? run(*options, outs()) : options.takeError()) {
    WithColor::error(errs(), "mla-run") << toString(std::move(error)) << "\n";
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}

} // namespace mlac::run
