#include "lib/Target/CPU/CpuTarget.h"

#include "lib/Target/CPU/HostCode.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace mlac {

/// Gives `kernel`'s name to `void(void **parameters, i32 block, i32 blocks)`,
/// which is how the runtime calls any kernel.
static void addEntryPoint(Function &kernel) {
  IRBuilder<> b(kernel.getContext());
  auto *type = FunctionType::get(
      b.getVoidTy(), {b.getPtrTy(), b.getInt32Ty(), b.getInt32Ty()}, false);
  Function *entry =
      Function::Create(type, Function::ExternalLinkage, "", kernel.getParent());
  entry->takeName(&kernel);
  kernel.setLinkage(Function::PrivateLinkage);

  b.SetInsertPoint(BasicBlock::Create(b.getContext(), "", entry));
  SmallVector<Value *> arguments;
  for (Argument &argument : drop_end(kernel.args(), 2)) {
    Value *slot = b.CreateConstGEP1_32(b.getPtrTy(), entry->getArg(0),
                                       argument.getArgNo());
    arguments.push_back(
        b.CreateLoad(argument.getType(), b.CreateLoad(b.getPtrTy(), slot)));
  }
  arguments.append({entry->getArg(1), entry->getArg(2)});
  b.CreateCall(&kernel, arguments);
  b.CreateRetVoid();
}

namespace {

class CpuTarget final : public Target {
public:
  CpuTarget() : Target("cpu", {"host"}) {}

  Flavor getFlavor() const override { return Host; }
  StringRef getAssemblyName() const override { return ""; }

  Error optimize(Module &module) const override {
    for (Function *function : to_vector(make_pointer_range(module)))
      if (!function->isDeclaration())
        addEntryPoint(*function);
    return Error::success();
  }

  Expected<CodeObject> emitObject(Module &module) const override {
    Expected<SharedObject> object = emitSharedObject(module, /*optLevel=*/2);
    if (!object)
      return object.takeError();
    return CodeObject{"host", std::move(object->bytes),
                      std::move(object->features)};
  }

  Expected<std::string> emitAssembly(Module &) const override {
    return createStringError("target 'cpu' has no assembly output");
  }
};

} // namespace

const Target &getCpuTarget() {
  static const CpuTarget target;
  return target;
}

} // namespace mlac
