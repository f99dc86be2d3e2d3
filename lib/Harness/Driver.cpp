#include "lib/Harness/Driver.h"

#include "lib/Compiler/Compiler.h"
#include "lib/Compiler/Plans.h"
#include "lib/Harness/Call.h"
#include "lib/Harness/Check.h"
#include "lib/Harness/TensorFile.h"
#include "lib/Harness/Timeline.h"
#include "lib/Support/Source.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using llvm::formatv;

namespace mlac::run {
namespace {

/// A parsed `.mlir` file, whose diagnostics quote its text.
struct Program {
  explicit Program(MLIRContext &context) : diagnostics(sources, &context) {}

  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler diagnostics;
  OwningOpRef<ModuleOp> module;
};

class Driver {
public:
  Driver(const Options &options, raw_ostream &out)
      : options(options), out(out) {
    DialectRegistry registry;
    registerDialects(registry);
    context.appendDialectRegistry(registry);
    context.printOpOnDiagnostic(false);
  }

  Error run();

private:
  Error parse(StringRef path);
  Error load();
  Error findReference();
  Error makeArguments();
  Error reportTime(Call &call, std::optional<double> flops);
  Error reportTrace(Call &call, const Tensor &records);
  Error check(ArrayRef<NamedTensor> outputs,
              const reference::Evaluation &expected);

  const Options &options;
  raw_ostream &out;
  MLIRContext context;
  std::optional<Program> program;
  Loaded loaded{};
  Signature signature;
  /// What the loaded code should compute, if that is known.
  func::FuncOp function;
  /// Else its plan, if the file is lowered.
  func::FuncOp plan;
  std::vector<NamedTensor> arguments;
  /// Empty unless the function is traced.
  std::vector<std::string> traceNames;
};

} // namespace

static bool isBundle(StringRef path) {
  constexpr StringLiteral kMagic = "MLACBNDL";
  // A pipe can be read only once.
  if (!llvm::sys::fs::is_regular_file(path))
    return false;
  auto start = llvm::MemoryBuffer::getFileSlice(path, kMagic.size(), 0);
  return path.ends_with(".mlab") || (start && (*start)->getBuffer() == kMagic);
}

Error Driver::parse(StringRef path) {
  program.emplace(context);
  if (Error error = openSource(path, program->sources))
    return error;
  program->module = parseProgram(program->sources, context);
  return program->module ? Error::success()
                         : makeError("'{0}' is not a valid program", path);
}

Error Driver::load() {
  LoadOptions load = options.load;
  if (!options.traceFile.empty())
    load.traceNames = &traceNames;
  if (!isBundle(options.file)) {
    if (Error error = parse(options.file))
      return error;
    return loadFromProgram(*program->module, load).moveInto(loaded);
  }
  if (options.check && options.referenceFile.empty())
    return makeError("a bundle does not hold its program; use --check=FILE");
  return loadFromBundle(options.file, load).moveInto(loaded);
}

static bool haveTypes(ArrayRef<Operand> operands, TypeRange types) {
  return llvm::equal(operands, types, [](const Operand &operand, Type type) {
    return getElementTypeOrSelf(operand.type) == getElementTypeOrSelf(type) &&
           !isa<UnrankedTensorType, UnrankedMemRefType>(type) &&
           succeeded(verifyCompatibleShape(operand.type, type));
  });
}

static bool writeTheSame(ArrayRef<Operand> arguments, func::FuncOp function) {
  return llvm::equal(arguments, function.getArgumentTypes(),
                     [](const Operand &argument, Type type) {
                       return argument.isWritten == isa<MemRefType>(type);
                     });
}

Error Driver::findReference() {
  if (isBundle(options.referenceFile))
    return makeError("--check={0}: expected a program, not a bundle",
                     options.referenceFile);
  if (!options.referenceFile.empty())
    if (Error error = parse(options.referenceFile))
      return error;
  if (!program)
    return Error::success();

  StringRef name = mlac_function_name(loaded.getFunction());
  function = program->module->lookupSymbol<func::FuncOp>(name);
  if (!function || function.isExternal())
    return makeError("'{0}' defines no function '{1}'", options.referenceFile,
                     name);
  if (isPlan(function)) {
    plan = std::exchange(function, nullptr);
    if (!options.check)
      return Error::success();
    return makeError("--check needs a program at the Model level, but '{0}' is "
                     "lowered; name its source program with --check=FILE",
                     options.referenceFile.empty() ? options.file
                                                   : options.referenceFile);
  }
  if (!haveTypes(signature.arguments, function.getArgumentTypes()) ||
      !haveTypes(signature.results, function.getResultTypes()) ||
      !writeTheSame(signature.arguments, function))
    return makeError("'{0}' has another signature in '{1}' than in '{2}'", name,
                     options.referenceFile, options.file);
  return Error::success();
}

Error Driver::makeArguments() {
  auto inputs = makeInputs(signature.arguments, function, options.inputs, plan);
  if (!inputs)
    return inputs.takeError();
  for (auto [operand, input] : llvm::zip_equal(signature.arguments, *inputs)) {
    bool isTensor = isa<TensorType>(operand.type);
    out << formatv("  {0}: {1}, {2}\n", operand.name,
                   isTensor ? input.value.getType() : operand.type,
                   input.origin);
    arguments.push_back({operand.name, input.value});
  }
  if (options.inputsFile.empty())
    return Error::success();
  return writeTensorFile(options.inputsFile, arguments);
}

Error Driver::reportTime(Call &call, std::optional<double> flops) {
  if (loaded.isSimulated()) {
    out << "time: not measured in the simulator\n";
    return Error::success();
  }
  auto timing = call.time();
  if (!timing)
    return timing.takeError();
  auto [seconds, launches] = *timing;
  out << formatv("time: {0:f3} ms, the median of {1} launches", seconds * 1e3,
                 launches);
  if (flops)
    out << llvm::format("; %.3g TFLOP/s", *flops / seconds / 1e12);
  out << "\n";
  return Error::success();
}

/// On a GPU, traces the last of many calls, so that the host is ahead of it.
Error Driver::reportTrace(Call &call, const Tensor &records) {
  constexpr size_t kWarmUpCalls = 100;
  if (!loaded.isSimulated())
    if (Error error = call.timeBatch(kWarmUpCalls).takeError())
      return error;
  if (Error error = call.refreshLastResult())
    return error;
  ArrayRef<char> bytes = records.getBytes();
  Timeline timeline({reinterpret_cast<const int64_t *>(bytes.data()),
                     bytes.size() / sizeof(int64_t)},
                    traceNames);
  if (loaded.isSimulated())
    out << "the simulator's timer only counts its readings\n";
  timeline.summarize(out);
  return llvm::writeToOutput(options.traceFile, [&](raw_ostream &os) {
    timeline.writeJson(os);
    return Error::success();
  });
}

Error Driver::check(ArrayRef<NamedTensor> outputs,
                    const reference::Evaluation &expected) {
  SmallVector<StringRef> failures;
  for (const auto &[name, rows, verdict] : judge(function, outputs, expected)) {
    out << formatv("{0}: {1} on {2} rows: {3}\n", name,
                   verdict.passed ? "right" : "WRONG", rows,
                   verdict.description);
    if (!verdict.passed)
      failures.push_back(name);
  }
  if (!failures.empty())
    return makeError("check failed for {0}", llvm::join(failures, ", "));
  out << "check passed\n";
  return Error::success();
}

Error Driver::run() {
  std::vector inputs{options.file, options.referenceFile};
  llvm::append_range(inputs, options.inputs.files);
  llvm::append_range(inputs, options.load.presetFiles);
  if (Error error = checkOutputs(
          {options.inputsFile, options.resultsFile, options.traceFile}, inputs))
    return error;
  if (Error error = load())
    return error;
  signature = getSignature(loaded.getFunction(), context);
  std::vector<Operand> allResults = signature.results;
  if (!traceNames.empty())
    signature.results.pop_back();
  if (Error error = findReference())
    return error;

  StringRef place = loaded.device.kind == MLAC_HOST ? "host" : "GPU";
  out << formatv("{0} for {1}, {2}\n", mlac_function_name(loaded.getFunction()),
                 mlac_function_target(loaded.getFunction()),
                 loaded.isSimulated() ? "in the simulator" : "on the " + place);
  if (Error error = makeArguments())
    return error;

  Expected<Call> call =
      Call::create(loaded.callable, loaded.device, arguments, allResults);
  if (!call)
    return call.takeError();
  Expected<std::vector<NamedTensor>> results = call->run();
  if (!results)
    return results.takeError();
  if (!traceNames.empty()) {
    if (Error error = reportTrace(*call, results->back().tensor))
      return error;
    results->pop_back();
  }
  if (!options.resultsFile.empty())
    if (Error error = writeTensorFile(options.resultsFile, *results))
      return error;

  std::optional<reference::Evaluation> expected;
  if (function && (options.check || options.time)) {
    if (Error error =
            interpret(function, arguments,
                      options.check ? options.checkedRows : 0, *results)
                .moveInto(expected))
      return error;
  }
  if (options.time)
    if (Error error = reportTime(
            *call, expected ? std::optional(expected->flops) : std::nullopt))
      return error;
  return options.check ? check(*results, *expected) : Error::success();
}

Error run(const Options &options, raw_ostream &out) {
  return Driver(options, out).run();
}

} // namespace mlac::run
