// Adds mlac's dialects and passes to MLIR's own `mlir-opt`.

#include "lib/Calls/Calls.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "passes/Passes.h"

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "mlac", MLAC_VERSION,
          [](mlir::DialectRegistry *registry) {
            registry->insert<mlac::mla::MLADialect, mlac::tile::TileDialect>();
            mlac::registerCalls(*registry);
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "mlac", MLAC_VERSION, mlac::registerPasses};
}
