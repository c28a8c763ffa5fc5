/* Where an address lies: its object, section and symbol. */
#ifndef FINEGRIND_COLLECTOR_PLACES_H
#define FINEGRIND_COLLECTOR_PLACES_H

#include "collector/session.h"

enum section {
    SECTION_OTHER,
    SECTION_TEXT,
    SECTION_SKIPPED
};

struct place {
    uint32_t object;
    enum section section;
    const struct recording_symbol *symbol; /* that holds the address, or NULL */
    uint64_t next_symbol;                  /* the first start above the address, or UINT64_MAX */
};

/* Each collector defines this: the object mapped at a guest address, or 0. */
uint32_t collector_object_at(uint64_t address);

struct place places_locate(uint64_t address);
enum section places_section(uint32_t object, uint64_t address);

static inline bool places_is_entry(const struct place *place, uint64_t address)
{
    return place->symbol && place->symbol->start == address;
}

/* The `time` of a function or block that is first met now. */
uint64_t places_time(uint32_t object);

#endif
