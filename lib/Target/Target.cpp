#include "lib/Target/Target.h"

#include "lib/Target/AMD/AmdTarget.h"
#include "lib/Target/CPU/CpuTarget.h"
#include "lib/Target/NVIDIA/NvidiaTarget.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace mlac {

ArrayRef<const Target *> Target::getAll() {
  static const std::vector<const Target *> all = [] {
    std::vector<const Target *> targets{&getCpuTarget()};
    append_range(targets, make_pointer_range(nvidia::getTargets()));
    append_range(targets, make_pointer_range(amd::getTargets()));
    return targets;
  }();
  return all;
}

Expected<const Target &> Target::lookup(StringRef name) {
  for (const Target *target : getAll())
    if (target->getName() == name)
      return *target;
  return createStringError(
      "unknown target '" + name + "'; the targets are " +
      join(map_range(getAll(), std::mem_fn(&Target::getName)), ", "));
}

} // namespace mlac
