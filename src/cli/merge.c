#include "base/output.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "formats/write.h"

struct settings {
    const char *output;
    struct input_settings input;
};

static const struct command_option options[] = {
    {"output", 'o', "FILE", OPTION_TEXT, offsetof(struct settings, output),
     "write the sum to FILE, which may be one of the inputs; - is standard output", NULL},
    {"keep-parts", 0, NULL, OPTION_FLAG, offsetof(struct settings, input.keep_parts),
     "keep each file, dump and thread as a part of its own", NULL},
    {0},
};

static const struct option_group groups[] = {
    {NULL, options, 0},
    {NULL, input_options, offsetof(struct settings, input)},
    {0},
};

/* Shards are all "part 1", and --part could not tell them apart. */
static void number_parts(struct profile *profile)
{
    for (uint32_t i = 0; i < profile->parts.count; i++)
        profile->parts.items[i].number = i + 1;
}

static int run(int argc, char **argv)
{
    struct settings settings = {.input = INPUT_DEFAULTS};
    int count = options_parse(&merge_command, argc, argv, &settings);
    if (count == 0)
        return command_misused(&merge_command, "name the profiles to merge");
    if (!settings.output)
        return command_misused(&merge_command, "name the file to write with -o FILE");
    struct error error;
    if (!output_check(settings.output, &error))
        return command_fail("%s", error.message);
    struct input input;
    int status = input_load(&input, &settings.input, argv, (size_t)count);
    if (status == STATUS_OK) {
        input.profile.creator = PROFILE_UNKNOWN;
        number_parts(&input.profile);
        if (!profile_save(&input.profile, settings.output, NULL, &error))
            status = command_fail("%s", error.message);
    }
    input_free(&input);
    input_settings_free(&settings.input);
    return status;
}

const struct command merge_command = {
    .name = "merge",
    .summary = "sum many profiles into one",
    .usage = "[OPTION]... FILE... -o OUT",
    .description =
        "Adds up costs, calls, jumps and call stacks, matching events by name, and writes a "
        "Callgrind file. Files are read one at a time, so memory follows the result and not their "
        "number. Nothing is written unless every file can be read.",
    .groups = groups,
    .examples =
        (const struct command_example[]){
            {"finegrind merge shard-*/callgrind.out.* -o all.out", "sum the shards of a CI run"},
            {"finegrind merge --keep-parts rank-*.out -o job.out",
             "one file, with a part for each MPI rank"},
            {0},
        },
    .run = run,
};
