#ifndef MLAC_PASSES_SCHEDULE_ROLEBUILDER_H
#define MLAC_PASSES_SCHEDULE_ROLEBUILDER_H

#include "passes/Schedule/Roles.h"

namespace mlac {

/// Tiles that pass between roles, with the op that declares their channel.
struct Channel : Transfer {
  mlir::Block *getBlock() const { return stage->getBlock(); }

  tile::ChannelOp op;
};

/// Emits `role`'s part of `body`. Values from outside `body` are used as they
/// are.
void emitRole(Emitter &b, const Role &role,
              llvm::MutableArrayRef<Channel> channels, mlir::Block &body);

} // namespace mlac

#endif // MLAC_PASSES_SCHEDULE_ROLEBUILDER_H
