/* The entry point of each command. argv[0] is the command's name; the result is the exit status. */
#ifndef FINEGRIND_CLI_COMMANDS_H
#define FINEGRIND_CLI_COMMANDS_H

enum {
    STATUS_OK = 0,
    STATUS_BAD_INPUT = 1,
    STATUS_BAD_USAGE = 2
};

#endif
