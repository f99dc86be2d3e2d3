// Runs a GPU target's code on host tensors, in the simulator.

#ifndef MLAC_RUNTIME_HOST_SIMULATEDMODULE_H
#define MLAC_RUNTIME_HOST_SIMULATEDMODULE_H

#include "runtime/Device.h"

namespace mlac::runtime {

std::unique_ptr<Module> loadInSimulator(const CodeObject &object);

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_HOST_SIMULATEDMODULE_H
