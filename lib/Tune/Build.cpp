#include "lib/Tune/Build.h"

#include "lib/Compiler/Compiler.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/ThreadPool.h"

using namespace mlir;

namespace mlac::tune {

DialectRegistry makeRegistry() {
  DialectRegistry registry;
  registerDialects(registry);
  return registry;
}

std::string printProgram(ModuleOp program) {
  std::string text;
  llvm::raw_string_ostream os(text);
  program.print(os);
  return text;
}

/// A context of its own keeps a build's diagnostics apart from the others'.
static Build build(StringRef text, const run::LoadOptions &options) {
  MLIRContext context(makeRegistry(), MLIRContext::Threading::DISABLED);
  std::string error, warning;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    bool isError = diagnostic.getSeverity() == DiagnosticSeverity::Error;
    if (std::string &first = isError ? error : warning; first.empty())
      first = StringRef(diagnostic.str()).split('\n').first;
  });
  auto program = parseSourceString<ModuleOp>(text, &context);
  if (!program)
    return {std::nullopt, error};
  llvm::Expected<run::Loaded> loaded = run::loadFromProgram(*program, options);
  if (loaded)
    return {std::move(*loaded), warning};
  std::string summary = toString(loaded.takeError());
  return {std::nullopt, error.empty() ? summary : error};
}

std::vector<Build> buildAll(ArrayRef<std::string> programs,
                            const run::LoadOptions &options) {
  std::vector<Build> builds(programs.size());
  llvm::DefaultThreadPool pool;
  for (size_t index : llvm::seq(programs.size()))
    pool.async([&, index] { builds[index] = build(programs[index], options); });
  pool.wait();
  return builds;
}

} // namespace mlac::tune
