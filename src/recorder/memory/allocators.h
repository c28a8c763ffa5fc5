/* Tells the collector of an object's allocators and variables. */
#ifndef FINEGRIND_RECORDER_MEMORY_ALLOCATORS_H
#define FINEGRIND_RECORDER_MEMORY_ALLOCATORS_H

#include "profile/profile.h"
#include "protocol/memory.h"
#include "recorder/code_map.h"

/* What a function of this name does to the heap, whatever the options; the action may be none. */
struct recording_allocator allocators_by_name(const char *raw_name);

/* For an object that the session has just been given. Does nothing without --heap or --data. */
void allocators_describe(struct code_map *map, struct session *session, uint32_t object);

/* Says which --alloc-fn and --free-fn have matched nothing. */
void allocators_warn(const struct code_map *map, struct profile *profile);

#endif
