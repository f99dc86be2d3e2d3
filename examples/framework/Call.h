// The framework's side of `mla_rt.call`. It needs only mlac's runtime.

#ifndef NN_CALL_H
#define NN_CALL_H

#include "mlac/runtime.h"

namespace nn {

/// Runs a program of `bundle` on the CPU, and ends the process if it cannot.
void callProgram(mlac_bundle *bundle, const char *program,
                 mlac_value *arguments, size_t argumentCount,
                 mlac_value *results, size_t resultCount);

} // namespace nn

#endif // NN_CALL_H
