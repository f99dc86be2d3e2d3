// Splits the text of inline PTX into statements and operands.

#ifndef MLAC_LIB_INSTRUMENT_PTXPARSER_H
#define MLAC_LIB_INSTRUMENT_PTXPARSER_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <optional>

namespace mlac::sim {

struct PtxStatement {
  /// Registers and numbers: several for `{a, b}` or `a|b`, and for an address
  /// the terms of its sum.
  struct Operand {
    llvm::SmallVector<llvm::StringRef> terms;
    bool isAddress = false;
  };

  /// The predicate after `@`, with its `!` if it has one.
  llvm::StringRef guard;
  /// With its qualifiers; `.reg` for a declaration, whose first operand is a
  /// type.
  llvm::StringRef opcode;
  llvm::SmallVector<Operand, 4> operands;
  /// Whether branches around it ran it until its first operand was true.
  bool repeats = false;
};

/// Fails on any control flow but a loop that retries one instruction.
std::optional<llvm::SmallVector<PtxStatement, 4>>
parsePtx(llvm::StringRef text);

} // namespace mlac::sim

#endif // MLAC_LIB_INSTRUMENT_PTXPARSER_H
