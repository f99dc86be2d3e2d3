// From LLVM IR to a linked code object.

#include "lib/Target/AMD/AmdTarget.h"

#include "lib/Target/Tools.h"
#include "llvm/BinaryFormat/MsgPackDocument.h"
#include "llvm/Object/ELF.h"

using namespace llvm;

namespace mlac::amd {

Error AmdTarget::optimize(Module &module) const {
  // The layout of the hidden arguments depends on this version.
  module.setModuleFlag(Module::Error, "amdhsa_code_object_version", 500);
  // Otherwise a launch would set up a heap and a channel to the host.
  for (Function &function : module)
    if (!function.isDeclaration())
      for (StringRef unused :
           {"hostcall-ptr", "heap-ptr", "multigrid-sync-arg", "default-queue",
            "completion-action", "queue-ptr", "dispatch-ptr", "dispatch-id"})
        function.addFnAttr(("amdgpu-no-" + unused).str());
  return backEnd.optimize(module);
}

Expected<std::string> AmdTarget::emitAssembly(Module &module) const {
  return backEnd.emit(module, CodeGenFileType::AssemblyFile);
}

static void readKernels(StringRef metadata, CodeObject &code) {
  msgpack::Document document;
  if (!document.readFromBlob(metadata, /*Multi=*/false))
    return;
  for (msgpack::DocNode &node :
       document.getRoot().getMap()["amdhsa.kernels"].getArray()) {
    msgpack::MapDocNode &kernel = node.getMap();
    code.resources[kernel[".name"].getString()] = {
        int64_t(kernel[".vgpr_count"].getUInt()),
        int64_t(kernel[".private_segment_fixed_size"].getUInt())};
  }
}

/// Takes resources from the note that LLVM writes for the loader.
static Error readResources(CodeObject &code) {
  auto file = cantFail(object::ELF64LEFile::create(code.bytes));
  for (const auto &section : cantFail(file.sections())) {
    if (section.sh_type != ELF::SHT_NOTE)
      continue;
    Error error = Error::success();
    for (auto note : file.notes(section, error))
      if (note.getType() == ELF::NT_AMDGPU_METADATA)
        readKernels(note.getDescAsStringRef(section.sh_addralign), code);
    if (error)
      return error;
  }
  return Error::success();
}

Expected<CodeObject> AmdTarget::emitObject(Module &module) const {
  Expected<std::string> object =
      backEnd.emit(module, CodeGenFileType::ObjectFile);
  if (!object)
    return object.takeError();
  Expected<ScratchFolder> folder = ScratchFolder::create();
  if (!folder)
    return folder.takeError();
  std::string input = *folder / "kernel.o", output = *folder / "kernel.hsaco";
  // The first major releases that know each chip.
  CodeObject code{.kind = "hsaco",
                  .driver = VersionTuple(isCdna4OrLater() ? 7 : 6, 0)};
  if (Error error = writeFile(input, *object))
    return error;
  if (Error error = linkSharedObject({input.c_str(), "-o", output.c_str()}))
    return error;
  if (Error error = readFile(output).moveInto(code.bytes))
    return error;
  if (Error error = readResources(code))
    return error;
  return code;
}

} // namespace mlac::amd
