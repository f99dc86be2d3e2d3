// Tells the schedules that the user wrote or named from the compiler's own
// choices. Only of the former is a warning any use.

#ifndef MLAC_LIB_COMPILER_USERSCHEDULES_H
#define MLAC_LIB_COMPILER_USERSCHEDULES_H

#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringSet.h"

namespace mlac {

/// Their names, for each function.
using UserSchedules = llvm::StringMap<llvm::StringSet<>>;

/// Has `passes` fill `found` as it selects schedules. `requested` is the preset
/// for ops that name none.
void recordUserSchedules(mlir::PassManager &passes, llvm::StringRef requested,
                         UserSchedules &found);

} // namespace mlac

#endif // MLAC_LIB_COMPILER_USERSCHEDULES_H
