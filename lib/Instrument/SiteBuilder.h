// Emits a kernel's calls to the simulator, and the table that describes them.

#ifndef MLAC_LIB_INSTRUMENT_SITEBUILDER_H
#define MLAC_LIB_INSTRUMENT_SITEBUILDER_H

#include "runtime/Simulator/Image.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/ValueHandle.h"

namespace mlac::sim {

/// One instruction to run in the simulator. See Site for the order of its
/// frame.
struct ModelCall {
  /// A null value is a slot that the model only writes.
  struct Operand {
    llvm::Value *value = nullptr;
    /// Set for the slots to read back.
    llvm::Type *resultType = nullptr;
  };

  std::string instruction;
  llvm::SmallVector<Operand> tied;
  llvm::SmallVector<Operand> operands;
  /// An i1, or null for an instruction that always runs.
  llvm::Value *guard = nullptr;
  bool repeats = false;
};

class SiteBuilder : public llvm::IRBuilder<> {
public:
  /// `entry` has the signature of Image::entry.
  explicit SiteBuilder(llvm::Function &entry);

  /// Returns the values read back, in frame order. Calls within a basic block
  /// must be emitted in program order.
  llvm::SmallVector<llvm::Value *> emitModelCall(const ModelCall &call);

  /// Returns the host pointer for a checked access through a generic pointer.
  llvm::Value *emitAccess(llvm::StringRef instruction, AccessKind kind,
                          llvm::Value *pointer, llvm::Value *size,
                          llvm::Align alignment);

  /// Completes the table of sites and returns it.
  llvm::GlobalVariable *finish();

private:
  llvm::Constant *addSite(llvm::StringRef instruction, size_t tiedCount,
                          size_t operandCount, bool repeats);
  llvm::Constant *getString(llvm::StringRef text);
  unsigned countSlots(const ModelCall::Operand &operand) const;
  void storeSlot(unsigned index, llvm::Value *value);
  llvm::Value *loadSlot(unsigned index, llvm::Type *type);

  llvm::Function &entry;
  llvm::StructType *siteType;
  llvm::GlobalVariable *table;
  llvm::SmallVector<llvm::Constant *> sites;
  llvm::StringMap<llvm::Constant *> strings;

  /// All calls share one frame. Knowing what it holds lets an accumulator go
  /// through a chain of instructions without being copied.
  llvm::AllocaInst *frame;
  /// The value that starts in each slot. Wide ones are not tracked.
  llvm::SmallVector<llvm::Value *> contents;
  llvm::BasicBlock *contentsBlock = nullptr;
  llvm::SmallVector<llvm::WeakTrackingVH> loads;
};

} // namespace mlac::sim

#endif // MLAC_LIB_INSTRUMENT_SITEBUILDER_H
