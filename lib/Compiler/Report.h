// What compiled kernels need of their chip.

#ifndef MLAC_LIB_COMPILER_REPORT_H
#define MLAC_LIB_COMPILER_REPORT_H

#include "lib/Support/Table.h"
#include "lib/Target/Target.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringSet.h"

namespace mlac {

/// Warns of spills, and of what else the assembler noticed, in the kernels that
/// have one of these schedules.
void warnOfSlowCode(mlir::ModuleOp kernels, const CodeObject &code,
                    const llvm::StringSet<> &schedules);

/// A table with a row for each kernel, then a note for each sign of slow code.
class Report {
public:
  void add(llvm::StringRef function, const Target &target,
           mlir::ModuleOp kernels, const CodeObject &code);
  void print(llvm::raw_ostream &os) const;

private:
  std::vector<TableRow> rows{{"function", "target", "schedule", "code",
                              "threads", "registers", "spilled", "shared",
                              "resident"}};
  std::string notes;
};

} // namespace mlac

#endif // MLAC_LIB_COMPILER_REPORT_H
