/* What a dump says of itself: events in the order and units of its mode, creator, `desc:` lines
 * and the settings of the run. */
#ifndef FINEGRIND_OUTPUT_HEADER_H
#define FINEGRIND_OUTPUT_HEADER_H

#include "output/output.h"

/* Adds the collected events, in the order of settings.column. */
void header_add_events(struct profile *profile, const struct recording_settings *settings);

/* Turns system times from nanoseconds into the unit that was asked for. */
void header_scale_times(struct profile *profile, const struct recording_settings *settings);

/* Replaces Cycles and its causes by CodSpeed's Ct and Cl: hundredths of a cycle, bound by
 * throughput and by latency. Neither includes misses, which have events of their own. */
void header_fold_cycles(struct profile *profile);

/* Moves the columns into the order of the file: Cachegrind's, or in our own mode Cycles first. */
void header_order_events(struct profile *profile, enum compat_mode mode);

/* Makes `part` the profile's only one, with its trigger and notes. */
void header_describe(struct profile *profile, const struct record_options *options,
                     struct profile_part part, const struct dump_reason *reason,
                     uint64_t first_block);

#endif
