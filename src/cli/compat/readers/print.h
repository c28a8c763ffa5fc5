/* What the annotating links share: their options, and the pieces of their output.
 *
 * There are two layouts. The classic one is that of callgrind_annotate, and of cg_annotate up to
 * Valgrind 3.20; the modern one is that of cg_annotate since 3.21. */
#ifndef FINEGRIND_CLI_COMPAT_READERS_PRINT_H
#define FINEGRIND_CLI_COMPAT_READERS_PRINT_H

#include "analysis/sources.h"
#include "cli/compat/readers/script_costs.h"

#define THRESHOLD_UNSET (-1.0)

struct script_settings {
    const char *show, *sort;
    double threshold;
    bool show_percentages, annotate;
    uint64_t context;
    text_list include_folders;
};

#define SCRIPT_DEFAULTS                                                                            \
    ((struct script_settings){                                                                     \
        .threshold = THRESHOLD_UNSET, .show_percentages = true, .annotate = true, .context = 8})

extern const struct command_option script_options[];  /* in a struct script_settings */
extern const struct command_option version_options[]; /* prints the version and exits */

struct chosen_event {
    uint32_t event;
    double threshold; /* given after a colon in --sort, or THRESHOLD_UNSET */
};

struct layout {
    struct script_costs *costs;
    const struct script_settings *settings;
    bool modern;
    VECTOR(struct chosen_event) shown, order;
    struct source_finder finder;
};

/* Fails, after a message, if --show or --sort is wrong. Call layout_free either way. */
bool layout_open(struct layout *layout, struct script_costs *costs,
                 const struct script_settings *settings, bool modern);
void layout_free(struct layout *layout);

void print_rule(void);
/* Prints escaped text and a newline. */
void print_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
void print_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The three header lines about events. */
void layout_print_events(const struct layout *layout);

/* Orders values by the sort events, largest magnitude first. */
int layout_compare(const struct layout *layout, const cost_value *a, const cost_value *b);

/* The widths of the columns of one table. Measure every row, then print. */
struct columns {
    const struct layout *layout;
    struct column_widths {
        int count, share, cumulative;
    } *widths;
};

struct columns columns_open(const struct layout *layout);
void columns_close(struct columns *columns);

/* NULL values are shown as dots. `cumulative` is for the modern layout, and may be NULL. */
void columns_measure(struct columns *columns, const cost_value *values,
                     const cost_value *cumulative);
void columns_print_titles(const struct columns *columns);
/* Prints the cells and the blank that precedes the row's text. */
void columns_print(const struct columns *columns, const cost_value *values,
                   const cost_value *cumulative);

/* Prints a file's lines under a row of titles. Adds what it printed to `numbered` and, for line 0,
 * to `unnumbered`. */
void layout_print_source(const struct layout *layout, uint32_t file,
                         const struct source_file *source, cost_value *numbered,
                         cost_value *unnumbered);

/* The classic layout from its "Events recorded" line on, and the modern one whole. */
enum call_rows {
    CALL_ROWS_NONE,
    CALL_ROWS_CALLERS,
    CALL_ROWS_CALLEES,
    CALL_ROWS_BOTH
};

struct classic_request {
    bool for_callgrind; /* thresholds are cumulative, and objects are shown */
    bool inclusive;
    enum call_rows call_rows;
    char *const *sources;
    size_t source_count;
};

void layout_print_classic(struct layout *layout, const struct classic_request *request);
void layout_print_modern(struct layout *layout, const char *invocation);

#endif
