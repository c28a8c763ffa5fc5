/* Parsers for the values of record_options.c. Unless a comment names another type, `field` is the
 * whole struct record_request. */
#ifndef FINEGRIND_CLI_RECORD_VALUES_H
#define FINEGRIND_CLI_RECORD_VALUES_H

#include "base/error.h"

typedef bool record_value_parser(void *field, const char *value, struct error *error);

record_value_parser record_parse_quiet, record_parse_verbose, record_parse_log_fd,
    record_parse_log_file, record_parse_log_socket, record_parse_cpu, record_parse_threads,
    record_parse_stack_nodes, record_parse_cycle_estimation, record_parse_instrumenting,
    record_parse_cpus, record_parse_variable, record_parse_exact_inlines, record_parse_systime,
    record_parse_debuginfod;

record_value_parser record_parse_toggle, record_parse_skip, record_parse_pop_on_jump,
    record_parse_dump_before, record_parse_zero_before, record_parse_dump_after;

/* "N", and "N=FUNCTION". */
record_value_parser record_parse_callers, record_parse_recursion, record_parse_callers_of,
    record_parse_recursion_of;

record_value_parser record_parse_cache_sim, record_parse_i1, record_parse_d1, record_parse_ll,
    record_parse_write_back, record_parse_prefetch, record_parse_cache_use;

/* A named core, a file, or NULL. The second prints its parameters, and exits. */
record_value_parser record_parse_cycles, record_print_core;

/* record_texts, from a list with commas. */
record_value_parser record_parse_patterns;

/* record_texts, to which it adds one FUNCTION[:N]. */
record_value_parser record_parse_allocator;

/* For features of Valgrind's that finegrind lacks: each takes only the value that asks for none. */
record_value_parser record_only_no, record_only_yes, record_only_none;

#endif
