#include "naming/symbolize.h"

#include "base/output.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "formats/write.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct settings {
    const char *output;
    struct input_settings input;
};

static int symbolize(struct profile *profile, const char *path, struct settings *settings)
{
    struct object_search *search = &settings->input.search;
    for (size_t i = 0; i < search->sysroots.count + search->debug_dirs.count; i++) {
        const char *folder = i < search->sysroots.count
                                 ? search->sysroots.items[i]
                                 : search->debug_dirs.items[i - search->sysroots.count];
        if (access(folder, R_OK) != 0)
            return command_fail("cannot look into %s: %s", folder, strerror(errno));
    }
    struct error error;
    if (!output_check(settings->output, &error) ||
        !profile_load(profile, path, &(struct load_options){0}, &error))
        return command_fail("%s", error.message);

    struct symbolize_result result = symbolize_profile(profile, search);
    if (result.objects_refused > 0 && result.objects_named == 0)
        return command_fail("%s", result.refusal.message);
    for (size_t i = 0; i < profile->warnings.count; i++)
        command_note("%s", profile_name(profile, profile->warnings.items[i]));
    if (!profile->has_addresses)
        command_note("%s has no addresses, so it gets no lines; record with --dump-instr=yes",
                     path);
    if (!profile_save(profile, settings->output, NULL, &error))
        return command_fail("%s", error.message);
    command_note("wrote %s, with new names or lines for %zu object%s", settings->output,
                 result.objects_named, result.objects_named == 1 ? "" : "s");
    return STATUS_OK;
}

static int run(int argc, char **argv)
{
    struct settings settings = {.input = INPUT_DEFAULTS};
    int count = options_parse(&symbolize_command, argc, argv, &settings);
    struct profile profile;
    profile_init(&profile);
    int status = count == 1 && settings.output
                     ? symbolize(&profile, argv[0], &settings)
                     : command_misused(&symbolize_command,
                                       "give one profile, and -o with the file to write");
    profile_free(&profile);
    input_settings_free(&settings.input);
    return status;
}

static const struct command_option own_options[] = {
    {"output", 'o', "OUT", OPTION_TEXT, offsetof(struct settings, output),
     "the profile to write; it may be FILE itself, or - for standard output", NULL},
    {0},
};

static const struct option_group groups[] = {
    {NULL, own_options, 0},
    {"Finding files", symbol_options, offsetof(struct settings, input)},
    {0},
};

static const struct command_example examples[] = {
    {"finegrind symbolize board.out --debug-dir=build -o named.out",
     "name a stripped program's functions from the unstripped one in build/"},
    {"finegrind symbolize board.out --sysroot=/opt/board -o named.out",
     "find the board's libraries below /opt/board"},
    {0},
};

const struct command symbolize_command = {
    .name = "symbolize",
    .summary = "add names and lines to a profile taken where they were missing",
    .usage = "FILE -o OUT [OPTION]...",
    .description =
        "Adds function names, source lines and inlined functions to a profile of stripped "
        "code, from unstripped twins or debug files. Those are matched by build id, and "
        "a file from another build is refused.",
    .groups = groups,
    .examples = examples,
    .run = run,
};
