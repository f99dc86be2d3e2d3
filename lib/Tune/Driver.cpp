#include "lib/Tune/Driver.h"

#include "lib/Compiler/Compiler.h"
#include "lib/Compiler/Plans.h"
#include "lib/Support/Source.h"
#include "lib/Tune/Build.h"
#include "lib/Tune/Search.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using llvm::formatv;

namespace mlac::tune {
namespace {

class Driver {
public:
  Driver(const Options &options, raw_ostream &out)
      : options(options), out(out), context(makeRegistry()),
        diagnostics(quoted, &context) {
    context.printOpOnDiagnostic(false);
  }

  Error run();

private:
  Error addWorkload(ModuleOp program, const run::InputOptions &inputs);
  Error addProgram();
  Error addModel();
  Expected<std::vector<Subject>> prepare(const Target &target);
  Error addFiles(Presets &presets, ArrayRef<std::string> paths);
  Error checkAsUsed(StringRef presets);

  const Options &options;
  raw_ostream &out;
  MLIRContext context;
  llvm::SourceMgr quoted;
  SourceMgrDiagnosticHandler diagnostics;
  std::vector<Workload> workloads;
};

} // namespace

Error Driver::addWorkload(ModuleOp program, const run::InputOptions &inputs) {
  auto alone = run::isolateFunction(program, options.load.function);
  if (!alone)
    return alone.takeError();
  return workloads.emplace_back(std::move(*alone), options.checkedRows)
      .makeArguments(inputs);
}

Error Driver::addProgram() {
  auto text = readSource(options.program);
  if (!text)
    return text.takeError();
  std::string name = (*text)->getBufferIdentifier().str();
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(**text), SMLoc());
  quoted.AddNewSourceBuffer(std::move(*text), SMLoc());
  OwningOpRef<ModuleOp> program = parseProgram(sources, context);
  if (!program)
    return makeError("'{0}' is not a valid program", name);
  if (!getLoweredTarget(*program).empty() ||
      llvm::any_of(program->getOps<func::FuncOp>(), isPlan))
    return makeError("'{0}' is already lowered; tune its source program", name);
  return addWorkload(*program, options.inputs);
}

Error Driver::addModel() {
  auto config = model::ModelConfig::read(options.model);
  if (!config)
    return config.takeError();
  if (Error error = config->shard(options.gpus))
    return error;
  out << config->describe() << "\n";
  auto formats = model::FormatTable::load(context);
  if (!formats)
    return formats.takeError();
  auto calls = listCalls(*config, options.formats, *formats, options.traffic);
  if (!calls)
    return calls.takeError();
  for (auto &[kernel, inputs] : *calls) {
    auto program = model::buildKernels(kernel, *formats);
    if (!program)
      return program.takeError();
    if (failed(verify(**program)))
      return makeError("'{0}' is not a valid kernel", kernel.name.str());
    out << "Making inputs for " << kernel.name.str() << "\n";
    inputs.seed = options.inputs.seed;
    if (Error error = addWorkload(**program, inputs))
      return error;
  }
  return Error::success();
}

Error Driver::addFiles(Presets &presets, ArrayRef<std::string> paths) {
  for (StringRef path : paths)
    if (failed(presets.addFile(path, &context)))
      return makeError("'{0}' is not a valid file of presets", path);
  return Error::success();
}

/// A mistyped condition would otherwise drop a candidate in silence.
static Error checkApply(Presets &candidates, ArrayRef<Subject> subjects,
                        const Target &target) {
  DenseSet<Operation *> used;
  for (const Subject &subject : subjects)
    used.insert_range(candidates.list(target, subject.ops.front()));
  for (tile::PresetOp preset : candidates.getAll())
    if (!used.contains(preset))
      emitWarning(preset.getLoc(), "this candidate applies to no op here");
  return used.empty() ? makeError("none of --candidates applies on {0}",
                                  target.getName())
                      : Error::success();
}

Expected<std::vector<Subject>> Driver::prepare(const Target &target) {
  Presets candidates;
  if (Error error = addFiles(candidates, options.candidateFiles))
    return error;
  if (Error error = options.model.empty() ? addProgram() : addModel())
    return error;
  // In the compiler's order. Only a user's one program has presets of its own.
  Presets presets;
  OwningOpRef<ModuleOp> copy = workloads.front().getProgram().clone();
  presets.takeFrom(*copy->getBody());
  if (Error error = addFiles(presets, options.load.presetFiles))
    return error;
  if (failed(presets.addBuiltIn(&context)))
    return makeError("the built-in presets are not valid");

  bool hasOwn = !options.candidateFiles.empty();
  Expected<std::vector<Subject>> subjects =
      findSubjects(workloads, presets, hasOwn ? candidates : presets, target);
  if (!subjects)
    return subjects;
  if (subjects->empty())
    return makeError("there is nothing to tune: only attention and index "
                     "scores take presets");
  if (hasOwn)
    if (Error error = checkApply(candidates, *subjects, target))
      return error;
  return subjects;
}

/// Candidates ran alone. With `presets`, each is one variant among others.
Error Driver::checkAsUsed(StringRef presets) {
  std::vector<std::string> programs;
  for (const Workload &workload : workloads) {
    OwningOpRef<ModuleOp> program = workload.getProgram().clone();
    if (failed(parseSourceString(presets, program->getBody(), &context)))
      return makeError("the tuned presets are not valid");
    programs.push_back(printProgram(*program));
  }
  std::vector<Build> builds = buildAll(programs, options.load);
  for (auto [workload, build] : llvm::zip_equal(workloads, builds)) {
    Expected<run::Call> call = build.loaded ? workload.createCall(*build.loaded)
                                            : makeError("{0}", build.message);
    Expected<std::string> fault =
        call ? workload.findFault(*call) : toString(call.takeError());
    if (!fault)
      return fault.takeError();
    if (!fault->empty())
      return makeError("with the tuned presets, '{0}' fails: {1}",
                       workload.getFunction().getName(), *fault);
  }
  return Error::success();
}

/// Tuning takes minutes, so a mistyped path should not wait for its end.
static Error checkOutput(const Options &options) {
  namespace fs = llvm::sys::fs;
  StringRef path = options.output;
  if (path.empty())
    return Error::success();
  StringRef parent = llvm::sys::path::parent_path(path);
  StringRef folder = parent.empty() ? "." : parent;
  if (fs::is_directory(path))
    return makeError("cannot write '{0}': it is a folder", path);
  if (!fs::is_directory(folder))
    return makeError("cannot write '{0}': there is no folder '{1}'", path,
                     folder);
  if (!fs::can_write(folder))
    return makeError("cannot write '{0}': permission denied", path);

  std::vector inputs{options.program,
                     model::ModelConfig::findFile(options.model)};
  for (const auto *files : {&options.candidateFiles, &options.load.presetFiles,
                            &options.inputs.files})
    llvm::append_range(inputs, *files);
  return checkOutputs(options.output, inputs);
}

Error Driver::run() {
  Expected<run::Place> place = run::choosePlace(options.load);
  if (!place)
    return place.takeError();
  Expected<const Target &> target = Target::lookup(place->target);
  if (!target)
    return target.takeError();
  if (place->isSimulated() && !options.load.simulate)
    return makeError("no GPU here runs {0}; --simulate checks its candidates "
                     "without timing them",
                     place->target);
  if (Error error = checkOutput(options))
    return error;
  Expected<std::vector<Subject>> subjects = prepare(*target);
  if (!subjects)
    return subjects.takeError();

  // An op with one schedule compiles to one kernel, and not to each variant's.
  for (const Subject &subject : *subjects)
    subject.assign(subject.getDefault());
  std::string presets =
      "// Written by mla-tune. Pass it as --presets, or in MLAC_PRESETS.\n";
  size_t wrong = 0;
  for (auto [index, subject] : llvm::enumerate(*subjects)) {
    out << formatv("[{0}/{1}] {2}: {3}\n", index + 1, subjects->size(),
                   place->target, subject.describe());
    for (const Workload *workload : subject.workloads)
      out << "  on " << workload->describe() << "\n";
    Expected<Outcome> outcome = search(
        subject, {options.load, options.knobs, !place->isSimulated()}, out);
    if (!outcome)
      return outcome.takeError();
    if (!place->isSimulated())
      out << outcome->summary << "\n";
    wrong += outcome->wrong;
    subject.assign(outcome->winner.schedule);
    // A default is written too, so that no other winner takes its calls.
    presets += "\n" + subject.printPreset(*target, outcome->winner.schedule,
                                          outcome->summary);
  }

  if (!options.output.empty()) {
    for (const Subject &subject : *subjects)
      subject.assign(nullptr);
    out << "Checking the presets together\n";
    if (Error error = checkAsUsed(presets))
      return error;
    if (Error error = writeOutput(options.output, presets))
      return error;
    out << "Wrote " << options.output << "\n";
  }
  if (wrong)
    return makeError("wrong results came from {0} of the candidates; none of "
                     "those was chosen",
                     wrong);
  return Error::success();
}

Error tune(const Options &options, raw_ostream &out) {
  return Driver(options, out).run();
}

} // namespace mlac::tune
