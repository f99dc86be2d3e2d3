// The command line of mla-tune. See docs/tuning.md.

#ifndef MLAC_TOOLS_MLA_TUNE_COMMAND_H
#define MLAC_TOOLS_MLA_TUNE_COMMAND_H

namespace mlac::tune {

/// Registers its options only when called, so that it can share a binary with
/// another tool.
int runCommand(int argc, char **argv);

} // namespace mlac::tune

#endif // MLAC_TOOLS_MLA_TUNE_COMMAND_H
