/* The lines that end a recording's log: the summary, and why a profile may not be as expected. */
#include "base/memory.h"
#include "output/output_private.h"
#include "output/valgrind_log.h"
#include "process/caches.h"

#include <signal.h>
#include <string.h>

static const char *shown_path(const struct recording_output *output, const char *path)
{
    size_t length = output->directory ? strlen(output->directory) : 0;
    bool inside = length && strncmp(path, output->directory, length) == 0 && path[length] == '/';
    return inside ? path + length + 1 : path;
}

static void print_signal(struct recording_output *output)
{
    int number = output->reason.signal;
    const char *name = sigabbrev_np(number) ? sigabbrev_np(number) : "RT";
    if (is_own_mode(output)) {
        log_line(&output->log, "the program was ended by SIG%s; the profile goes up to that point",
                 name);
        return;
    }
    log_blank(&output->log);
    log_line(&output->log, "Process terminating with default action of signal %d (SIG%s)", number,
             name);
}

/* Also under -q: this is no summary, but the reason why the profile is not what was asked for. */
static void explain_absences(struct recording_output *output)
{
    const struct record_options *options = &output->options;
    patterns_warn(&output->matches, options, &output->log);
    if (!options->instrument_at_start && !output->digest.totals[EVENT_Ir])
        log_line(&output->log,
                 "--instr-atstart=no counts nothing before 'finegrind control PID on' "
                 "or CALLGRIND_START_INSTRUMENTATION");
}

static void print_caches(struct log *log, const struct recording_settings *settings)
{
    char *i1 = caches_describe(settings->i1), *d1 = caches_describe(settings->d1);
    char *ll = caches_describe(settings->ll);
    log_line(log, "simulated caches: I1 %s, D1 %s, LL %s", i1, d1, ll);
    free(i1);
    free(d1);
    free(ll);
}

static void print_own_summary(struct recording_output *output)
{
    struct log *log = &output->log;
    const struct dump_reason *reason = &output->reason;
    const char *path = shown_path(output, output->destination.last_file);
    bool exec = reason->cause == DUMP_EXEC;
    if (output->destination.is_child || (exec && reason->followed)) {
        char *then = !exec ? memory_copy_text("")
                           : memory_format("; then it ran %s%s", reason->text,
                                           reason->followed ? "" : " unprofiled");
        log_line(log, "process %d: %s Ir in %s%s%s", (int)output->pid,
                 valgrind_log_number(output->digest.totals[EVENT_Ir]).text, path, then,
                 exec && !output->options.trace_children ? " (see --trace-children=yes)" : "");
        free(then);
        return;
    }
    if (reason->signal)
        print_signal(output);
    output->options.print_summary(log->stream, &output->digest.summary,
                                  output->files > 1 ? NULL : path);
    if (output->options.settings.cache_sim)
        print_caches(log, &output->options.settings);
    if (output->files > 1)
        log_line(
            log,
            "wrote %u files whose names start with %s; 'finegrind report FILE...' adds them up",
            output->files, shown_path(output, output->destination.name));
    if (output->options.settings.data)
        log_line(log, "'finegrind report --group-by=data' says which data missed the cache");
    if (exec)
        log_line(log, "the program then ran %s, which is not profiled%s", reason->text,
                 output->options.trace_children ? "" : "; --trace-children=yes follows it");
}

static void print_closing_lines(struct recording_output *output)
{
    if (output->options.verbosity <= 0 || (output->options.silent_after_fork &&
                                           output->destination.is_child && !output->follows_exec))
        return;
    if (is_own_mode(output)) {
        if (!output->failed && output->destination.last_file)
            print_own_summary(output);
        return;
    }
    if (output->reason.signal && output->reason.signal != SIGKILL)
        print_signal(output);
    valgrind_log_totals(&output->log, output->digest.totals);
}

void closing_print(struct recording_output *output)
{
    enum dump_cause cause = output->reason.cause;
    if (cause == DUMP_EXEC || cause == DUMP_EXIT)
        print_closing_lines(output);
    /* A wrapper's patterns are meant for the program that it runs. */
    if (is_own_mode(output) && !output->destination.is_child &&
        (cause == DUMP_EXIT || (cause == DUMP_EXEC && !output->reason.followed)))
        explain_absences(output);
}
