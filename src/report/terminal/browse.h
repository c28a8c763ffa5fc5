/* Explores a profile in the terminal. It only draws: the figures come from analysis/. */
#ifndef FINEGRIND_REPORT_TERMINAL_BROWSE_H
#define FINEGRIND_REPORT_TERMINAL_BROWSE_H

#include "analysis/sources.h"
#include "report/machine_code.h"
#include "report/text/view.h"

struct browse_request {
    const struct view *view; /* its events are those on offer, and its filter applies */
    const struct view *base; /* the profile to compare with, or NULL */
    struct source_finder *sources;
    struct machine_code *code;
    enum color_choice color;
};

/* Returns when the user leaves. Fails if the terminal cannot be used. */
bool browse(const struct browse_request *request, struct error *error);

#endif
