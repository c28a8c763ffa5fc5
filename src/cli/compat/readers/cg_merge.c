#include "base/output.h"
#include "cli/commands.h"
#include "cli/compat/readers/print.h"
#include "cli/inputs.h"
#include "formats/write.h"

static const struct command_option options[] = {
    {"output", 'o', "FILE", OPTION_TEXT, 0, "where to write (default standard output)", NULL},
    {0},
};

static int save(const struct profile *profile, const char *path)
{
    struct output output;
    struct error error;
    if (!output_open(&output, path, &error))
        return command_fail("%s", error.message);
    cachegrind_write(profile, output.stream);
    return output_commit(&output, &error) ? STATUS_OK : command_fail("%s", error.message);
}

static int run(int argc, char **argv)
{
    const char *path = NULL;
    size_t count = (size_t)options_parse(&cg_merge_command, argc, argv, &path);
    if (count == 0)
        return command_misused(&cg_merge_command, "name the files to merge");
    struct input_settings settings = {.detail = LOAD_LINES, .skip_stacks = true};
    struct input input;
    int status = input_load(&input, &settings, argv, count);
    if (status == STATUS_OK)
        status = save(&input.profile, path);
    input_free(&input);
    return status;
}

const struct command cg_merge_command = {
    .name = "cg_merge",
    .summary = "sum profiles, as Valgrind's cg_merge does",
    .usage = "[-o FILE] FILE...",
    .description =
        "Writes the sum of the files in Cachegrind's format. This is finegrind, with the "
        "options of Valgrind's tool.",
    .groups = (const struct option_group[]){{NULL, options, 0}, {NULL, version_options, 0}, {0}},
    .examples =
        (const struct command_example[]){
            {"cg_merge -o all.out cachegrind.out.*", "One file from many runs."}, {0}},
    .is_link = true,
    .run = run,
};
