#include "lib/Target/BackEnd.h"

#include "lib/Target/GlobalOption.h"
#include "lib/Target/Tools.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace mlac {

static Expected<std::unique_ptr<TargetMachine>>
createMachine(const BackEnd &backEnd) {
  initializeBackEnds();
  Triple triple(backEnd.triple);
  std::string error;
  const llvm::Target *target = TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return createStringError(error);
  TargetOptions options;
  options.FunctionSections = backEnd.separatesFunctions;
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      triple, backEnd.processor, backEnd.features, options, Reloc::PIC_,
      std::nullopt, backEnd.level));
}

Error BackEnd::optimize(Module &module) const {
  GlobalOption::Scope scope(option);
  Expected<std::unique_ptr<TargetMachine>> machine = createMachine(*this);
  if (!machine)
    return machine.takeError();
  module.setTargetTriple((*machine)->getTargetTriple());
  module.setDataLayout((*machine)->createDataLayout());

  for (Function &function : module)
    if (!function.isDeclaration())
      function.addFnAttr("target-cpu", processor);

  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(machine->get());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);

  ModulePassManager passes;
  if (Error error = builder.parsePassPipeline(passes, pipeline))
    return error;
  return catchErrors(module.getContext(), [&] { passes.run(module, modules); });
}

Expected<std::string> BackEnd::emit(Module &module,
                                    CodeGenFileType type) const {
  GlobalOption::Scope scope(option);
  Expected<std::unique_ptr<TargetMachine>> machine = createMachine(*this);
  if (!machine)
    return machine.takeError();
  SmallString<0> code;
  raw_svector_ostream stream(code);
  legacy::PassManager passes;
  if ((*machine)->addPassesToEmitFile(passes, stream, nullptr, type))
    return createStringError("LLVM cannot emit code for " + processor);
  if (Error error =
          catchErrors(module.getContext(), [&] { passes.run(module); }))
    return createStringError("cannot generate code for " + processor + ": " +
                             toString(std::move(error)));
  return std::string(code);
}

} // namespace mlac
