/* The rules that lead from a function's registers to its caller's. */
#ifndef FINEGRIND_SYMBOLS_CALL_FRAMES_H
#define FINEGRIND_SYMBOLS_CALL_FRAMES_H

#include "symbols/object.h"

#include <elfutils/libdw.h>

/* Optional. After this, finding a frame in .eh_frame never waits for lines_prepare. */
void call_frames_prepare(struct object *object);

/* From .eh_frame, or else .debug_frame. Returns NULL, or a frame that is released with free(). */
Dwarf_Frame *call_frames_find(struct object *object, uint64_t address);

#endif
