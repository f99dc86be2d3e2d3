// The command line of mla-run. See docs/tools.md.

#ifndef MLAC_TOOLS_MLA_RUN_COMMAND_H
#define MLAC_TOOLS_MLA_RUN_COMMAND_H

namespace mlac::run {

/// Returns the exit status.
int runCommand(int argc, char **argv);

} // namespace mlac::run

#endif // MLAC_TOOLS_MLA_RUN_COMMAND_H
