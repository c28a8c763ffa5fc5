/* The few lines that `record` and `sample` print when they end. */
#ifndef FINEGRIND_REPORT_TEXT_SUMMARY_H
#define FINEGRIND_REPORT_TEXT_SUMMARY_H

#include "profile/profile.h"

#include <stdio.h>

/* Prints the first event's total, the five costliest functions by self cost, the profile's
 * warnings and the file written, unless `path` is NULL. Takes one pass over the cost rows. */
void summary_print(FILE *out, const struct profile *profile, const char *path);

#endif
