/* Keeps a program's translations on disk for its next run, which then starts as if it had run that
 * code before and counted nothing. The program's memory has the same addresses each time, so the
 * code and its tables are kept as they are.
 *
 * The recorder vouches for the file and for the objects that it names (recorder/kept_file.h). The
 * code of one that is mapped elsewhere this time is retired (linux/regions.h). */
#ifndef FINEGRIND_ENGINE_KEPT_CODE_H
#define FINEGRIND_ENGINE_KEPT_CODE_H

#include <stdbool.h>
#include <stdint.h>

/* Before the first thread is made. If this fails the engine must start again, and is then offered
 * no file. */
bool kept_code_restore(void);

/* Once turns are metered, a thread must visit the engine at the same moments in every run. So all
 * code is then dropped, kept or not. Call this before the cache is checked for being full. */
void kept_code_note_turns(void);

/* Just before life_exit, with all threads stopped. Does nothing unless saving is worth while. */
void kept_code_offer(void);

/* A region's `origin`, for a file that is mapped with its first byte at `base`. */
uint64_t kept_code_origin(int file, uint64_t base);

#endif
