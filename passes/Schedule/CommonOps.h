// The scalars that a kernel starts with, which all its roles share.

#ifndef MLAC_PASSES_SCHEDULE_COMMONOPS_H
#define MLAC_PASSES_SCHEDULE_COMMONOPS_H

#include "mlir/IR/Block.h"

namespace mlac {

/// Moves them from `body` to `common`, as their code may be too long to repeat
/// in each role.
void takeCommonOps(mlir::Block &body, mlir::Block &common);

/// Makes each work item read what it needs of `common`'s table itself, so that
/// no register holds that all through the kernel.
void readPerItem(mlir::Block &common);

} // namespace mlac

#endif // MLAC_PASSES_SCHEDULE_COMMONOPS_H
