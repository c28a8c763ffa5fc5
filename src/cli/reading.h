/* What the commands that print reports share: their options, and the way from files to a view. */
#ifndef FINEGRIND_CLI_READING_H
#define FINEGRIND_CLI_READING_H

#include "cli/inputs.h"
#include "report/text/view.h"

struct reading_settings {
    struct input_settings input;
    enum report_format format;
    enum color_choice color;
    uint64_t top;
    bool pages; /* long output goes through the pager */
    text_list names, files, objects, excluded_names;
};

#define READING_DEFAULTS                                                                           \
    ((struct reading_settings){                                                                    \
        .input = {.inlines = true, .fold_on_load = true}, .top = TOP_DEFAULT, .pages = true})

extern const struct command_option format_options[]; /* --format */
extern const struct command_option layout_options[]; /* --top --color --pager */
extern const struct command_option filter_options[]; /* --filter --exclude --file --object */

/* The groups that every report has, for settings that start with a struct reading_settings. */
#define READING_GROUPS                                                                             \
    {NULL, layout_options, 0}, {NULL, event_options, 0}, {"Reading profiles", view_options, 0},    \
        {NULL, input_options, 0}, {NULL, symbol_options, 0}

/* Loads and analyses the files, as input_load does, and fills the view. */
int reading_open(struct input *input, struct view *view, struct reading_settings *settings,
                 char *const *paths, size_t count);

void reading_settings_free(struct reading_settings *settings);

/* Fails, saying why, for a profile without calls. */
int reading_require_calls(const struct input *input);

/* Counts the operands at the front that are profiles, for commands that take other operands. */
size_t reading_count_profiles(char *const *operands, size_t count);

#endif
