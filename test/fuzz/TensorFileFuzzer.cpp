// Reads a safetensors file, and each element of its tensors.

#include "lib/Harness/TensorFile.h"
#include "test/fuzz/MemoryFile.h"

bool mlac::fuzz::testInput(std::string_view input) {
  static mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  std::string bytes =
      input.starts_with('{') ? prefixHeaderSize(input) : std::string(input);
  auto tensors = run::readTensorFile(MemoryFile(bytes).getPath(), context);
  if (!tensors) {
    llvm::consumeError(tensors.takeError());
    return false;
  }
  size_t total = 0;
  for (const auto &[name, tensor] : *tensors) {
    total += tensor.getBytes().size();
    for (int64_t offset = 0; offset < tensor.getSize(); ++offset)
      tensor.get(offset);
  }
  require(total <= bytes.size(), "the tensors are no larger than their file");
  return true;
}
