/* Any bytes as a profile of any format, compressed or not. What loads must survive the
 * analyses and every writer, and what we write must load again with the same counts. */
#include "../profile_check.h"
#include "export/export.h"
#include "export/line_frames.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static void export_all(struct profile *profile)
{
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "w");
    struct analysis analysis;
    struct call_tree tree;
    analysis_build(&analysis, profile, (struct analysis_options){0});
    call_tree_build(&tree, &analysis);
    cost_value sum = 0;
    for (size_t node = 0; node < tree.nodes.count; node++)
        sum += *call_tree_self(&tree, node);
    if (sum != analysis.totals[0])
        abort();
    struct export_job job = {&analysis, &tree, .events = &(uint32_t){0}, .event_count = 1,
                             .title = "title"};
    export_folded(&job, nowhere);
    export_pprof(&job, nowhere);
    export_speedscope(&job, nowhere);
    export_dot(&job, nowhere);
    cachegrind_write(profile, nowhere);
    call_tree_free(&tree);
    analysis_free(&analysis);
}

static void check_round_trip(const struct profile *profile)
{
    char *text = write_text(profile, callgrind_options_for(profile));
    struct profile again;
    struct error error;
    profile_init(&again);
    if (!load_bytes(&again, text, strlen(text), (struct load_options){0}, &error)) {
        fprintf(stderr, "%s\n%s", error.message, text);
        abort();
    }
    /* Writing spells out a line end inside a name. */
    if (!strstr(text, "\\r") && !strstr(text, "\\n") &&
        fingerprint(&again, true) != fingerprint(profile, true)) {
        fputs(text, stderr);
        abort();
    }
    profile_free(&again);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct load_options options = {.detail = length % 3, .sum_parts = length % 2};
    struct profile profile;
    struct error error;
    profile_init(&profile);
    if (load_bytes(&profile, bytes, length, options, &error)) {
        check_round_trip(&profile);
        if (length % 5 == 0)
            line_frames_add(&profile);
        export_all(&profile);
    }
    profile_free(&profile);
    return 0;
}
