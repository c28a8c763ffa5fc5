/* VALGRIND_PRINTF: formats a message from the program's own va_list, and shows it in the log. */
#ifndef FINEGRIND_ENGINE_CLIENT_PRINT_H
#define FINEGRIND_ENGINE_CLIENT_PRINT_H

#include <stdint.h>

/* Formats as C's printf does, but for Valgrind's own %p and its commas under the ' flag; %e and %g
 * print as %f. Returns the message's length. */
uint64_t client_print(uint64_t format_address, uint64_t list_address);

#endif
