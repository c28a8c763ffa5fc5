/* Logs the addresses of SVE's loads and stores. Each *lane*, which is a granule of the longest
 * vector or an element of a scattered access, has a word of the log. That is 0 if nothing in the
 * lane is active, or if it lies past the end of the vector, whose length the code does not know. */
#ifndef FINEGRIND_ENGINE_AARCH64_SVE_SITES_H
#define FINEGRIND_ENGINE_AARCH64_SVE_SITES_H

#include "engine/aarch64/rewrite.h"
#include "engine/builder.h"

enum {
    SVE_SITES_MOST_WORDS = SVE_LONGEST_BYTES / sizeof(uint32_t) /* that one instruction logs */
};

/* Before the instruction itself, which sve_describe must know. */
void sve_sites_add(struct builder *builder, struct rewriter *rewriter, uint32_t word);

#endif
