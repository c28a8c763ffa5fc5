/* Sends output that is longer than the terminal through the user's pager. */
#ifndef FINEGRIND_CLI_PAGER_H
#define FINEGRIND_CLI_PAGER_H

/* Does nothing unless standard output is a terminal, or if it was called before. Otherwise `stdout`
 * and `stderr` become other streams, and exit() waits for the pager. Descriptor 1 stays the
 * terminal. If the user leaves the pager early, the rest is dropped and the exit status stands. */
void pager_start(void);

#endif
