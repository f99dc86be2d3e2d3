#include "test/fuzz/RoundTrip.h"

#include "dialect/Tile/Tile.h"
#include "lib/Support/Source.h"
#include "mlir/IR/OperationSupport.h"
#include "test/fuzz/Fuzzer.h"

using namespace mlir;

namespace mlac::fuzz {

/// A context frees nothing, but a new one for each input would be most of the
/// work.
static MLIRContext &getContext() {
  constexpr int kUsesPerContext = 1000;
  static std::optional<MLIRContext> context;
  static int uses = 0;
  if (uses++ % kUsesPerContext == 0) {
    context.emplace(MLIRContext::Threading::DISABLED);
    context->loadDialect<tile::TileDialect>();
  }
  return *context;
}

static OwningOpRef<ModuleOp> parse(StringRef text, MLIRContext &context) {
  auto buffer = copySource(text, "input");
  if (!buffer) {
    llvm::consumeError(buffer.takeError());
    return nullptr;
  }
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(*buffer), SMLoc());
  return parseSource(sources, context);
}

bool testRoundTrip(StringRef text, function_ref<bool(ModuleOp)> isWanted) {
  MLIRContext &context = getContext();
  std::string errors;
  ScopedDiagnosticHandler handler(
      &context, [&](Diagnostic &error) { errors += error.str() + "\n"; });
  OwningOpRef<ModuleOp> module = parse(text, context);
  if (!module || !isWanted(*module))
    return false;

  std::string printed;
  llvm::raw_string_ostream(printed) << *module;
  OwningOpRef<ModuleOp> again = parse(printed, context);
  require(bool(again), "what is printed parses", printed + "\n" + errors);
  require(OperationEquivalence::isEquivalentTo(
              *module, *again, OperationEquivalence::IgnoreLocations),
          "what is printed means the same", printed);
  return true;
}

} // namespace mlac::fuzz
