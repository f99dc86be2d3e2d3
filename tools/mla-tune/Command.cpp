#include "tools/mla-tune/Command.h"

#include "lib/Tune/Driver.h"
#include "tools/mla-run/Flags.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

namespace mlac::tune {

using run::makeError;

namespace {
struct Flags : run::Flags {
  Error check(const Options &options) const;
  std::vector<Knob> getKnobs() const;
  Expected<Options> getOptions() const;

  cl::opt<std::string> program{cl::Positional, cl::desc("[program.mlir]"),
                               cl::cat(code)};
  cl::list<std::string> candidates{
      "candidates", cl::value_desc("file.mlir"), cl::cat(code),
      cl::desc("Try these presets against the default, and no others")};
  cl::list<Knob> knobs{
      "vary", cl::CommaSeparated, cl::cat(code),
      cl::desc("What to vary in the best preset (default: all of these; with "
               "--candidates, none)"),
      cl::values(
          clEnumValN(Knob::Tokens, "tokens", "The keys of a tile"),
          clEnumValN(Knob::Resident, "resident", "Blocks per processor"),
          clEnumValN(Knob::Depth, "depth", "The slots of each channel"),
          clEnumValN(Knob::Splits, "splits", "The teams that share keys"),
          clEnumValN(Knob::Slack, "slack", "The softmax maximum's lag"))};
  cl::opt<bool> presetsOnly{"presets-only", cl::cat(code),
                            cl::desc("Try the presets, and vary nothing")};
  cl::opt<std::string> output{"o", cl::value_desc("tuned.mlir"),
                              cl::cat(results),
                              cl::desc("Write the winners as presets")};

  cl::OptionCategory ofModel{"A model"};
  cl::opt<std::string> model{
      "model", cl::value_desc("config.json"), cl::cat(ofModel),
      cl::desc("Tune a model's kernels, given its config or folder")};
  cl::opt<int> gpus{"tp", cl::init(1), cl::value_desc("n"), cl::cat(ofModel),
                    cl::desc("The GPUs that share the model's heads")};
  cl::list<std::string> formats{
      "cache-format", cl::CommaSeparated, cl::value_desc("name"),
      cl::cat(ofModel),
      cl::desc("A format of the model's caches; may be repeated")};
  cl::opt<int> batch{"batch", cl::init(32), cl::value_desc("n"),
                     cl::cat(ofModel),
                     cl::desc("The requests of a decode (default: 32)")};
  cl::opt<int> context{"context", cl::init(8192), cl::value_desc("n"),
                       cl::cat(ofModel),
                       cl::desc("The tokens of a request (default: 8192)")};
  cl::opt<int> chunk{"chunk", cl::init(512), cl::value_desc("n"),
                     cl::cat(ofModel),
                     cl::desc("The queries of a prefill (default: 512)")};
};
} // namespace

Error Flags::check(const Options &options) const {
  if (program.empty() == model.empty())
    return makeError("give either a .mlir file or --model; see --help");
  for (const cl::Option *flag : std::initializer_list<const cl::Option *>{
           &gpus, std::addressof(formats), &batch, &context, &chunk})
    if (model.empty() && flag->getNumOccurrences())
      return makeError("--{0} needs --model", flag->ArgStr);
  for (const cl::opt<int> *size : {&batch, &context, &chunk})
    if (*size < 1)
      return makeError("--{0} {1}: expected a positive count", size->ArgStr,
                       size->getValue());
  const run::InputOptions &given = options.inputs;
  if (!model.empty() &&
      !(given.files.empty() && given.shapes.empty() && given.values.empty() &&
        given.ranges.empty() && options.load.function.empty()))
    return makeError(
        "--function, --input, --shape, --range and --set need a .mlir file; "
        "a model takes --batch, --context and --chunk");
  if (presetsOnly && !knobs.empty())
    return makeError("give either --presets-only or --vary");
  if (options.load.simulate && !output.empty())
    return makeError("--simulate times nothing, so -o has nothing to write");
  if (output == "-" ||
      (output.empty() && candidates.empty() && !options.load.simulate))
    return makeError("name the file to write with -o");
  return Error::success();
}

std::vector<Knob> Flags::getKnobs() const {
  if (!knobs.empty() || presetsOnly || !candidates.empty())
    return {knobs.begin(), knobs.end()};
  return {Knob::Tokens, Knob::Resident, Knob::Depth, Knob::Splits, Knob::Slack};
}

Expected<Options> Flags::getOptions() const {
  Expected<int64_t> rows = getCheckedRows();
  if (!rows)
    return rows.takeError();
  Options options{.program = program,
                  .model = model,
                  .gpus = gpus,
                  .formats = {formats.begin(), formats.end()},
                  .traffic = {batch, context, chunk},
                  .load = getLoadOptions(),
                  .inputs = getInputOptions(),
                  .checkedRows = *rows,
                  .candidateFiles = {candidates.begin(), candidates.end()},
                  .knobs = getKnobs(),
                  .output = output};
  if (Error error = check(options))
    return error;
  return options;
}

int runCommand(int argc, char **argv) {
  InitLLVM initialized(argc, argv);
  Flags flags;
  cl::HideUnrelatedOptions(
      {&flags.code, &flags.inputs, &flags.results, &flags.ofModel});
  cl::SetVersionPrinter(
      [](raw_ostream &os) { os << "mla-tune " MLAC_VERSION "\n"; });
  cl::ParseCommandLineOptions(
      argc, argv, "Finds the fastest schedules for a program or model\n");
  // A long run shows its progress, and errors come in order.
  outs().SetUnbuffered();
  Expected<Options> options = flags.getOptions();
  if (Error error = options ? tune(*options, outs()) : options.takeError()) {
    WithColor::error(errs(), "mla-tune") << toString(std::move(error)) << "\n";
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}

} // namespace mlac::tune
