#include "output/valgrind_log.h"

#include "base/memory.h"

#include <inttypes.h>
#include <string.h>

const char *const recording_event_names[EVENT_LIMIT] = {
#define X(name) #name,
    RECORDING_EVENTS(X)
#undef X
};

static char *quote_command(const char *arguments, size_t bytes)
{
    char *text = memory_zeroed(2 * bytes + 1, 1), *end = text;
    for (size_t i = 0; i + 1 < bytes; i++) {
        if (arguments[i] && strchr(" \\<>", arguments[i]))
            *end++ = '\\';
        *end++ = arguments[i] ? arguments[i] : ' ';
    }
    return text;
}

void valgrind_log_banner(struct log *log, const char *arguments, size_t bytes, pid_t parent)
{
    const struct record_options *options = log->options;
    log_line(log, options->compat_mode == COMPAT_CALLGRIND
                      ? "Callgrind, a call-graph generating cache profiler"
                      : "Cachegrind, a high-precision tracing profiler");
    log_line(log, "This is finegrind, a separate program that takes the tool's place.");
    log_line(log, "Using finegrind-" FINEGRIND_VERSION " for Valgrind-" VALGRIND_VERSION
                  "; rerun with -h for help");
    char *command = quote_command(arguments, bytes);
    log_line(log, "Command: %s", command);
    free(command);
    if (options->log_file || options->log_socket || options->log_fd != 2)
        log_line(log, "Parent PID: %d", (int)parent);
    log_blank(log);
}

struct log_number valgrind_log_number(cost_value value)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, (uint64_t)value);
    struct log_number result = {{0}};
    for (int i = 0, end = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            result.text[end++] = ',';
        result.text[end++] = digits[i];
    }
    return result;
}

static int width_of(cost_value value)
{
    return (int)strlen(valgrind_log_number(value).text);
}

static double percent(cost_value part, cost_value whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Reads and writes, or conditional and indirect branches. */
struct pair {
    cost_value first, second;
};

struct table {
    struct log *log;
    int total_width, first_width, second_width;
    const char *first_unit, *second_unit;
};

static void print_count(const struct table *table, const char *label, cost_value count)
{
    log_line(table->log, "%-15s%*s", label, table->total_width, valgrind_log_number(count).text);
}

static void print_rate(const struct table *table, const char *label, cost_value part,
                       cost_value whole)
{
    log_line(table->log, "%-15s%*.2f%%", label, table->total_width, percent(part, whole));
}

static void print_counts(const struct table *table, const char *label, struct pair counts)
{
    log_line(table->log, "%-15s%*s  (%*s %s + %*s %s)", label, table->total_width,
             valgrind_log_number(counts.first + counts.second).text, table->first_width,
             valgrind_log_number(counts.first).text, table->first_unit, table->second_width,
             valgrind_log_number(counts.second).text, table->second_unit);
}

static void print_rates(const struct table *table, const char *label, struct pair part,
                        struct pair whole)
{
    log_line(table->log, "%-15s%*.1f%% (%*.1f%%%*s + %*.1f%%%*s)", label, table->total_width,
             percent(part.first + part.second, whole.first + whole.second), table->first_width,
             percent(part.first, whole.first), (int)strlen(table->first_unit), "",
             table->second_width, percent(part.second, whole.second),
             (int)strlen(table->second_unit), "");
}

static void print_caches(const struct table *table, const cost_value *totals, bool cachegrind)
{
    cost_value fetches = totals[EVENT_Ir];
    print_count(table, "I1  misses:", totals[EVENT_I1mr]);
    print_count(table, "LLi misses:", totals[EVENT_ILmr]);
    print_rate(table, "I1  miss rate:", totals[EVENT_I1mr], fetches);
    print_rate(table, "LLi miss rate:", totals[EVENT_ILmr], fetches);
    log_blank(table->log);

    struct pair data = {totals[EVENT_Dr], totals[EVENT_Dw]};
    struct pair first = {totals[EVENT_D1mr], totals[EVENT_D1mw]};
    struct pair last = {totals[EVENT_DLmr], totals[EVENT_DLmw]};
    print_counts(table, cachegrind ? "D refs:" : "D   refs:", data);
    print_counts(table, "D1  misses:", first);
    print_counts(table, "LLd misses:", last);
    print_rates(table, "D1  miss rate:", first, data);
    print_rates(table, "LLd miss rate:", last, data);
    log_blank(table->log);

    data.first += fetches;
    first.first += totals[EVENT_I1mr];
    last.first += totals[EVENT_ILmr];
    print_counts(table, "LL refs:", first);
    print_counts(table, "LL misses:", last);
    print_rates(table, "LL miss rate:", last, data);
}

static void print_branches(struct table table, const cost_value *totals)
{
    struct pair branches = {totals[EVENT_Bc], totals[EVENT_Bi]};
    struct pair missed = {totals[EVENT_Bcm], totals[EVENT_Bim]};
    table.first_unit = "cond";
    table.second_unit = "ind";
    log_blank(table.log);
    print_counts(&table, "Branches:", branches);
    print_counts(&table, "Mispredicts:", missed);
    print_rates(&table, "Mispred rate:", missed, branches);
}

static void print_collected(struct log *log, const cost_value *totals)
{
    char names[EVENT_LIMIT * 12], numbers[EVENT_LIMIT * 24];
    size_t names_end = 0, numbers_end = 0, shown = 0;
    for (int event = 0; event < EVENT_LIMIT; event++) {
        if (!recording_collects(&log->options->settings, event))
            continue;
        names_end += (size_t)snprintf(names + names_end, sizeof names - names_end, " %s",
                                      recording_event_names[event]);
        numbers_end += (size_t)snprintf(numbers + numbers_end, sizeof numbers - numbers_end,
                                        " %" PRId64, totals[event]);
        if (totals[event] || event == EVENT_Ir)
            shown = numbers_end;
    }
    log_line(log, "Events    :%s", names);
    log_line(log, "Collected :%.*s", (int)shown, numbers);
    log_blank(log);
}

static cost_value larger(cost_value a, cost_value b)
{
    return a > b ? a : b;
}

void valgrind_log_totals(struct log *log, const cost_value totals[EVENT_LIMIT])
{
    const struct recording_settings *settings = &log->options->settings;
    bool cachegrind = log->options->compat_mode == COMPAT_CACHEGRIND;
    struct table table = {
        .log = log,
        .total_width = width_of(totals[EVENT_Ir]),
        .first_width = width_of(larger(totals[EVENT_Dr], totals[EVENT_Bc])),
        .second_width = width_of(larger(totals[EVENT_Dw], totals[EVENT_Bi])),
        .first_unit = cachegrind ? "rd  " : "rd",
        .second_unit = "wr",
    };
    log_blank(log);
    if (!cachegrind)
        print_collected(log, totals);
    print_count(&table, cachegrind ? "I refs:" : "I   refs:", totals[EVENT_Ir]);
    if (settings->cache_sim)
        print_caches(&table, totals, cachegrind);
    if (settings->branch_sim)
        print_branches(table, totals);
}
