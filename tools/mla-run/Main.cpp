#include "tools/mla-run/Command.h"

int main(int argc, char **argv) { return mlac::run::runCommand(argc, argv); }
