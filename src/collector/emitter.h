/* A cursor in generated code. */
#ifndef FINEGRIND_COLLECTOR_EMITTER_H
#define FINEGRIND_COLLECTOR_EMITTER_H

#include <stdint.h>

struct emitter {
    uint8_t *at;
};

#endif
