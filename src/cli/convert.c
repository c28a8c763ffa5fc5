#include "analysis/tree/shorten.h"
#include "base/output.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "export/export.h"
#include "export/line_frames.h"
#include "formats/write.h"
#include "profile/select.h"
#include "report/text/view.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum target {
    TO_NOTHING = -1,
    TO_CALLGRIND,
    TO_CACHEGRIND,
    TO_PPROF,
    TO_FOLDED,
    TO_SPEEDSCOPE,
    TO_DOT
};

#define TARGET_NAMES "callgrind|cachegrind|pprof|folded|speedscope|dot"
#define DEFAULT_THRESHOLD_PERCENT 0.5
#define DEFAULT_TOP 80
#define DEPTH_UNCHOSEN UINT64_MAX

struct settings {
    enum target target;
    const char *output;
    double threshold;
    uint64_t top, depth;
    struct input_settings input;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct command_option options[] = {
    {"to", 0, TARGET_NAMES, OPTION_CHOICE, FIELD(target), "the format to write", NULL},
    {"output", 'o', "FILE", OPTION_TEXT, FIELD(output), "write to FILE, not standard output", NULL},
    {"threshold", 0, "PERCENT", OPTION_PERCENT, FIELD(threshold),
     "dot: leave out cheaper functions (default 0.5)", NULL},
    {"top", 0, "N", OPTION_COUNT, FIELD(top),
     "dot: draw at most N functions (default 80; 0 for all)", NULL},
    {"depth", 0, "N", OPTION_COUNT, FIELD(depth),
     "pprof, folded: keep a stack's outer N frames and its last; 0 keeps all, as does the default "
     "unless stacks are thousands deep",
     NULL},
    {0},
};

static const struct option_group groups[] = {
    {NULL, options, 0},
    {"Reading", input_options, FIELD(input)},
    {NULL, event_options, FIELD(input)},
    {NULL, view_options, FIELD(input)},
    {"Finding files", symbol_options, FIELD(input)},
    {0},
};

static void write_profile(struct input *input, const struct settings *settings, FILE *out)
{
    struct profile *profile = &input->profile;
    if (input->parts)
        profile_keep_parts(profile, input->parts);
    if (!settings->input.inlines)
        profile_drop_inlines(profile);
    profile->creator = PROFILE_UNKNOWN;
    struct callgrind_options layout = callgrind_options_for(profile);
    if (settings->target == TO_CALLGRIND)
        callgrind_write(profile, &layout, out);
    else
        cachegrind_write(profile, out);
}

static bool has_negative_cost(const struct export_job *job)
{
    for (size_t node = 0; node < job->tree->nodes.count; node++)
        for (size_t i = 0; i < job->event_count; i++)
            if (call_tree_self(job->tree, node)[job->events[i]] < 0)
                return true;
    return false;
}

static void limit_depth(struct call_tree *tree, struct analysis *analysis, uint64_t depth)
{
    if (depth == DEPTH_UNCHOSEN) {
        depth = call_tree_listable_depth(tree);
        if (depth)
            command_note("warning: this format repeats each stack, and these are very deep, so "
                         "after %" PRIu64 " frames only the last is kept, below '" SHORTEN_GAP_NAME
                         "'; --depth=0 keeps all, and so does --to=speedscope in little room",
                         depth);
    }
    if (depth)
        call_tree_shorten(tree, analysis, depth);
}

static int write_stacks(struct export_job job, struct analysis *analysis,
                        const struct settings *settings, FILE *out)
{
    enum target target = settings->target;
    struct call_tree tree;
    call_tree_build(&tree, job.analysis);
    job.tree = &tree;
    if (tree.estimated && job.analysis->has_inclusive)
        command_note("the profile has only caller-callee pairs, so these stacks are an estimate; "
                     "'finegrind record' keeps exact ones");
    char *note =
        text_describe_guess(tree.guessed[job.events[0]], job.analysis->totals[job.events[0]]);
    if (note)
        command_note("%s", note);
    if (job.analysis->flattens_loops)
        command_note(TEXT_FLATTENED_LOOPS);
    job.guesses_inlines = note != NULL;
    free(note);
    if (target != TO_SPEEDSCOPE)
        limit_depth(&tree, analysis, settings->depth);
    int status = STATUS_OK;
    if (target == TO_PPROF)
        export_pprof(&job, out);
    else if (target == TO_FOLDED)
        export_folded(&job, out);
    else if (has_negative_cost(&job))
        status = command_fail("speedscope cannot show this profile's negative costs; use "
                              "--to=pprof, or choose other events with --show");
    else
        export_speedscope(&job, out);
    call_tree_free(&tree);
    return status;
}

static int write_analysis(struct input *input, const struct settings *settings, FILE *out)
{
    const struct profile *profile = &input->profile;
    bool takes_one_event = settings->target == TO_FOLDED || settings->target == TO_DOT;
    if (takes_one_event && input->events_chosen && input->shown.count > 1)
        return command_misused(&convert_command, "this format holds one event; --show names %zu",
                               input->shown.count);
    struct input_settings reading = settings->input;
    if (settings->target == TO_PPROF) {
        if (!reading.inlines)
            profile_drop_inlines(&input->profile);
        line_frames_add(&input->profile);
        reading.inlines = true;
    }
    input_analyse(input, &reading);
    line_frames_mark(&input->analysis);
    uint32_t command = profile->parts.items[0].command;
    struct export_job job = {
        .analysis = &input->analysis,
        .events = input->shown.items,
        .event_count =
            input->events_chosen || settings->target == TO_PPROF ? input->shown.count : 1,
        .title = command ? profile_name(profile, command) : input->name,
        .least_percent = settings->threshold,
        .most_functions = (size_t)settings->top,
    };
    if (settings->target != TO_DOT)
        return write_stacks(job, &input->analysis, settings, out);
    export_dot(&job, out);
    return STATUS_OK;
}

static int write_output(struct input *input, const struct settings *settings)
{
    struct output output;
    struct error error;
    if (!output_open(&output, settings->output, &error))
        return command_fail("%s", error.message);
    int status = STATUS_OK;
    if (settings->target <= TO_CACHEGRIND)
        write_profile(input, settings, output.stream);
    else
        status = write_analysis(input, settings, output.stream);
    if (status != STATUS_OK)
        output_abandon(&output);
    else if (!output_commit(&output, &error))
        status = command_fail("%s", error.message);
    return status;
}

/* Returns what is wrong with the options, or NULL. */
static const char *find_misuse(const struct settings *settings)
{
    bool to_terminal =
        (!settings->output || strcmp(settings->output, "-") == 0) && isatty(STDOUT_FILENO);
    if (settings->target == TO_NOTHING)
        return "choose a format with --to=" TARGET_NAMES;
    if (settings->target == TO_PPROF && to_terminal)
        return "a pprof file is binary; write it with -o FILE";
    if (settings->target <= TO_CACHEGRIND && settings->input.show)
        return "this format keeps every event; leave out --show";
    if (settings->target != TO_DOT &&
        (settings->threshold != DEFAULT_THRESHOLD_PERCENT || settings->top != DEFAULT_TOP))
        return "--threshold and --top apply only to --to=dot";
    if (settings->target != TO_PPROF && settings->target != TO_FOLDED &&
        settings->depth != DEPTH_UNCHOSEN)
        return "--depth applies only to --to=pprof and --to=folded";
    return NULL;
}

static int convert(struct settings *settings, char **paths, size_t count)
{
    struct error error;
    if (!output_check(settings->output, &error))
        return command_fail("%s", error.message);
    settings->input.keep_parts = settings->target == TO_CALLGRIND;
    settings->input.skip_stacks = settings->target == TO_CACHEGRIND;
    settings->input.fold_on_load = settings->target > TO_CACHEGRIND;
    settings->input.fold_levels = settings->target == TO_PPROF;
    if (settings->target != TO_CALLGRIND && settings->target != TO_PPROF)
        settings->input.detail = settings->target == TO_CACHEGRIND ? LOAD_LINES : LOAD_FUNCTIONS;
    struct input input;
    int status = input_load(&input, &settings->input, paths, count);
    if (status == STATUS_OK)
        status = write_output(&input, settings);
    input_free(&input);
    return status;
}

static int run(int argc, char **argv)
{
    struct settings settings = {.target = TO_NOTHING,
                                .threshold = DEFAULT_THRESHOLD_PERCENT,
                                .top = DEFAULT_TOP,
                                .depth = DEPTH_UNCHOSEN,
                                .input = INPUT_DEFAULTS};
    int count = options_parse(&convert_command, argc, argv, &settings);
    const char *misuse = find_misuse(&settings);
    int status = misuse ? command_misused(&convert_command, "%s", misuse)
                        : convert(&settings, argv, (size_t)count);
    input_settings_free(&settings.input);
    return status;
}

const struct command convert_command = {
    .name = "convert",
    .summary = "write a profile in another tool's format",
    .usage = "[OPTION]... [FILE]... --to=FORMAT [-o OUT]",
    .description =
        "callgrind is for KCachegrind and keeps everything; cachegrind is for cg_annotate and "
        "keeps the cost of each line. Both keep the file's function names, whatever --contexts "
        "says.\n\n"
        "pprof (go tool pprof, Pyroscope, Parca), folded (flamegraph.pl, inferno) and speedscope "
        "hold call stacks with inlined frames, which are estimated if the profile has no stacks. "
        "dot is the call graph, for Graphviz. pprof gets every event and the others the first, "
        "unless --show chooses.",
    .groups = groups,
    .examples =
        (const struct command_example[]){
            {"finegrind convert run.out --to=pprof -o run.pb.gz", "for go tool pprof"},
            {"finegrind convert run.out --to=dot | dot -Tsvg >calls.svg", "draw the call graph"},
            {"finegrind convert gmon.out --exe=./app --to=callgrind -o callgrind.out.app",
             "open a gprof profile in KCachegrind"},
            {0},
        },
    .run = run,
};
