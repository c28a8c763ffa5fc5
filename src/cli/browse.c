#include "report/terminal/browse.h"

#include "cli/commands.h"
#include "cli/reading.h"
#include "report/terminal/screen.h"

struct settings {
    struct reading_settings reading;
    const char *base;
    int syntax;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct command_option options[] = {
    {"base", 0, "OLD", OPTION_TEXT, FIELD(base), "an earlier profile to compare with", NULL},
    {"syntax", 0, "att|intel", OPTION_CHOICE, FIELD(syntax),
     "how x86-64 machine code is written (default att)", NULL},
    {"color", 0, "auto|always|never", OPTION_CHOICE, FIELD(reading.color),
     "by default unless NO_COLOR is set", NULL},
    {0},
};

static int show(struct settings *settings, struct input *input, const struct view *view,
                const struct view *base)
{
    struct machine_code code = {.profile = &input->profile,
                                .search = &settings->reading.input.search,
                                .syntax = settings->syntax,
                                .sources = &input->sources};
    struct browse_request request = {view, base, &input->sources, &code, settings->reading.color};
    struct error error;
    bool shown = browse(&request, &error);
    machine_code_free(&code);
    return shown ? STATUS_OK : command_fail("%s", error.message);
}

static int run(int argc, char **argv)
{
    struct settings settings = {.reading = READING_DEFAULTS};
    size_t count = (size_t)options_parse(&browse_command, argc, argv, &settings);
    struct input input = {0}, base = {0};
    struct view view, base_view;
    struct error error;
    settings.reading.pages = false;
    int status = screen_check(&error) ? reading_open(&input, &view, &settings.reading, argv, count)
                                      : command_fail("%s", error.message);
    if (status == STATUS_OK && settings.base) {
        settings.reading.input.detail = LOAD_LINES;
        status = reading_open(&base, &base_view, &settings.reading,
                              (char *[]){(char *)settings.base}, 1);
    }
    if (status == STATUS_OK && settings.base)
        input_warn_of_conditions(&base, &input);
    if (status == STATUS_OK)
        status = show(&settings, &input, &view, settings.base ? &base_view : NULL);
    input_free(&base);
    input_free(&input);
    reading_settings_free(&settings.reading);
    return status;
}

const struct command browse_command = {
    .name = "browse",
    .summary = "explore a profile in the terminal",
    .usage = "[OPTION]... [FILE]...",
    .description =
        "Shows functions, callers and callees, the call tree, a flame graph, source and "
        "machine code, and with --base what changed. '?' lists the keys, and 'q' leaves.",
    .groups = (const struct option_group[]){{NULL, options, 0},
                                            {NULL, event_options, 0},
                                            {"Choosing functions", filter_options, 0},
                                            {"Reading profiles", view_options, 0},
                                            {NULL, input_options, 0},
                                            {"Finding files", source_options, 0},
                                            {NULL, symbol_options, 0},
                                            {0}},
    .examples =
        (const struct command_example[]){
            {"finegrind browse", "The newest profile in this folder."},
            {"finegrind browse new.out --base old.out", "Starts at what changed."},
            {0},
        },
    .run = run,
};
