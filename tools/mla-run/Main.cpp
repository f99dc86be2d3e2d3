// The command line of mla-run. See docs/tools.md.

#include "tools/mla-run/Driver.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

static cl::OptionCategory code("Code"), inputs("Inputs"), results("Results");

static cl::opt<std::string> file(cl::Positional, cl::Required,
                                 cl::desc("<program.mlir or bundle.mlab>"),
                                 cl::cat(code));
static cl::opt<std::string>
    function("function", cl::value_desc("name"), cl::cat(code),
             cl::desc("The function to run, if there are several"));
static cl::opt<std::string>
    target("target", cl::value_desc("name"), cl::cat(code),
           cl::desc("Default: MLAC_TARGET, else the GPU's own, else cpu"));
static cl::opt<bool>
    simulate("simulate", cl::cat(code),
             cl::desc("Use the simulator even if there is such a GPU"));
static cl::opt<std::string>
    schedule("schedule", cl::value_desc("name"), cl::cat(code),
             cl::desc("Compile with this schedule preset"));
static cl::list<std::string> presets("presets", cl::value_desc("file.mlir"),
                                     cl::cat(code),
                                     cl::desc("Read more schedule presets"));

static cl::list<std::string>
    inputFiles("input", cl::value_desc("file.safetensors"), cl::cat(inputs),
               cl::desc("Read arguments by name; the others are random"));
static cl::list<std::string>
    shapes("shape", cl::value_desc("name=4x64x576"), cl::cat(inputs),
           cl::desc("The shape of a random tensor; ? infers a size"));
static cl::list<std::string>
    ranges("range", cl::value_desc("name=low:high"), cl::cat(inputs),
           cl::desc("Draw a tensor uniformly, from low to just below high"));
static cl::list<std::string> values("set", cl::value_desc("name=value"),
                                    cl::cat(inputs),
                                    cl::desc("The value of a scalar"));
static cl::opt<uint64_t> seed("seed", cl::cat(inputs),
                              cl::desc("Of the random tensors (default: 0)"));
static cl::opt<std::string> inputsFile("save-inputs",
                                       cl::value_desc("file.safetensors"),
                                       cl::cat(inputs),
                                       cl::desc("Write the arguments"));

static cl::opt<std::string> resultsFile("o", cl::value_desc("file.safetensors"),
                                        cl::cat(results),
                                        cl::desc("Write the results"));
static cl::opt<bool> timed("time", cl::cat(results),
                           cl::desc("Report the median time of a launch"));
static cl::opt<std::string>
    check("check", cl::ValueOptional, cl::value_desc("program.mlir"),
          cl::cat(results),
          cl::desc("Compare with the float64 interpreter; a bundle needs its "
                   "program"));
static cl::opt<std::string>
    checkedRows("check-rows", cl::value_desc("count|all"), cl::init("32"),
                cl::cat(results),
                cl::desc("How many query rows to compare (default: 32)"));

static Error runWithOptions() {
  int64_t rows = mlac::reference::kAllRows;
  if (checkedRows != "all" && (!to_integer(checkedRows, rows, 10) || rows < 1))
    return mlac::run::makeError(
        "--check-rows {0}: expected a positive count or 'all'",
        checkedRows.getValue());
  if (inputsFile == "-" || resultsFile == "-")
    return mlac::run::makeError(
        "tensors cannot go to standard output, which carries the report");
  std::string forcedTarget = sys::Process::GetEnv("MLAC_TARGET").value_or("");
  return mlac::run::run({
      .file = file,
      .load = {function, target.empty() ? forcedTarget : target.getValue(),
               simulate, schedule, presets},
      .inputs = {inputFiles, shapes, values, ranges, seed},
      .inputsFile = inputsFile,
      .resultsFile = resultsFile,
      .time = timed,
      .check = check.getNumOccurrences() > 0,
      .referenceFile = check,
      .checkedRows = rows,
  });
}

int main(int argc, char **argv) {
  InitLLVM initialized(argc, argv);
  cl::HideUnrelatedOptions({&code, &inputs, &results});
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
