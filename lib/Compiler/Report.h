// What compiled kernels need of their chip.

#ifndef MLAC_LIB_COMPILER_REPORT_H
#define MLAC_LIB_COMPILER_REPORT_H

#include "lib/Support/Table.h"
#include "lib/Target/Target.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlac {

/// Warns of spills, and of what else the assembler noticed.
void warnOfSlowCode(mlir::ModuleOp kernels, const CodeObject &code);

/// A table with a row for each kernel.
class Report {
public:
  void add(llvm::StringRef function, const Target &target,
           mlir::ModuleOp kernels, const CodeObject &code);
  void print(llvm::raw_ostream &os) const { printTable(rows, os); }

private:
  std::vector<TableRow> rows{{"function", "target", "schedule", "code",
                              "threads", "registers", "spilled", "shared",
                              "resident"}};
};

} // namespace mlac

#endif // MLAC_LIB_COMPILER_REPORT_H
