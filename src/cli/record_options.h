/* The options of an exact recording, in tables that `record` and the `valgrind` link share. Every
 * table has its fields in struct record_request, at group offset 0. */
#ifndef FINEGRIND_CLI_RECORD_OPTIONS_H
#define FINEGRIND_CLI_RECORD_OPTIONS_H

#include "cli/options.h"
#include "protocol/options.h"

struct record_request {
    struct record_options options;
    bool chose_cache_sim, chose_cache;
    bool chose_parallel;
    const char *ignored;
};

/* For all modes. */
extern const struct command_option record_run_options[], record_log_options[],
    record_lookup_options[], record_simulation_options[], record_memory_options[],
    record_inert_options[];
/* For all but Cachegrind's. */
extern const struct command_option record_file_options[], record_dump_options[],
    record_collection_options[], record_context_options[], record_rare_simulation_options[],
    record_cycles_options[];
/* For `record` alone, and for Cachegrind's mode alone. */
extern const struct command_option record_own_options[], record_cachegrind_options[];

/* The defaults of a mode. */
void record_request_init(struct record_request *request, enum compat_mode compat_mode);

/* Settles what the options imply for each other, and fails if they contradict. */
bool record_request_finish(struct record_request *request, char **command, struct error *error);

#endif
