// The compiler's C API. Each compile has a context of its own.

#include "mlac/compiler.h"

#include "lib/Compiler/Compiler.h"
#include "lib/Support/Source.h"
#include "lib/Target/Target.h"

using namespace mlir;

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
struct mlac_options {
  mlac::CompileOptions compile;
  std::string form = "bundle";
};

struct mlac_output {
  std::string bytes;
};
// NOLINTEND(readability-identifier-naming)

//===----------------------------------------------------------------------===//
// Options
//===----------------------------------------------------------------------===//

mlac_options *mlac_options_create() { return new mlac_options(); }

void mlac_options_destroy(mlac_options *options) { delete options; }

const char *mlac_target_name(size_t index) {
  static const auto names = llvm::map_to_vector(
      mlac::Target::getAll(),
      [](const mlac::Target *target) { return target->getName().str(); });
  return index < names.size() ? names[index].c_str() : nullptr;
}

static mlac_compile_status changeIf(bool isValid, function_ref<void()> change) {
  if (!isValid)
    return MLAC_COMPILE_ERROR_ARGUMENT;
  change();
  return MLAC_COMPILE_OK;
}

mlac_compile_status mlac_options_add_target(mlac_options *options,
                                            const char *target) {
  return changeIf(options && target,
                  [&] { options->compile.targets.emplace_back(target); });
}

mlac_compile_status mlac_options_set_schedule(mlac_options *options,
                                              const char *preset) {
  return changeIf(options && preset,
                  [&] { options->compile.schedule = preset; });
}

mlac_compile_status mlac_options_add_presets(mlac_options *options,
                                             const char *path) {
  return changeIf(options && path,
                  [&] { options->compile.presetFiles.emplace_back(path); });
}

mlac_compile_status mlac_options_set_form(mlac_options *options,
                                          const char *form) {
  return changeIf(options && form, [&] { options->form = form; });
}

mlac_compile_status mlac_options_set_flags(mlac_options *options,
                                           uint32_t flags) {
  constexpr uint32_t kKnown =
      MLAC_COMPILE_SIMULATE | MLAC_COMPILE_PTX | MLAC_COMPILE_BATCH_INVARIANT;
  return changeIf(options && !(flags & ~kKnown), [&] {
    options->compile.simulate = flags & MLAC_COMPILE_SIMULATE;
    options->compile.keepPtx = flags & MLAC_COMPILE_PTX;
    options->compile.batchInvariant = flags & MLAC_COMPILE_BATCH_INVARIANT;
  });
}

//===----------------------------------------------------------------------===//
// Compiling
//===----------------------------------------------------------------------===//

static mlac_severity getSeverity(const Diagnostic &diagnostic) {
  switch (diagnostic.getSeverity()) {
  case DiagnosticSeverity::Error:
    return MLAC_SEVERITY_ERROR;
  case DiagnosticSeverity::Warning:
    return MLAC_SEVERITY_WARNING;
  case DiagnosticSeverity::Remark:
    return MLAC_SEVERITY_REMARK;
  case DiagnosticSeverity::Note:
    return MLAC_SEVERITY_NOTE;
  }
  llvm_unreachable("unknown severity");
}

static void deliver(const Diagnostic &diagnostic,
                    mlac_diagnostic_handler handler, void *user) {
  std::string message = diagnostic.str();
  mlac_diagnostic plain{.severity = getSeverity(diagnostic),
                        .message = message.c_str()};
  if (auto loc = diagnostic.getLocation()->findInstanceOf<FileLineColRange>()) {
    // A string attribute's characters end in a zero, unless there are none.
    plain.file = loc.getFilename().empty() ? "" : loc.getFilename().data();
    plain.line = loc.getStartLine();
    plain.column = loc.getStartColumn();
  }
  handler(&plain, user);
  for (const Diagnostic &note : diagnostic.getNotes())
    deliver(note, handler, user);
}

static FailureOr<std::string> compile(const mlac_options &options,
                                      StringRef name, StringRef source,
                                      MLIRContext &context) {
  Location nowhere = UnknownLoc::get(&context);
  bool isBundle = options.form == "bundle";
  if (!isBundle && (options.compile.simulate || options.compile.keepPtx))
    return emitError(nowhere, "MLAC_COMPILE_SIMULATE and MLAC_COMPILE_PTX need "
                              "the form \"bundle\"");
  auto text = mlac::copySource(source, name);
  if (!text)
    return emitError(nowhere, llvm::toString(text.takeError()));
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(*text), SMLoc());
  OwningOpRef<ModuleOp> program = mlac::parseProgram(sources, context);
  if (!program)
    return failure();
  return isBundle
             ? mlac::compileToBundle(*program, options.compile)
             : mlac::compileToText(*program, options.compile, options.form);
}

mlac_compile_status mlac_compile(const mlac_options *options, const char *name,
                                 const char *source, size_t size,
                                 mlac_diagnostic_handler handler, void *user,
                                 mlac_output **output) {
  DialectRegistry registry;
  mlac::registerDialects(registry);
  // The caller decides what runs in parallel.
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  // MLIR prints what no handler takes.
  context.getDiagEngine().registerHandler([&](Diagnostic &diagnostic) {
    if (handler)
      deliver(diagnostic, handler, user);
  });

  if (output)
    *output = nullptr;
  if (!options || !name || (!source && size > 0) || !output) {
    emitError(UnknownLoc::get(&context),
              "'options', 'name', 'source' and 'output' must not be null");
    return MLAC_COMPILE_ERROR_ARGUMENT;
  }
  FailureOr<std::string> bytes =
      compile(*options, name, {source, size}, context);
  if (failed(bytes))
    return MLAC_COMPILE_ERROR_FAILED;
  *output = new mlac_output{std::move(*bytes)};
  return MLAC_COMPILE_OK;
}

const char *mlac_output_data(const mlac_output *output) {
  return output->bytes.c_str();
}

size_t mlac_output_size(const mlac_output *output) {
  return output->bytes.size();
}

void mlac_output_destroy(mlac_output *output) { delete output; }
