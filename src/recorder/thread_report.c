#include "recorder/thread_report.h"

#include "base/memory.h"
#include "recorder/conversion.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    REPORT_BYTES = 30000,
    LONGEST_LINE_BYTES = 1000,
    LONGEST_NAME_BYTES = 400
};

struct report {
    const struct session *session;
    struct conversion conversion;
    FILE *out;
    long thread_end; /* where the current thread's share of the report ends */
};

/* An open call in either kind of frame. */
struct open_call {
    uint64_t arc;
    const uint64_t *entry;
};

static size_t call_depth(const struct session *session, const struct area *area)
{
    const struct recording_area *head = area->head;
    if (session->settings.traced)
        return MIN(head->tally_depth, RECORDING_FRAME_LIMIT);
    uint64_t bytes = session->settings.area.frames_end - (head->top_frame - head->address);
    uint64_t depth = bytes / sizeof(struct recording_frame);
    return depth <= RECORDING_FRAME_LIMIT ? depth : 0;
}

/* Level 0 is the outermost. */
static struct open_call call_at(const struct session *session, const struct area *area,
                                size_t level)
{
    const struct recording_settings *settings = &session->settings;
    if (settings->traced) {
        const struct recording_tally_frame *frame = area_at(
            area, settings->area.tally_frames + level * recording_tally_frame_bytes(settings));
        return (struct open_call){frame->arc, frame->entry};
    }
    const struct recording_frame *frame =
        area_at(area, settings->area.frames_end - (level + 1) * sizeof *frame);
    return (struct open_call){frame->arc, &frame->entry_ir};
}

/* Returns how often each arc was called, released with free(). */
static uint64_t *count_calls(const struct report *report, const struct area *area)
{
    const struct recording_settings *settings = &report->session->settings;
    const struct recording_counts *limit = &report->conversion.counts->limit;
    const uint64_t *exits = area_at(area, settings->area.exits);
    const uint64_t *arcs = area_at(area, settings->area.arcs);
    uint64_t *calls = memory_zeroed(limit->arcs + 1, sizeof *calls);
    for (size_t arc = 0; arc < limit->arcs; arc++)
        calls[arc] = arcs[arc * (1U + settings->event_count)];
    for (size_t exit = 0; exit < limit->exits; exit++) {
        uint32_t arc = report->session->shared->exits[exit].arc;
        calls[MIN(arc, limit->arcs)] += exits[exit];
    }
    return calls;
}

static void print_costs(const struct report *report, const uint64_t *now, const uint64_t *before)
{
    for (size_t event = 0; event < report->session->settings.event_count; event++)
        fprintf(report->out, " %" PRId64, MAX((int64_t)(now[event] - before[event]), 0));
}

static void print_calls(struct report *report, const struct area *area)
{
    const struct profile *profile = report->conversion.profile;
    const uint64_t *now = area->head->totals;
    uint64_t *calls = count_calls(report, area);
    for (size_t level = call_depth(report->session, area); level-- > 0;) {
        struct open_call call = call_at(report->session, area, level);
        if (call.arc == ARC_SIGNAL)
            now = call.entry;
        if (call.arc < ARC_FIRST || call.arc >= report->conversion.counts->limit.arcs)
            continue;
        if (ftell(report->out) > report->thread_end) {
            fputs("\ncall: 0", report->out);
            print_costs(report, now, now);
            fprintf(report->out, " (%zu more)", level + 1);
            break;
        }
        struct recording_arc arc = report->session->shared->arcs[call.arc];
        if (conversion_context(&report->conversion, arc.callee).host)
            continue;
        uint32_t function = conversion_context_function(&report->conversion, arc.callee);
        fprintf(report->out, "\ncall: %" PRIu64, arc.caller ? calls[call.arc] : 0);
        print_costs(report, now, call.entry);
        fprintf(report->out, " %.*s", LONGEST_NAME_BYTES,
                profile_name(profile, profile->functions.items[function].name));
    }
    free(calls);
}

static void print_threads(struct report *report, uint32_t pid)
{
    VECTOR(const struct area *) areas = {0};
    for (uint32_t i = 0; i < report->conversion.counts->limit.areas; i++) {
        const struct area *area = session_area(report->session, i);
        if (area && area->head->live && area->head->pid == pid)
            VECTOR_PUSH(&areas, area);
    }
    for (size_t i = 0; i < areas.count; i++) {
        long room = REPORT_BYTES - 2 * LONGEST_LINE_BYTES - ftell(report->out);
        if (room < 0) {
            fprintf(report->out, "\n%zu more threads do not fit this report", areas.count - i);
            break;
        }
        const struct area *area = areas.items[i];
        report->thread_end = ftell(report->out) + room / (long)(areas.count - i);
        fprintf(report->out, "\nthread: %u", area->head->thread);
        print_costs(report, area->head->totals, area->totals_at_dump);
        print_calls(report, area);
    }
    VECTOR_FREE(&areas);
}

char *thread_report(const struct pending_counts *pending)
{
    char *text = NULL;
    size_t length;
    struct report report = {.session = pending->session, .out = open_memstream(&text, &length)};
    if (!report.out)
        return memory_copy_text("out of memory");
    struct profile profile;
    recording_output_init_profile(pending->output, &profile);
    struct counts none = {.limit = session_counts(pending->session)};
    struct naming *naming = naming_create(
        &profile, (struct naming_options){.keep_mangled = !pending->code->options->demangle,
                                          .no_inlines = true});
    conversion_begin(&report.conversion, pending->session, pending->code, &none, naming);

    fprintf(report.out, "Instrumentation: %s\nFunctions: %u (contexts %u)\nDumps: %u\nevents:",
            pending->session->shared->instrumenting ? "on" : "off", none.limit.functions - 1,
            none.limit.contexts - 1, recording_output_dump_count(pending->output));
    for (size_t event = 0; event < profile.events.count; event++)
        fprintf(report.out, " %s", profile_name(&profile, profile.events.items[event].name));
    print_threads(&report, pending->pid);

    conversion_end(&report.conversion);
    naming_free(naming);
    profile_free(&profile);
    fclose(report.out);
    return text;
}
