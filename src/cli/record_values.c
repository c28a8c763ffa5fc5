#include "cli/record_values.h"

#include "base/memory.h"
#include "cli/record_options.h"
#include "launch/core_file.h"
#include "process/caches.h"
#include "protocol/isolation.h"
#include "protocol/memory.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

static struct record_options *options_of(void *request)
{
    return &((struct record_request *)request)->options;
}

static struct recording_settings *settings_of(void *request)
{
    return &options_of(request)->settings;
}

/* The number ends at `terminator`. */
static bool parse_number(const char *text, char terminator, int least, int most, int *number,
                         struct error *error)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end != terminator || value < least || value > most)
        return error_set(error, "give a whole number from %d to %d%s", least, most,
                         terminator ? ", then =FUNCTION" : "");
    *number = (int)value;
    return true;
}

static bool parse_either(const char *value, const char *off, const char *on, bool *field,
                         struct error *error)
{
    *field = strcmp(value, on) == 0;
    return *field || strcmp(value, off) == 0 || error_set(error, "give one of %s|%s", off, on);
}

static bool parse_yes_no(const char *value, bool *field, struct error *error)
{
    return parse_either(value ? value : "yes", "no", "yes", field, error);
}

static bool change_verbosity(void *field, const char *value, int step, struct error *error)
{
    options_of(field)->verbosity += step;
    return !value || error_set(error, "this option takes no value");
}

bool record_parse_quiet(void *field, const char *value, struct error *error)
{
    return change_verbosity(field, value, -1, error);
}

bool record_parse_verbose(void *field, const char *value, struct error *error)
{
    return change_verbosity(field, value, 1, error);
}

/* Of the three places for the log, the last one given counts. */
static bool choose_log(struct record_options *options, const char *file, const char *socket)
{
    options->log_file = file;
    options->log_socket = socket;
    return true;
}

bool record_parse_log_fd(void *field, const char *value, struct error *error)
{
    struct record_options *options = options_of(field);
    options->log_fd = -1;
    return choose_log(options, NULL, NULL) &&
           (strcmp(value, "-1") == 0 ||
            parse_number(value, 0, 0, INT_MAX, &options->log_fd, error));
}

bool record_parse_log_file(void *field, const char *value, struct error *error)
{
    return *value ? choose_log(options_of(field), value, NULL) : error_set(error, "name a file");
}

bool record_parse_log_socket(void *field, const char *value, struct error *error)
{
    return *value ? choose_log(options_of(field), NULL, value)
                  : error_set(error, "give ADDRESS:PORT");
}

bool record_parse_cpu(void *field, const char *value, struct error *error)
{
    return parse_either(value, "haswell", "host", &settings_of(field)->host_cpu, error);
}

bool record_parse_threads(void *field, const char *value, struct error *error)
{
    struct record_request *request = field;
    if (!parse_either(value, "parallel", "serial", &settings_of(field)->serial, error))
        return false;
    request->chose_parallel = !settings_of(field)->serial;
    return true;
}

bool record_parse_stack_nodes(void *field, const char *value, struct error *error)
{
    int limit = 0;
    if (!parse_number(value, 0, 1, RECORDING_STACK_NODE_LIMIT, &limit, error))
        return false;
    settings_of(field)->stack_node_limit = (uint32_t)limit;
    return true;
}

bool record_parse_instrumenting(void *field, const char *value, struct error *error)
{
    struct record_options *options = options_of(field);
    options->spawn_tree = value && strcmp(value, "inherit") == 0;
    return parse_yes_no(options->spawn_tree ? "no" : value, &options->instrument_at_start, error) ||
           error_set(error, "give one of yes|no|inherit");
}

bool record_parse_cpus(void *field, const char *value, struct error *error)
{
    return parse_number(value, 0, 1, ISOLATION_MOST_CPUS, &options_of(field)->cpus, error);
}

bool record_parse_variable(void *field, const char *value, struct error *error)
{
    if (!*value || *value == '=')
        return error_set(error, "give NAME or NAME=VALUE");
    VECTOR_PUSH(&options_of(field)->variables, value);
    return true;
}

bool record_parse_exact_inlines(void *field, const char *value, struct error *error)
{
    bool *wanted = &settings_of(field)->inlined_paths;
    *wanted = true;
    if (strcmp(value, "auto") != 0 && !parse_yes_no(value, wanted, error))
        return error_set(error, "give one of auto|yes|no");
    return true;
}

bool record_parse_systime(void *field, const char *value, struct error *error)
{
    static const char *const words[] = {[SYSTIME_NO] = "no",
                                        [SYSTIME_MSEC] = "msec",
                                        [SYSTIME_USEC] = "usec",
                                        [SYSTIME_NSEC] = "nsec"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(strcmp(value, "yes") == 0 ? "msec" : value, words[i]) == 0) {
            settings_of(field)->systime = (uint8_t)i;
            return true;
        }
    return error_set(error, "give one of no|yes|msec|usec|nsec");
}

bool record_parse_debuginfod(void *field, const char *value, struct error *error)
{
    bool enabled;
    bool parsed = parse_yes_no(value, &enabled, error);
    options_of(field)->no_debuginfod = !enabled;
    return parsed;
}

static bool add_pattern(void *field, struct record_pattern pattern, struct error *error)
{
    if (!*pattern.pattern)
        return error_set(error, "name a function; * and ? are wild");
    VECTOR_PUSH(&options_of(field)->patterns, pattern);
    return true;
}

static bool add_rule(void *field, const char *name, uint8_t flag, struct error *error)
{
    return add_pattern(field, (struct record_pattern){name, flag, -1, -1}, error);
}

bool record_parse_toggle(void *field, const char *value, struct error *error)
{
    settings_of(field)->collect_at_start = false;
    return add_rule(field, value, RULE_TOGGLE, error);
}

bool record_parse_skip(void *field, const char *value, struct error *error)
{
    return add_rule(field, value, RULE_SKIP, error);
}

bool record_parse_pop_on_jump(void *field, const char *value, struct error *error)
{
    return add_rule(field, value, RULE_POP_ON_JUMP, error);
}

bool record_parse_dump_before(void *field, const char *value, struct error *error)
{
    return add_rule(field, value, RULE_DUMP_BEFORE, error);
}

bool record_parse_zero_before(void *field, const char *value, struct error *error)
{
    return add_rule(field, value, RULE_ZERO_BEFORE, error);
}

bool record_parse_dump_after(void *field, const char *value, struct error *error)
{
    return add_rule(field, value, RULE_DUMP_AFTER, error);
}

bool record_parse_callers(void *field, const char *value, struct error *error)
{
    int callers = 0;
    bool parsed = parse_number(value, 0, 0, UINT8_MAX, &callers, error);
    settings_of(field)->default_rule.callers = (uint8_t)callers;
    return parsed;
}

bool record_parse_recursion(void *field, const char *value, struct error *error)
{
    int levels = 1;
    bool parsed = parse_number(value, 0, 1, UINT8_MAX, &levels, error);
    settings_of(field)->default_rule.recursion_levels = (uint8_t)levels;
    return parsed;
}

bool record_parse_callers_of(void *field, const char *value, struct error *error)
{
    int callers = 0;
    return parse_number(value, '=', 0, UINT8_MAX, &callers, error) &&
           add_pattern(field, (struct record_pattern){strchr(value, '=') + 1, 0, -1, callers},
                       error);
}

bool record_parse_recursion_of(void *field, const char *value, struct error *error)
{
    int levels = 1;
    return parse_number(value, '=', 1, UINT8_MAX, &levels, error) &&
           add_pattern(field, (struct record_pattern){strchr(value, '=') + 1, 0, levels, -1},
                       error);
}

bool record_parse_cache_sim(void *field, const char *value, struct error *error)
{
    ((struct record_request *)field)->chose_cache_sim = true;
    return parse_yes_no(value, &settings_of(field)->cache_sim, error);
}

bool record_parse_cycles(void *field, const char *value, struct error *error)
{
    struct recording_settings *settings = settings_of(field);
    settings->cycles = !value || strcmp(value, "no") != 0;
    bool is_default = !value || !settings->cycles || strcmp(value, "yes") == 0;
    return core_file_choose(&settings->core, is_default ? NULL : value, error);
}

bool record_parse_cycle_estimation(void *field, const char *value, struct error *error)
{
    struct record_options *options = options_of(field);
    options->cycles_as_codspeed = options->compat_mode == COMPAT_CALLGRIND;
    return parse_yes_no(value, &options->settings.cycles, error) &&
           record_parse_cycles(field, value, error);
}

bool record_print_core(void *field, const char *value, struct error *error)
{
    if (!record_parse_cycles(field, value, error))
        return false;
    core_file_write(stdout, &settings_of(field)->core);
    exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* Callgrind simulates once it meets any option of the simulator, even after --cache-sim=no. */
static bool note_cache_option(struct record_request *request, bool asks_for_simulation)
{
    request->chose_cache |= asks_for_simulation;
    request->options.settings.cache_sim |= request->options.compat_mode == COMPAT_CALLGRIND;
    return true;
}

bool record_parse_i1(void *field, const char *value, struct error *error)
{
    return caches_parse(value, &settings_of(field)->i1, error) && note_cache_option(field, true);
}

bool record_parse_d1(void *field, const char *value, struct error *error)
{
    return caches_parse(value, &settings_of(field)->d1, error) && note_cache_option(field, true);
}

bool record_parse_ll(void *field, const char *value, struct error *error)
{
    return caches_parse(value, &settings_of(field)->ll, error) && note_cache_option(field, true);
}

static bool parse_cache_switch(void *field, const char *value, bool *setting, struct error *error)
{
    return parse_yes_no(value, setting, error) && note_cache_option(field, *setting);
}

bool record_parse_write_back(void *field, const char *value, struct error *error)
{
    return parse_cache_switch(field, value, &settings_of(field)->write_back, error);
}

bool record_parse_prefetch(void *field, const char *value, struct error *error)
{
    return parse_cache_switch(field, value, &settings_of(field)->prefetch, error);
}

bool record_parse_cache_use(void *field, const char *value, struct error *error)
{
    if (!parse_cache_switch(field, value, &settings_of(field)->cache_use, error))
        return false;
    options_of(field)->dump_instr |= settings_of(field)->cache_use;
    return true;
}

bool record_parse_allocator(void *field, const char *value, struct error *error)
{
    uint8_t argument;
    VECTOR_PUSH((record_texts *)field, value);
    return (record_allocator_pattern(value, &argument) && argument <= ALLOCATOR_ARGUMENTS) ||
           error_set(error,
                     "give a function, and perhaps one of its first %d arguments, as in "
                     "pool_take:2",
                     ALLOCATOR_ARGUMENTS);
}

bool record_parse_patterns(void *field, const char *value, struct error *error)
{
    (void)error;
    record_texts *texts = field;
    texts->count = 0;
    while (*value) {
        size_t length = strcspn(value, ",");
        if (length)
            VECTOR_PUSH(texts, memory_format("%.*s", (int)length, value));
        value += length + (value[length] == ',');
    }
    return true;
}

static bool accept_only(const char *value, const char *accepted, struct error *error)
{
    return strcmp(value, accepted) == 0 ||
           error_set(error, "finegrind does not do this; leave the option out");
}

bool record_only_no(void *field, const char *value, struct error *error)
{
    (void)field;
    return accept_only(value, "no", error);
}

bool record_only_yes(void *field, const char *value, struct error *error)
{
    (void)field;
    return accept_only(value, "yes", error);
}

bool record_only_none(void *field, const char *value, struct error *error)
{
    (void)field;
    return accept_only(value, "none", error);
}
