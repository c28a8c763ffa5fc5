#include "sampler/session.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/output.h"
#include "formats/write.h"
#include "profile/select.h"
#include "profile/source_text.h"
#include "stacks/sampled_profile.h"

#include <inttypes.h>

enum {
    FEW_SAMPLES = 100,
    NOTABLE_PERCENT = 10
};

char *dump_describe_method(const struct session *session)
{
    const struct sample_options *options = session->options;
    const char *method = session->traced ? "ptrace" : "perf events";
    const char *what = !session->event.is_clock ? options->event
                       : options->wall          ? "wall-clock time"
                                                : "CPU time";
    return options->period
               ? memory_format("%s, one in %" PRIu64 ", by %s", what, options->period, method)
               : memory_format("%s at %" PRIu64 " Hz, by %s", what, options->frequency, method);
}

static uint32_t add_event(struct profile *profile, const char *name, char *long_name)
{
    uint32_t event = profile_add_event(profile, name);
    uint32_t text = profile_intern_and_free(profile, long_name);
    profile->events.items[event].long_name = text;
    return event;
}

/* The kernel varies how many events a sample stands for, so an event's own count comes first. */
static struct sampled_columns add_events(struct profile *profile, const struct session *session)
{
    struct sampled_columns columns = {.extra = PROFILE_NONE};
    if (!session->event.is_clock) {
        columns.extra =
            add_event(profile, session->event.column, memory_copy_text(session->options->event));
        columns.samples = add_event(profile, "samples", memory_copy_text("Samples"));
        return columns;
    }
    bool wall = session->options->wall;
    columns.samples = add_event(profile, "samples",
                                memory_format("Samples of %.4g ms of %s time",
                                              (double)session->samples.period / MILLISECOND,
                                              wall ? "wall-clock" : "CPU"));
    if (wall)
        columns.extra = add_event(profile, "waiting",
                                  memory_copy_text("Samples in which the thread was asleep"));
    return columns;
}

static void add_setting(struct profile *profile, const char *key, char *value)
{
    VECTOR_PUSH(&profile->settings,
                (struct profile_note){profile_intern(profile, key),
                                      profile_intern_and_free(profile, value), 0});
}

static void add_settings(struct profile *profile, const struct session *session)
{
    const struct sample_options *options = session->options;
    add_setting(profile, "sampling", dump_describe_method(session));
    add_setting(profile, "kernel", memory_copy_text(session->sees_kernel ? "yes" : "no"));
    add_setting(profile, "runs", memory_format("%" PRIu64, options->command ? session->runs : 1));
}

static double percent(int64_t part, int64_t whole)
{
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

/* The event's count is no proof by itself, since it also holds what each switch between threads
 * costs the event. A thread that ends takes less than one sample with it. */
static void warn_of_missing_time(struct profile *profile, const struct session *session)
{
    const struct sample_options *options = session->options;
    struct sample_tally tally = session->samples.stacks.tally;
    int64_t due = session->event_count / (int64_t)session->samples.period;
    if (!session->event.is_clock || !options->kernel || !options->children || options->wall ||
        samples_processors(options) || due < FEW_SAMPLES)
        return;
    int64_t missing = due - tally.samples - tally.lost;
    int64_t with_threads = missing < tally.ended_threads ? missing : tally.ended_threads;
    static const char short_threads[] =
        "threads or processes ended before their first sample; raise --frequency";
    bool blames_threads = percent(with_threads, due) >= NOTABLE_PERCENT;
    if (!session->sees_kernel && percent(missing, due) >= NOTABLE_PERCENT)
        profile_warn(
            profile,
            "about %.0f%% of the CPU time is missing: this user may not sample the kernel; "
            "use sudo, or --method=ptrace to charge it to the system calls%s%s",
            percent(missing, due), blames_threads ? ". Also, " : "",
            blames_threads ? short_threads : "");
    else if (blames_threads)
        profile_warn(profile, "about %.0f%% of the CPU time is missing: %s",
                     percent(with_threads, due), short_threads);
}

static void add_warnings(struct profile *profile, const struct session *session, int64_t cut)
{
    struct sample_tally tally = session->samples.stacks.tally;
    if (tally.lost > 0)
        profile_warn(profile,
                     "%" PRId64 " samples (%.1f%%) were lost to full buffers; lower "
                     "--frequency or --stack-size, or raise `ulimit -l`",
                     tally.lost, percent(tally.lost, tally.lost + tally.samples));
    if (tally.throttled > 0)
        profile_warn(profile, "the kernel held sampling back %" PRId64 " times; lower --frequency",
                     tally.throttled);
    if (percent(cut, tally.samples) >= 1)
        profile_warn(
            profile,
            "%" PRId64 " stacks (%.1f%%) were cut short and stand under '(cut stack)': "
            "their code has no unwind tables%s",
            cut, percent(cut, tally.samples),
            session->traced
                ? ""
                : ", or they are deeper than --stack-size (--method=ptrace has no such limit)");
    warn_of_missing_time(profile, session);
    if (session->samples.stacks.tree.merged)
        profile_warn(profile, "after %d distinct frames, further stacks were merged",
                     SAMPLE_TREE_NODE_LIMIT);
}

static void summarize(struct profile *profile, const struct session *session, const char *path,
                      int64_t cut)
{
    const struct sample_options *options = session->options;
    struct sample_tally tally = session->samples.stacks.tally;
    if (tally.samples < FEW_SAMPLES && session->dump_count == 0)
        profile_warn(
            profile, "so few samples say little; %s",
            options->paused && tally.samples == 0
                ? "a run that starts --paused needs `finegrind control PID on`"
            : options->command
                ? "pool runs with --repeat, raise --frequency, or add --wall to see waiting"
                : "sample for longer, raise --frequency, or add --wall to see waiting");
    char *method = dump_describe_method(session);
    char *time = session->event.is_clock
                     ? memory_format("%.2f s of ", (double)tally.samples *
                                                       (double)session->samples.period / SECOND)
                     : memory_copy_text("");
    char *runs = session->runs > 1 ? memory_format(", in %" PRIu64 " runs", session->runs)
                                   : memory_copy_text("");
    char *overview =
        memory_format("sampled %s%s%s; %" PRId64 " stacks cut, %" PRId64 " samples lost", time,
                      method, runs, cut, tally.lost);
    options->summarize(profile, path, overview);
    free(overview);
    free(runs);
    free(time);
    free(method);
}

void dump_discard(struct session *session)
{
    samples_zero(&session->samples);
    session->event_count = 0;
}

char *dump_write(struct session *session, const char *trigger, bool last, struct error *error)
{
    struct profile profile;
    const struct targets *targets = &session->samples.targets;
    profile_init(&profile);
    profile.sampled = profile.has_call_graph = true;
    profile.creator = profile_intern(&profile, "finegrind-" FINEGRIND_VERSION);
    struct profile_part part = {.number = session->dump_count + 1,
                                .pid = (uint32_t)targets_id(targets),
                                .command = profile_intern(&profile, session->command),
                                .trigger = profile_intern(&profile, trigger)};
    struct sampled_columns columns = add_events(&profile, session);
    struct sampled_profile_options layout = {
        &columns, 1, part,
        .programs_as_roots = samples_processors(session->options) || targets->processes.count > 1};
    int64_t cut = sampled_profile_fill(&profile, &session->samples.stacks, &layout);
    profile_drop_idle_splits(&profile);
    add_settings(&profile, session);
    source_digests_take(&profile);
    add_warnings(&profile, session, cut);
    char *path = last || output_is_stream(session->output_path)
                     ? memory_copy_text(session->output_path)
                     : memory_format("%s.%u", session->output_path, part.number);
    if (profile_save(&profile, path, NULL, error)) {
        if (last && session->options->summarize)
            summarize(&profile, session, path, cut);
        else if (session->samples.stacks.tally.lost > 0 && session->options->summarize)
            session->options->note("%s lacks %" PRId64 " samples that were lost to full buffers",
                                   path, session->samples.stacks.tally.lost);
        session->dump_count++;
        dump_discard(session);
    } else {
        free(path);
        path = NULL;
    }
    profile_free(&profile);
    return path;
}
