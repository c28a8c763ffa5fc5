/* Finds what became of each line of a source file, in time linear in the two versions.
 *
 * A line that occurs once in each version is the same line, wherever it moved, and so are equal
 * lines next to it (Heckel's method). What lies between is paired by likeness, as edited lines.
 * Blanks do not count. */
#ifndef FINEGRIND_ANALYSIS_DIFF_TEXT_MATCH_H
#define FINEGRIND_ANALYSIS_DIFF_TEXT_MATCH_H

#include "analysis/sources.h"

/* Returns an array, to be freed, that gives for each old line number the new one, or 0. */
uint32_t *text_match(const struct source_file *old, const struct source_file *new);

#endif
