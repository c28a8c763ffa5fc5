/* Cost beside source lines and machine code. */
#ifndef FINEGRIND_REPORT_TEXT_ANNOTATE_H
#define FINEGRIND_REPORT_TEXT_ANNOTATE_H

#include "analysis/listing.h"
#include "analysis/sources.h"
#include "report/text/records.h"
#include "symbols/disassembly.h"

/* A source file that the user named, and the one in the profile that it stands for. */
struct named_source {
    uint32_t file; /* a name in the profile */
    const char *given;
};

/* With neither functions nor sources, the costliest are chosen. */
struct annotate_request {
    const bool *functions; /* or NULL */
    VECTOR(struct named_source) sources;
    uint64_t context; /* lines or instructions around those that have cost */
    double min_share; /* percent of the total that a line needs */
    bool shows_data;  /* beneath each source line */

    struct object_search *search;
    enum assembly_syntax syntax;
};

void annotate_sources(const struct view *view, const struct annotate_request *request);
void annotate_machine_code(const struct view *view, const struct annotate_request *request);

/* The rest is what those two share: the columns of costs at the left of each row. */
struct gutter {
    const struct view *view;
    const struct listing *listing;
    size_t event_count; /* of the shown events, those that fit */
    int *widths;
    int why_width; /* 0 if there is no such column */
    size_t width;
    int position_width; /* of a line number or address */
    bool by_address;
};

/* Sizes the columns for a run of spots, and prints their titles. */
struct gutter gutter_open(const struct view *view, const struct listing *listing,
                          const struct listing_spot *spots, size_t count);
void gutter_close(struct gutter *gutter);

/* Starts a row. NULL values leave the columns blank. */
void gutter_print(const struct gutter *gutter, const cost_value *values, enum text_style style);

/* The columns left on the terminal after the gutter and `used` more; 0 if there is no limit. */
size_t gutter_room(const struct gutter *gutter, size_t used);

/* Prints a row for each call and jump of a spot. */
void gutter_print_transfers(const struct gutter *gutter, const struct listing_spot *spot);

/* Writes the members "calls" and "jumps" of a spot. */
void json_transfers(struct json *json, const struct view *view, const struct listing *listing,
                    const struct listing_spot *spot);

/* Whether the spot or one of its calls has at least this percentage of the total. */
bool spot_reaches(const struct view *view, const struct listing *listing,
                  const struct listing_spot *spot, double min_share);

uint64_t spot_call_count(const struct listing *listing, const struct listing_spot *spot);

#endif
