/* The call that a return address follows. */
#ifndef FINEGRIND_SYMBOLS_CALL_SITE_H
#define FINEGRIND_SYMBOLS_CALL_SITE_H

#include "symbols/object.h"

struct call_site {
    uint64_t address;
    uint64_t target; /* of a direct call, else 0 */
};

/* Fails if the bytes before the address are no call. On 32-bit ARM it keeps its Thumb bit. */
bool call_site_before(const struct object *object, uint64_t return_address, struct call_site *site);

#endif
