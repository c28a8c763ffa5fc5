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
    struct session *session;
    struct harvest harvest;
    struct conversion conversion;
    FILE *out;
    long thread_end; /* where the current thread's share of the report ends */
};

static void print_costs(const struct report *report, const uint64_t *costs)
{
    for (size_t event = 0; event < report->session->settings.event_count; event++)
        fprintf(report->out, " %" PRIu64, costs[event]);
}

static void print_calls(struct report *report, const struct area *area)
{
    const struct profile *profile = report->conversion.profile;
    const struct harvest *harvest = &report->harvest;
    for (uint32_t at = harvest_index(harvest, area->head->node); at;
         at = harvest->nodes.items[at].parent) {
        if (ftell(report->out) > report->thread_end) {
            size_t more = 0;
            for (; at; at = harvest->nodes.items[at].parent)
                more++;
            fputs("\ncall: 0", report->out);
            print_costs(report, (uint64_t[EVENT_LIMIT]){0});
            fprintf(report->out, " (%zu more)", more);
            break;
        }
        if (harvest->nodes.items[at].is_hosted)
            continue;
        uint32_t function =
            conversion_context_function(&report->conversion, harvest->nodes.items[at].context);
        fprintf(report->out, "\ncall: %" PRIu64, harvest->nodes.items[at].entries);
        print_costs(report, harvest->inclusive.items + at * harvest->columns);
        fprintf(report->out, " %.*s", LONGEST_NAME_BYTES,
                profile_name(profile, profile->functions.items[function].name));
    }
}

static void print_thread(struct report *report, struct area *area)
{
    harvest_read(&report->harvest, report->session, area, area->head->arena % 2, HARVEST_LOOKS,
                 NULL);
    uint64_t totals[EVENT_LIMIT];
    for (size_t event = 0; event < report->session->settings.event_count; event++)
        totals[event] = area->taken_since_dump[event] + report->harvest.inclusive.items[event];
    fprintf(report->out, "\nthread: %u", area->head->thread);
    print_costs(report, totals);
    print_calls(report, area);
}

static void print_threads(struct report *report, uint32_t pid)
{
    VECTOR(struct area *) areas = {0};
    for (uint32_t i = 0; i < report->conversion.limit.areas; i++) {
        struct area *area = session_area(report->session, i);
        if (area && area->head->live && area->head->pid == pid)
            VECTOR_PUSH(&areas, area);
    }
    for (size_t i = 0; i < areas.count; i++) {
        long room = REPORT_BYTES - 2 * LONGEST_LINE_BYTES - ftell(report->out);
        if (room < 0) {
            fprintf(report->out, "\n%zu more threads do not fit this report", areas.count - i);
            break;
        }
        report->thread_end = ftell(report->out) + room / (long)(areas.count - i);
        print_thread(report, areas.items[i]);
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
    struct naming *naming = naming_create(
        &profile, (struct naming_options){.keep_mangled = !pending->code->options->demangle,
                                          .no_inlines = true});
    conversion_begin(&report.conversion, pending->session, pending->code, naming);

    fprintf(report.out, "Instrumentation: %s\nFunctions: %u (contexts %u)\nDumps: %u\nevents:",
            pending->session->shared->instrumenting ? "on" : "off",
            report.conversion.limit.functions - 1, report.conversion.limit.contexts - 1,
            recording_output_dump_count(pending->output));
    for (size_t event = 0; event < profile.events.count; event++)
        fprintf(report.out, " %s", profile_name(&profile, profile.events.items[event].name));
    print_threads(&report, pending->pid);

    harvest_free(&report.harvest);
    conversion_end(&report.conversion);
    naming_free(naming);
    profile_free(&profile);
    fclose(report.out);
    return text;
}
