#include "lib/Model/Definitions.h"

#include "lib/Support/Source.h"

using namespace mlir;

namespace mlac::model {

llvm::Expected<std::vector<Definition>>
parseDefinitions(ArrayRef<DataFile> files, MLIRContext &context) {
  std::vector<Definition> definitions;
  for (auto [path, text] : files) {
    llvm::SourceMgr sources;
    sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text, path),
                               SMLoc());
    AsmParserState state;
    OwningOpRef<ModuleOp> module = parseSource(sources, context, &state);
    if (!module || !module->getBody()->empty())
      return llvm::createStringError(
          "'" + path + "' must be a list of definitions, '#name = attribute'");
    for (const auto &alias : state.getAttributeAliasDefs()) {
      auto earlier =
          std::ranges::find(definitions, alias.name, &Definition::name);
      if (earlier != definitions.end())
        return llvm::createStringError("'" + path + "' defines '" + alias.name +
                                       "', which '" + earlier->path +
                                       "' already defines");
      definitions.push_back({alias.name.str(), alias.value, path.str()});
    }
  }
  return definitions;
}

} // namespace mlac::model
