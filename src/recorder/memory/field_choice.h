/* The fields of a type that some code may have accessed. It has touched no other. */
#ifndef FINEGRIND_RECORDER_MEMORY_FIELD_CHOICE_H
#define FINEGRIND_RECORDER_MEMORY_FIELD_CHOICE_H

#include "profile/profile.h"
#include "protocol/offset_set.h"
#include "symbols/data_types.h"

enum {
    FIELDS_IN_A_NAME = 4
};

/* A zeroed one is empty. */
struct field_choice {
    uint32_t count; /* one past the limit for any more */
    uint32_t fields[FIELDS_IN_A_NAME];
};

/* Adds accesses of so many bytes at these offsets plus `shift`. The type must have fields. */
void field_choice_add(struct field_choice *choice, const struct data_type *type,
                      struct offset_set offsets, int64_t shift, unsigned bytes);

/* Returns the profile's datum for them, within `owner`. */
uint32_t field_choice_name(const struct field_choice *choice, const struct data_type *type,
                           struct profile *profile, uint32_t owner);

#endif
