/* The profiles named on a command line, and the options that say how to read them. A command puts
 * a `struct input_settings` in its settings and lists the option tables that apply to it:
 *
 *     static const struct option_group groups[] = {
 *         {NULL, own_options, 0},
 *         {"Reading", input_options, offsetof(struct settings, input)},
 *         {NULL, view_options, offsetof(struct settings, input)},
 *         {"Finding files", symbol_options, offsetof(struct settings, input)},
 *         {0}};
 */
#ifndef FINEGRIND_CLI_INPUTS_H
#define FINEGRIND_CLI_INPUTS_H

#include "analysis/analysis.h"
#include "analysis/sources.h"
#include "cli/options.h"
#include "formats/load.h"
#include "symbols/object.h"

struct input_settings {
    const char *executable;
    const char *show; /* events, separated by commas */
    int contexts;
    bool inlines;
    text_list threads, parts, processes;
    text_list skipped; /* patterns of functions */
    text_list data;    /* patterns of the data whose accesses alone count */
    text_list source_dirs, path_maps;
    struct object_search search;

    /* Set by the command. */
    enum load_detail detail;
    enum grouping grouping;
    struct profile *base; /* that is loaded already, and with which data will be compared */
    bool keep_parts;      /* otherwise they are summed, unless a filter needs them */
    bool skip_stacks;
    bool reads_data;   /* the report is about data, whatever the grouping */
    bool fold_on_load; /* where contexts are folded, keep no rows for them: far less to hold */
    bool fold_levels;  /* not for f'2 either */
};

#define INPUT_DEFAULTS ((struct input_settings){.inlines = true})

extern const struct command_option input_options[];  /* --exe */
extern const struct command_option view_options[];   /* --contexts --inlines, and the parts */
extern const struct command_option event_options[];  /* --show */
extern const struct command_option symbol_options[]; /* --sysroot --debug-dir */
extern const struct command_option source_options[]; /* --source-dir --path-map */

void input_settings_free(struct input_settings *settings);

typedef VECTOR(uint32_t) event_list;

struct input {
    struct profile profile;
    struct analysis analysis; /* once input_analyse has run */
    event_list shown;         /* the events of --show, else every event */
    bool events_chosen;       /* --show was given */
    bool is_narrowed_to_data; /* which has left out the calls */
    bool *parts;              /* which parts the filters keep, or NULL for all */
    struct source_finder sources;
    char *name; /* of the first file */
    size_t file_count;
};

/* Loads and sums the files, or without any the newest profile in the current folder, saying which.
 * Symbolizes it under --sysroot or --debug-dir and prints its warnings. Returns an exit status,
 * after a message if it is not STATUS_OK. Call input_free either way. The input must not move, and
 * the settings must outlive it. */
int input_load(struct input *input, struct input_settings *settings, char *const *paths,
               size_t count);

/* Prints the warnings from number `first` on. */
void input_print_warnings(const struct profile *profile, size_t first);

/* Warns of what else than the program differs from an earlier run; the profile keeps that too. */
void input_warn_of_conditions(const struct input *old, struct input *new);

void input_analyse(struct input *input, const struct input_settings *settings);
void input_free(struct input *input);

#endif
