#include "tools/mla-tune/Command.h"

int main(int argc, char **argv) { return mlac::tune::runCommand(argc, argv); }
