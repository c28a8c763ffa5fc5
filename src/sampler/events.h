/* The events that can be sampled, under perf's names. */
#ifndef FINEGRIND_SAMPLER_EVENTS_H
#define FINEGRIND_SAMPLER_EVENTS_H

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

#endif
