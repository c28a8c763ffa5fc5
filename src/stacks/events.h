/* The events that can be sampled, under perf's names. */
#ifndef FINEGRIND_STACKS_EVENTS_H
#define FINEGRIND_STACKS_EVENTS_H

#include "base/error.h"

#include <stdint.h>

struct sample_event {
    uint32_t type; /* these two as in perf_event_attr */
    uint64_t config;
    bool is_clock;
    bool kernel_only; /* it happens nowhere else */
    char column[32];  /* its name in a profile, which takes only letters and digits */
};

/* NULL stands for the clock. An unknown name's error lists the known ones. */
bool sample_event_find(const char *name, struct sample_event *event, struct error *error);

/* Returns NULL for an event that has no name here. */
const char *sample_event_name(uint32_t type, uint64_t config);

#endif
