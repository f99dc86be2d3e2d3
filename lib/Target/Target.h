// A target: what a chip can do, and how its code is made.

#ifndef MLAC_LIB_TARGET_TARGET_H
#define MLAC_LIB_TARGET_TARGET_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/VersionTuple.h"

namespace mlac {

class GpuTarget;

/// What the assembler reports of one kernel.
struct KernelResources {
  int64_t registers = 0;
  int64_t spilledBytes = 0;
};

struct CodeObject {
  /// One of the bundle format's object kinds.
  std::string kind;
  std::string bytes;
  /// The host's processor extensions that the code needs.
  std::vector<std::string> features;
  /// The least version of CUDA or ROCm that loads it; empty on the host.
  llvm::VersionTuple driver;
  /// By kernel name. Empty if no assembler ran.
  llvm::StringMap<KernelResources> resources;
  /// Signs that the code is right but slower than it should be.
  std::vector<std::string> warnings;
};

class Target {
public:
  Target(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> features)
      : name(name), features(features) {}
  virtual ~Target() = default;

  static llvm::ArrayRef<const Target *> getAll();
  /// Fails with a message that lists the targets.
  static llvm::Expected<const Target &> lookup(llvm::StringRef name);

  llvm::StringRef getName() const { return name; }

  /// Presets choose among targets by these words.
  bool hasFeature(llvm::StringRef feature) const {
    return llvm::is_contained(features, feature);
  }

  virtual const GpuTarget *asGpu() const { return nullptr; }

  /// The form of LLVM IR that this target takes.
  enum Flavor { Host, NVVM, ROCDL };
  virtual Flavor getFlavor() const = 0;

  /// Brings `module` to the form that the `emit` functions take.
  virtual llvm::Error optimize(llvm::Module &module) const = 0;
  virtual llvm::Expected<CodeObject> emitObject(llvm::Module &module) const = 0;
  virtual llvm::Expected<std::string>
  emitAssembly(llvm::Module &module) const = 0;

  /// Code that the driver compiles, if the target has such a form.
  virtual llvm::Expected<CodeObject> emitPortable(llvm::Module &module) const {
    return emitObject(module);
  }

  /// What `emitAssembly` writes, such as "ptx"; empty if it writes nothing.
  virtual llvm::StringRef getAssemblyName() const = 0;

private:
  llvm::StringRef name;
  llvm::SmallVector<llvm::StringRef> features;
};

} // namespace mlac

#endif // MLAC_LIB_TARGET_TARGET_H
