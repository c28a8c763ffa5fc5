#include "cli/record_options.h"

#include "cli/record_values.h"
#include "output/output_name.h"
#include "process/caches.h"
#include "report/text.h"
#include "report/text/summary.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define AT(field) offsetof(struct record_request, options.field)
#define SWITCH(name, field, help) {name, 0, "yes|no", OPTION_YES_NO, AT(field), help, NULL}
#define VALUE(name, value, kind, field, help) {name, 0, value, kind, AT(field), help, NULL}
#define PARSED(name, value, parse, help) {name, 0, value, OPTION_CUSTOM, 0, help, parse}
#define INERT(name)                                                                                \
    {name, 0, "VALUE", OPTION_TEXT, offsetof(struct record_request, ignored), NULL, NULL}

/* clang-format off */
const struct command_option record_own_options[] = {
    {"output", 'o', "FILE", OPTION_TEXT, AT(output),
     "where the profile goes; %p is the pid and %q{VAR} a variable [callgrind.out.%p]", NULL},
    SWITCH("inlines", inlines, "record which inlined function each instruction belongs to [yes]"),
    {0},
};

const struct command_option record_cachegrind_options[] = {
    VALUE("cachegrind-out-file", "FILE", OPTION_TEXT, output,
          "where Cachegrind's profile goes [cachegrind.out.%p]"),
    SWITCH("instr-at-start", instrument_at_start,
           "no counts nothing before CACHEGRIND_START_INSTRUMENTATION [yes]"),
    {0},
};

const struct command_option record_run_options[] = {
    PARSED("cpu", "haswell|host", record_parse_cpu,
           "the processor that the program sees; haswell, which on AArch64 is a Cortex-A57, makes "
           "counts agree between machines [haswell]"),
    PARSED("threads", "parallel|serial", record_parse_threads,
           "serial runs one thread at a time, over one simulated cache [parallel; serial for "
           "valgrind]"),
    SWITCH("repeatable", settings.repeatable,
           "give the same count in every run: serial threads on a fixed schedule, and fixed "
           "addresses, random bytes, clocks and cache sizes [no]"),
    SWITCH("isolate", settings.isolate,
           "and on every machine: --repeatable, with a fixed environment, folder name, process ids, "
           "processor count, /proc and /sys [no]"),
    PARSED("cpus", "N", record_parse_cpus, "the number of processors under --isolate [1]"),
    PARSED("env", "NAME[=VALUE]", record_parse_variable,
           "keep or set a variable under --isolate; may be repeated"),
    SWITCH("deterministic-rng", settings.fixed_random,
           "fix the random bytes, and nothing else [no]"),
    SWITCH("trace-children", trace_children, "also profile the programs that exec starts [no]"),
    {"trace-children-skip", 0, "PATTERNS", OPTION_CUSTOM, AT(skipped_children),
     "but not those whose path matches one of these, separated by commas", record_parse_patterns},
    {"trace-children-skip-by-arg", 0, "PATTERNS", OPTION_CUSTOM, AT(skipped_children_by_argument),
     "nor those with an argument that matches", record_parse_patterns},
    VALUE("main-stacksize", "BYTES", OPTION_COUNT, settings.main_stack_bytes,
          "the size of the main thread's stack [ulimit -s]"),
    VALUE("qemu", "FILE", OPTION_TEXT, qemu, "the QEMU that runs an ARM program"),
    {0},
};

const struct command_option record_log_options[] = {
    {"quiet", 'q', NULL, OPTION_CUSTOM, 0, "print only warnings and errors", record_parse_quiet},
    {"verbose", 'v', NULL, OPTION_CUSTOM, 0, "name each file as it is written",
     record_parse_verbose},
    PARSED("log-file", "FILE", record_parse_log_file,
           "send messages to a file, whose name may hold %p and %q{VAR}"),
    PARSED("log-fd", "N", record_parse_log_fd, "send them to a descriptor [2]"),
    PARSED("log-socket", "ADDRESS:PORT", record_parse_log_socket, "send them over TCP"),
    SWITCH("time-stamp", time_stamps, "start each message with the time since the start [no]"),
    SWITCH("child-silent-after-fork", silent_after_fork,
           "print no summary for a forked child [no]"),
    {0},
};

const struct command_option record_lookup_options[] = {
    VALUE("sysroot", "DIR", OPTION_LIST, sysroots,
          "look for libraries and debug files under DIR too; may be repeated"),
    VALUE("debug-dir", "DIR", OPTION_LIST, debug_dirs,
          "look for separate debug files in DIR too; may be repeated"),
    VALUE("extra-debuginfo-path", "DIR", OPTION_LIST, debug_dirs, NULL),
    PARSED("enable-debuginfod", "yes|no", record_parse_debuginfod,
           "fetch missing debug files from DEBUGINFOD_URLS [yes]"),
    SWITCH("demangle", demangle, "demangle C++ and Rust names [yes]"),
    SWITCH("show-below-main", show_below_main,
           "give start-up functions their own names, not (below main) [no]"),
    {0},
};

const struct command_option record_file_options[] = {
    VALUE("callgrind-out-file", "FILE", OPTION_TEXT, output,
          "Callgrind's option for the profile's name [callgrind.out.%p]"),
    SWITCH("dump-line", dump_line, "give costs by source line [yes]"),
    SWITCH("dump-instr", dump_instr, "give costs by instruction [yes; no for valgrind]"),
    SWITCH("compress-strings", compress_strings, "write each name once, then its number [yes]"),
    SWITCH("compress-pos", compress_positions, "write positions as differences [yes]"),
    SWITCH("combine-dumps", combine_dumps, "put all parts and threads in one file [no]"),
    PARSED("dump-bb", "no", record_only_no, NULL),
    PARSED("dump-bbs", "no", record_only_no, NULL),
    PARSED("compress-mangled", "no", record_only_no, NULL),
    PARSED("mangle-names", "yes", record_only_yes, NULL),
    {0},
};

const struct command_option record_dump_options[] = {
    VALUE("dump-every", "SECONDS", OPTION_REAL, dump_every_seconds,
          "write a part at this interval, as for a server"),
    VALUE("dump-every-bb", "N", OPTION_COUNT, settings.dump_every_blocks,
          "write a part every N blocks of code"),
    PARSED("dump-before", "FUNCTION", record_parse_dump_before,
           "write a part on entering FUNCTION; here and below, * and ? are wild"),
    PARSED("dump-after", "FUNCTION", record_parse_dump_after, "write a part on leaving it"),
    PARSED("zero-before", "FUNCTION", record_parse_zero_before,
           "forget all cost so far on entering it"),
    {0},
};

const struct command_option record_collection_options[] = {
    PARSED("instr-atstart", "yes|no|inherit", record_parse_instrumenting,
           "no runs uncounted and fast until the program or `finegrind control` says on; inherit "
           "is no, but a part covers all threads and names the processes that it starts, which "
           "keep the state [yes]"),
    SWITCH("collect-atstart", settings.collect_at_start, "whether each thread starts counted [yes]"),
    PARSED("toggle-collect", "FUNCTION", record_parse_toggle,
           "count only inside FUNCTION: flips counting on entry and exit, and sets "
           "--collect-atstart=no"),
    SWITCH("collect-jumps", collect_jumps, "record jumps, and how often each was taken [no]"),
    SWITCH("trace-jump", collect_jumps, NULL),
    SWITCH("collect-bus", settings.bus, "count atomic instructions, as Ge [no]"),
    PARSED("collect-systime", "no|yes|msec|usec|nsec", record_parse_systime,
           "count system calls and their time; nsec adds their CPU time [no]"),
    PARSED("collect-alloc", "no", record_only_no, NULL),
    {0},
};

const struct command_option record_context_options[] = {
    SWITCH("stacks", settings.stacks,
           "keep whole call stacks; no keeps callers and callees, as Callgrind does [yes; no for "
           "valgrind]"),
    PARSED("stack-nodes", "N", record_parse_stack_nodes,
           "about how many stacks a profile may hold; the cheapest are merged [500000]"),
    PARSED("exact-inlines", "auto|yes|no", record_parse_exact_inlines,
           "store the cost of inlined code for each stack; no gives a smaller file [yes]"),
    SWITCH("separate-threads", settings.separate_threads, "write a file for each thread [no]"),
    PARSED("separate-callers", "N", record_parse_callers,
           "name each function with its N nearest callers [0]"),
    PARSED("separate-callers<N>", "FUNCTION", record_parse_callers_of, "the same for FUNCTION alone"),
    PARSED("separate-recs", "N", record_parse_recursion, "keep N levels of recursion apart [2]"),
    PARSED("separate-recs<N>", "FUNCTION", record_parse_recursion_of, "the same for FUNCTION alone"),
    SWITCH("skip-plt", skip_plt, "give the cost of PLT stubs to their callers [yes]"),
    SWITCH("skip-direct-rec", settings.skip_direct_recursion,
           "do not count direct recursion as a new level [no]"),
    PARSED("fn-skip", "FUNCTION", record_parse_skip, "give its cost and its calls to its callers"),
    VALUE("obj-skip", "FILE", OPTION_LIST, skipped_objects,
          "the same for every function of this program or library"),
    PARSED("pop-on-jump", "FUNCTION", record_parse_pop_on_jump, NULL),
    {0},
};

const struct command_option record_simulation_options[] = {
    {"cache-sim", 0, "yes|no", OPTION_CUSTOM, 0,
     "count data accesses and cache misses [no, unless an option below describes the caches]",
     record_parse_cache_sim},
    SWITCH("branch-sim", settings.branch_sim, "count branches and mispredictions [no]"),
    PARSED("I1", "SIZE,WAYS,LINE", record_parse_i1, "the instruction cache [this machine's]"),
    PARSED("D1", "SIZE,WAYS,LINE", record_parse_d1, "the data cache [this machine's]"),
    PARSED("LL", "SIZE,WAYS,LINE", record_parse_ll, "the last-level cache [this machine's]"),
    PARSED("L2", "SIZE,WAYS,LINE", record_parse_ll, NULL),
    {0},
};

const struct command_option record_memory_options[] = {
    SWITCH("heap", settings.heap,
           "count blocks and bytes allocated, live at the peak and live at the end [no]"),
    SWITCH("data", settings.data,
           "simulate the caches, and book accesses and misses to the data accessed too [no]"),
    {"alloc-fn", 0, "FUNCTION[:N]", OPTION_CUSTOM, AT(allocating),
     "a pool or a wrapper of malloc, whose argument N is the size; may be repeated, and turns on "
     "--heap", record_parse_allocator},
    {"free-fn", 0, "FUNCTION[:N]", OPTION_CUSTOM, AT(freeing),
     "gives a block, its argument N, back to such a pool", record_parse_allocator},
    {0},
};

const struct command_option record_cycles_options[] = {
    PARSED("cycles", "[MODEL]", record_parse_cycles,
           "count Cycles, and why they were spent, on a model of a core: zen5, golden-cove, "
           "neoverse-v2, cortex-a53 or a file [off; without MODEL, zen5 on every machine]"),
    PARSED("print-core", "[MODEL]", record_print_core,
           "print such a core's parameters, as a file to change, and exit"),
    {0},
};

const struct command_option record_rare_simulation_options[] = {
    {"simulate-wb", 0, "yes|no", OPTION_CUSTOM, 0,
     "count misses that write back a dirty line [no]", record_parse_write_back},
    {"simulate-hwpref", 0, "yes|no", OPTION_CUSTOM, 0,
     "simulate a stream prefetcher [no]", record_parse_prefetch},
    {"cacheuse", 0, "yes|no", OPTION_CUSTOM, 0,
     "measure how much of each loaded line is used, and how often [no]", record_parse_cache_use},
    PARSED("cycle-estimation", "yes|no", record_parse_cycle_estimation, NULL),
    PARSED("simulate-cache", "yes|no", record_parse_cache_sim, NULL),
    PARSED("simulate-sectors", "no", record_only_no, NULL),
    {0},
};

/* docs/from-valgrind.md lists these, and says why none can change a result. */
const struct command_option record_inert_options[] = {
    INERT("error-exitcode"), INERT("error-limit"), INERT("error-markers"),
    INERT("exit-on-first-error"), INERT("show-error-list"), INERT("num-callers"),
    INERT("suppressions"), INERT("default-suppressions"), INERT("gen-suppressions"),
    INERT("input-fd"), INERT("fullpath-after"), INERT("merge-recursive-frames"),
    INERT("read-inline-info"), INERT("read-var-info"), INERT("keep-debuginfo"),
    INERT("sigill-diagnostics"), INERT("show-emwarns"), INERT("max-stackframe"),
    INERT("unw-stack-scan-thresh"), INERT("unw-stack-scan-frames"),
    INERT("run-libc-freeres"), INERT("run-cxx-freeres"), INERT("soname-synonyms"),
    INERT("dsymutil"), INERT("resync-filter"),
    INERT("smc-check"), INERT("fair-sched"), INERT("max-threads"), INERT("max-guard-pages"),
    INERT("num-transtab-sectors"), INERT("avg-transtab-entry-size"), INERT("valgrind-stacksize"),
    INERT("px-default"), INERT("px-file-backed"), INERT("vex-iropt-register-updates"),
    INERT("vex-guest-chase"),
    INERT("vgdb"), INERT("vgdb-poll"), INERT("vgdb-prefix"), INERT("vgdb-shadow-registers"),
    PARSED("xml", "no", record_only_no, NULL),
    PARSED("track-fds", "no", record_only_no, NULL),
    PARSED("modify-fds", "no", record_only_no, NULL),
    PARSED("allow-mismatched-debuginfo", "no", record_only_no, NULL),
    PARSED("vgdb-stop-at", "none", record_only_none, NULL),
    PARSED("sim-hints", "none", record_only_none, NULL),
    PARSED("kernel-variant", "none", record_only_none, NULL),
    PARSED("xtree-memory", "none", record_only_none, NULL),
    {0},
};
/* clang-format on */

void record_request_init(struct record_request *request, enum compat_mode compat_mode)
{
    bool own = compat_mode == COMPAT_NONE, cachegrind = compat_mode == COMPAT_CACHEGRIND;
    *request = (struct record_request){
        .options = {
            .compat_mode = compat_mode,
            .settings = {.stacks = own,
                         .cachegrind = cachegrind,
                         .like_valgrind = !own,
                         .serial = !own,
                         .collect_at_start = true,
                         .default_rule = {.recursion_levels = cachegrind ? 1 : 2},
                         .inlined_paths = true,
                         .stack_node_limit = 500000},
            .output = cachegrind ? "cachegrind.out.%p" : OUTPUT_NAME_DEFAULT,
            .log_fd = STDERR_FILENO,
            .verbosity = 1,
            .print_summary = summary_print,
            .write_text = text_write,
            .dump_line = true,
            .dump_instr = own,
            .compress_strings = true,
            .compress_positions = true,
            .skip_plt = true,
            .demangle = true,
            .inlines = own,
            .instrument_at_start = true,
        }};
}

static uint8_t find_terminal_descriptors(const struct record_options *options)
{
    const char *type = getenv("TERM");
    struct stat terminal, other;
    if (options->compat_mode != COMPAT_NONE || options->verbosity <= 0 || options->log_file ||
        options->log_socket || options->log_fd != STDERR_FILENO || !isatty(STDERR_FILENO) ||
        fstat(STDERR_FILENO, &terminal) != 0 || (type && strcmp(type, "dumb") == 0))
        return 0;
    uint8_t descriptors = 0;
    for (int i = 0; i <= STDERR_FILENO; i++)
        if (isatty(i) && fstat(i, &other) == 0 && other.st_rdev == terminal.st_rdev)
            descriptors |= 1 << i;
    return descriptors;
}

static enum recording_scarcity find_scarcity(void)
{
    const rlim_t ample_bytes = 8ULL << 30;
    FILE *file = fopen("/proc/sys/vm/overcommit_memory", "re");
    bool is_strict = file && fgetc(file) == '2';
    if (file)
        fclose(file);
    struct rlimit space, data;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    if (is_strict)
        return SCARCITY_OF_COMMIT;
    rlim_t least = space.rlim_cur < data.rlim_cur ? space.rlim_cur : data.rlim_cur;
    if (least == RLIM_INFINITY)
        return SCARCITY_NONE;
    return least < ample_bytes ? SCARCITY_OF_ADDRESSES : SCARCITY_FOR_THREADS;
}

static bool complete_simulation_options(struct record_request *request, struct error *error)
{
    struct recording_settings *settings = &request->options.settings;
    settings->cache_sim |= (request->chose_cache || settings->data) && !request->chose_cache_sim;
    if (settings->data && !settings->cache_sim)
        return error_set(error, "--data needs the simulated caches; leave out --cache-sim=no");
    if (!settings->cache_sim) {
        settings->write_back = settings->prefetch = settings->cache_use = false;
        return true;
    }
    caches_complete(settings, request->options.compat_mode != COMPAT_NONE);
    if (settings->cache_use && (settings->write_back || settings->prefetch)) {
        const char *other = settings->write_back ? "--simulate-wb" : "--simulate-hwpref";
        if (request->options.compat_mode == COMPAT_NONE)
            return error_set(error, "--cacheuse does not go with %s; leave one out", other);
        fprintf(stderr, "--%d-- warning: %s is left out, since --cacheuse does not go with it\n",
                (int)getpid(), other);
        settings->write_back = settings->prefetch = false;
    }
    return true;
}

bool record_request_finish(struct record_request *request, char **command, struct error *error)
{
    struct record_options *options = &request->options;
    struct recording_settings *settings = &options->settings;
    options->command = command;
    if (!settings->isolate && (options->cpus || options->variables.count))
        return error_set(error, "%s describes what an isolated program sees; add --isolate",
                         options->cpus ? "--cpus" : "--env");
    options->cpus += !options->cpus;
    settings->repeatable |= settings->isolate;
    if (settings->repeatable && request->chose_parallel)
        return error_set(error, "%s runs one thread at a time; leave out --threads=parallel",
                         settings->isolate ? "--isolate" : "--repeatable");
    settings->serial |= settings->repeatable;
    settings->fixed_random |= settings->repeatable;
    settings->inlined_paths &= options->inlines && settings->stacks;
    settings->jumps = options->collect_jumps;
    settings->heap |= options->allocating.count + options->freeing.count > 0;
    if (options->verbosity < 0)
        options->verbosity = 0;
    /* A cost line needs some position. */
    options->dump_line |= !options->dump_instr;
    settings->scarcity = (uint8_t)find_scarcity();
    settings->terminal_fds = find_terminal_descriptors(options);
    return complete_simulation_options(request, error);
}
