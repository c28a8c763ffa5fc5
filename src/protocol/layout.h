/* The memory that a collector (the engine, or the QEMU plugin) shares with its recorder.
 *
 * The collector runs inside the profiled process and only counts. The recorder is another process:
 * it reads symbols, and turns the counts into a profile, even after the program was killed.
 *
 * There is one *session* for each address space, and one *area* for each thread. Both live in
 * System V segments (IPC_PRIVATE, SHM_NORESERVE, marked for removal at once), which need no
 * descriptor in the program and no file system. They are large and sparse (segment.h).
 *
 * Code is translated once for each function. An *exit* is one way of leaving a straight *block*,
 * and its count applies to all before it. The counts lie in the nodes of each thread's tree
 * (tree.h).
 *
 * The jump by which a block is first reached may be *implied*, and then has no counter. It was
 * taken as often as the block was left, less the times that other exits have led there.
 *
 * All addresses are run-time addresses. The program can scribble on this memory, so the recorder
 * checks every index. This header is freestanding. */
#ifndef FINEGRIND_PROTOCOL_LAYOUT_H
#define FINEGRIND_PROTOCOL_LAYOUT_H

#include "protocol/tree.h"

#include "sim/core/model.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In Callgrind's order; then Cycles, and its causes in the order of enum core_cause. */
// clang-format off
#define RECORDING_EVENTS(X)                                                                        \
    X(Ir) X(Dr) X(Dw) X(I1mr) X(D1mr) X(D1mw) X(ILmr) X(DLmr) X(DLmw) X(ILdmr) X(DLdmr) X(DLdmw)   \
    X(Bc) X(Bcm) X(Bi) X(Bim) X(AcCost1) X(SpLoss1) X(AcCost2) X(SpLoss2) X(Ge)                    \
    X(sysCount) X(sysTime) X(sysCpuTime)                                                           \
    X(Allocs) X(AllocBytes) X(PeakBytes) X(LeakBytes) X(ShortAllocs) X(Reallocs)                 \
    X(Cycles) X(CyBase) X(CyDep) X(CyBranch) X(CyFetch) X(CyL2) X(CyL3) X(CyMem) X(CyTLB)
// clang-format on

enum recording_event {
#define X(name) EVENT_##name,
    RECORDING_EVENTS(X)
#undef X
    EVENT_LIMIT
};

struct cache_geometry {
    uint32_t size_bytes, ways, line_bytes;
};

enum recording_systime {
    SYSTIME_NO,
    SYSTIME_MSEC,
    SYSTIME_USEC,
    SYSTIME_NSEC
};

/* Why memory costs even if it is never touched. */
enum recording_scarcity {
    SCARCITY_NONE,
    SCARCITY_FOR_THREADS,  /* `ulimit -v` or `-d` is set */
    SCARCITY_OF_ADDRESSES, /* it is low */
    SCARCITY_OF_COMMIT     /* vm.overcommit_memory is 2 */
};

enum {
    RULE_SKIP = 1,        /* cost goes to the call site in the nearest caller not skipped */
    RULE_POP_ON_JUMP = 2, /* _dl_runtime_resolve*: its frame ends when it jumps on */
    RULE_TOGGLE = 4,
    RULE_DUMP_BEFORE = 8,
    RULE_ZERO_BEFORE = 16,
    RULE_DUMP_AFTER = 32,
};

/* What the options say about one function. */
struct recording_rule {
    uint8_t flags;
    uint8_t recursion_levels; /* --separate-recs, at least 1 */
    uint8_t callers;          /* --separate-callers */
    uint8_t allocator;        /* see memory.h; 0 for none */
};

enum {
    RECORDING_EMULATOR_BYTES = 2048
};

/* A session's tables: the name, the entry, and the most entries that any run has room for. */
#define RECORDING_TABLES(X)                                                                        \
    X(arcs, struct recording_arc, RECORDING_ARC_LIMIT)                                             \
    X(exits, struct recording_exit, RECORDING_EXIT_LIMIT)                                          \
    X(contexts, struct recording_context, RECORDING_CONTEXT_LIMIT)                                 \
    X(blocks, struct recording_block, RECORDING_BLOCK_LIMIT)                                       \
    X(sites, struct recording_site, RECORDING_SITE_LIMIT)                                          \
    X(functions, struct recording_function, RECORDING_FUNCTION_LIMIT)                              \
    X(lengths, uint8_t, RECORDING_LENGTH_LIMIT)                                                    \
    X(objects, struct recording_object, RECORDING_OBJECT_LIMIT)                                    \
    X(symbols, struct recording_symbol, RECORDING_SYMBOL_LIMIT)

/* A number of entries for each table. */
struct recording_counts {
    uint32_t objects, symbols, functions, contexts, arcs, blocks, exits, lengths, sites, areas;
};

/* What the collector must know of the options. Constant for a run. */
struct recording_settings {
    bool stacks, inlined_paths; /* what the recorder derives from the tree */
    bool jumps;                 /* each target of an indirect jump needs its own count */
    bool cache_sim, branch_sim, write_back, prefetch, cache_use, bus;
    bool cachegrind;    /* book as Cachegrind does, take its client requests, keep no calls */
    bool like_valgrind; /* no vDSO, no rseq or clone3; thread numbers are reused */
    bool host_cpu, serial, repeatable, separate_threads, collect_at_start, skip_direct_recursion;
    bool heap, data;   /* see memory.h */
    bool isolate;      /* see isolation.h */
    bool fixed_random; /* a part of `repeatable` that may be asked for alone */
    int isolation_segment;
    uint8_t scarcity;     /* enum recording_scarcity */
    bool follows_exec;    /* --trace-children */
    uint8_t systime;      /* enum recording_systime */
    uint8_t terminal_fds; /* bit n: descriptor n (0 to 2) is the terminal of the progress line */
    struct recording_rule default_rule;
    struct cache_geometry i1, d1, ll;
    bool cycles;
    struct core_model core;
    uint32_t stack_node_limit;  /* of a profile; it sizes the arenas too */
    uint64_t dump_every_blocks; /* 0 for never */
    uint64_t main_stack_bytes;  /* 0 follows RLIMIT_STACK */

    /* Filled in by recording_derive_settings. */
    uint8_t event_count;         /* the columns of every row of events */
    uint8_t column[EVENT_LIMIT]; /* event_count for an event that is not collected */
    uint8_t site_counters;       /* 0 unless blocks have sites */
    uint32_t full_nodes, full_units, full_bookings; /* an arena that holds this many is full */
    struct {
        uint64_t nodes[2], bookings[2], cursors, bytes;
    } area; /* offsets from the start of an area; the first two for each arena */
    struct recording_counts room;
    /* Offsets in a session's segment. In the recorder, any index below a table's RECORDING_*_LIMIT
     * can be read, room or not: that may `reach` past the segment. */
    struct {
        uint64_t objects, symbols, functions, contexts, arcs, blocks, exits, lengths, sites;
        uint64_t memory, bytes, reach;
    } session;

    /* If the engine runs under qemu-user: its path and options, each ended by a NUL. */
    char emulator[RECORDING_EMULATOR_BYTES];
    bool is_under_qemu; /* that one, or one that runs all of finegrind */
};

enum {
    RECORDING_OBJECT_LIMIT = 1 << 16,
    RECORDING_SYMBOL_LIMIT = 1 << 23,
    RECORDING_FUNCTION_LIMIT = 1 << 21,
    RECORDING_CONTEXT_LIMIT = 1 << 22,
    RECORDING_ARC_LIMIT = 1 << 22,
    RECORDING_BLOCK_LIMIT = 1 << 21, /* blocks, exits, lengths and sites are recycled */
    RECORDING_EXIT_LIMIT = 1 << 22,
    RECORDING_LENGTH_LIMIT = 1 << 25,
    RECORDING_SITE_LIMIT = 1 << 23,
    /* Of implied exits that follow one another, and of the sites of each. Their sums fit 16 bits.
     */
    RECORDING_IMPLIED_LIMIT = 100,
    RECORDING_IMPLIED_SITES = 250,
    RECORDING_STACK_NODE_LIMIT = 1 << 22,
    /* What a full arena still has room for, since it is noticed only between two blocks. The last
     * of the units are never used, and serve as a node without tags. */
    RECORDING_SPARE_UNITS = 1 << 18,
    RECORDING_EMPTY_UNITS = 2 << NODE_CLASSES,
    RECORDING_SPARE_BOOKINGS = 1 << 21,
    RECORDING_AREA_LIMIT = 1 << 16,
    RECORDING_TEXT_BYTES = 1 << 23,
    RECORDING_PIECE_BYTES = 1 << 18,
    RECORDING_PATH_BYTES = 4096,
    RECORDING_OWN_BYTES = 64 << 10, /* whole pages on any processor */
};

/* A short run would fill little of a huge page, so a table begins with small ones. */
enum {
    HUGE_PAGE_BYTES = 2 << 20,
    SMALL_PAGES_BYTES = 512 << 10
};

struct recording_range {
    uint64_t start, end;
};

/* A mapped ELF file; written by the recorder. Object 0 is all other memory, and has no symbols. */
struct recording_object {
    uint64_t load_bias;
    struct recording_range text;
    struct recording_range skipped[2]; /* .plt and .plt.sec; empty under --skip-plt=no */
    uint32_t first_symbol, symbol_count;
    struct recording_rule unnamed_rule; /* for code outside the symbols */
    bool has_lines;
};

/* Sorted and disjoint within an object; written by the recorder. A jump to `start` is a call. */
struct recording_symbol {
    uint64_t start;
    uint32_t bytes;
    struct recording_rule rule;
    uint32_t namesake; /* how many entries back is the symbol whose function this one shares */
};

/* `address` is the start of a symbol, or the target of a call where there is no symbol. Outside
 * objects, code that has been replaced is a new function. */
struct recording_function {
    uint64_t address;
    uint64_t time; /* outside objects: CLOCK_MONOTONIC when it was first entered */
    uint32_t object;
    struct recording_rule rule;
};

/* To whom cost goes. Context 0 is "instrumentation off", and counts nothing. Several contexts can
 * have one name. The name is the function's, then 'N if N = min(level, rule.recursion_levels) is
 * above 1, then 'caller for each link of `callers`. */
struct recording_context {
    uint32_t function;
    uint32_t callers; /* a context whose function is the nearest caller, and so on; or 0 */
    uint32_t host;    /* in skipped code: the context that pays, at host_address; else 0 */
    uint32_t host_object;
    uint64_t host_address;
    uint8_t level;   /* 1 for the outermost activation */
    bool collecting; /* if not, ignore its nodes' counts */
    bool nested;     /* --skip-direct-rec: a function's call of itself, at the caller's level */
};

enum recording_arc_kind {
    ARC_CALL,
    ARC_JUMP,      /* a tail call, which returns where its caller would have */
    ARC_COROUTINE, /* to the first function on another stack */
    ARC_OUTER,     /* to a former root, from the function that it has returned to */
    /* These lead to roots, and have no caller. */
    ARC_THREAD,
    ARC_HANDLER,
};

/* One place from which a function is entered. Arc 0 is none. */
struct recording_arc {
    uint64_t address, target, return_address;
    uint32_t caller, callee; /* functions */
    uint32_t object;         /* of address */
    uint32_t link;           /* its slot in the caller's nodes; 0 until it is needed */
    uint8_t kind;
    bool is_indirect;

    /* The collector's own. */
    bool has_run;
    uint8_t size_class;   /* that the callee's nodes have needed */
    uint32_t exit;        /* counts the calls that generated code does not make */
    uint32_t contexts[2]; /* of the callee, at its first level and deeper; or 0 */
    const void *landing;  /* for the callee's nodes, or NULL */
};

/* Contiguous instructions; their sizes in bytes are lengths[first_length...]. Block 0 has none. */
struct recording_block {
    uint64_t address;
    uint64_t time; /* as for a function */
    uint32_t function, object;
    uint32_t first_length, first_site;
    uint16_t site_count;
    uint8_t instruction_count;
};

enum recording_exit_kind {
    EXIT_PLAIN,  /* nothing to report as a jump: a call, a fall-through, a fault */
    EXIT_JUMP,   /* the last instruction jumped to target */
    EXIT_BRANCH, /* the last instruction is a conditional jump, and was taken to target */
    EXIT_RETURN,
    EXIT_ROUNDS, /* the count is for the last instruction alone: rounds of a `rep` */
};

/* Each count means one execution of the block's first `instructions` and first `sites`. */
struct recording_exit {
    uint64_t target;
    uint64_t block : 21, function : 21;
    /* Older, implied exits of the function, or 0: that of its own block, and that of its target. */
    uint64_t follows : 22, joins : 22;
    uint64_t slot : 18; /* of its counter; 0 if it is implied */
    uint64_t arc : 22;  /* unless 0, each count is also one call of this arc, and no jump */
    uint16_t sites;
    uint8_t instructions;
    uint8_t stub_instructions; /* further Ir of the last instruction: the PLT stub that it ran */
    uint8_t kind;
    bool hides_jump;   /* it was a call or an unwinding, which are booked apart */
    uint8_t log_words; /* the collector's own */
};

_Static_assert(RECORDING_BLOCK_LIMIT == 1 << 21 && RECORDING_FUNCTION_LIMIT == 1 << 21 &&
                   RECORDING_EXIT_LIMIT == 1 << 22 && RECORDING_ARC_LIMIT == 1 << 22,
               "an exit's fields hold every index, and none that is out of reach");

/* Something to simulate, in program order. A site has settings.site_counters counters. */
enum recording_site_kind {
    SITE_FETCH,          /* I1mr, ILmr, then as for SITE_READ with ILdmr */
    SITE_READ,           /* one Dr. D1mr, DLmr; then DLdmr, or the four events of cache_use */
    SITE_WRITE,          /* one Dw; likewise */
    SITE_READ_DISABLED,  /* counter 0 is to be subtracted from Dr: masked-off elements */
    SITE_WRITE_DISABLED, /* likewise from Dw */
    SITE_CONDITIONAL,    /* one Bc. Bcm */
    SITE_INDIRECT,       /* one Bi. Bim */
    SITE_BUS,            /* one Ge */
    SITE_SYSCALL,        /* one sysCount. sysTime, sysCpuTime, in nanoseconds */
    SITE_OPERATION,      /* CyBase, CyDep, CyBranch, CyFetch; each adds to Cycles too */
    SITE_LOAD,           /* an access of that operation. Likewise CyL2, CyL3, CyMem, CyTLB */
    SITE_STORE,
    SITE_KINDS
};

enum {
    SITE_CYCLE_COUNTERS = CAUSE_L2,
    SITE_MOST_COUNTERS = 6
};

struct recording_site {
    uint8_t kind;
    uint8_t instruction; /* index in the block */
    uint8_t bytes, word; /* these and offset are the collector's own */
    int32_t offset;
};

/* Requests, made with the lock held. "Stopped" means that no thread is AREA_RUNNING, so the
 * recorder may read and change every area. An area is named by its index. */
enum recording_request_kind {
    /* The program is loaded, and kept code is in the tables. text: its arguments, each ended by a
     * NUL. */
    REQUEST_START,
    /* Attach a segment of areas. a: its id; b: the index of its first area; c: their number. */
    REQUEST_AREAS,
    /* Describe the file whose code lies among the c bytes at address a (the vDSO too). reply: an
     * object, or 0; the same one again for the same file at the same address. b: what to add to a
     * guest address to find it in /proc/PID/maps. */
    REQUEST_OBJECT,
    /* Stopped. a: the asking area; b: enum recording_trigger; c: the function, for a rule; text:
     * the client's hint. A dump is complete when the reply comes. */
    REQUEST_DUMP,
    REQUEST_ZERO,
    /* Stopped. Take all counts now: blocks, exits, lengths and sites are about to be reused. */
    REQUEST_RECYCLE,
    /* Area a is about to serve another thread number or process: take its counts. If its `pid` is
     * not the session's, that child is gone; write its profile unless that was done. */
    REQUEST_RELEASE,
    /* After a fork, from the parent; stopped if like_valgrind. a: the child's pid; b: the segment
     * of its session, a copy of this one; c: the segment of its only area, index 0, which has the
     * open calls and no counts. Start a recorder for it, attached before the reply. */
    REQUEST_FORK,
    /* About to exec. a: the asking area; b: whether the engine could run the new program; c: its
     * random_seed. text: its path, then its arguments. Write the profile. reply: the segment of a
     * new session, with a recorder of its own, or -1 to run it natively. Stopped, and the lock
     * stays held through a successful exec, unless the area's `pid` is not the session's: then,
     * here and in REQUEST_EXIT, the request is a vfork child's and concerns that area alone. */
    REQUEST_EXEC,
    /* The exec failed. a: the asking area; b: the reply to REQUEST_EXEC, now to be ended. */
    REQUEST_EXEC_FAILED,
    /* Stopped. a: the asking area; b: the exit code; c: the fatal signal, or 0. Write the profile
     * and the summary. reply: the exit code to use, which fails if the profile was not written. */
    REQUEST_EXIT,
    /* Show text to the user. a: enum recording_message. */
    REQUEST_MESSAGE,
    /* Area a has moved to its other arena. The reply comes at once. Until the arena that it left is
     * zeroed, only REQUEST_OBJECT gets one. */
    REQUEST_HARVEST,
    /* The program's perf map or virtual_time has changed, and generated code is about to run. */
    REQUEST_NAMES,
    /* Stopped. text: the path of a file, whose functions are to be skipped from now on. */
    REQUEST_SKIP_OBJECT,
    /* Before any REQUEST_OBJECT. reply: -1 if no translations are to be kept; else the inode of the
     * file that has an earlier run's, or 0. Its path is then in `text`. */
    REQUEST_KEPT_CODE,
    /* Stopped, and about to exit. a: the size of a new such file, or 0 to remove the old. Unless
     * the reply is -1, its bytes follow while REQUEST_EXIT is served; see `kept`. */
    REQUEST_KEEP_CODE,
    /* a: the asking area. text: a `desc:` line for the part that is open. */
    REQUEST_DESCRIBE,
};

enum recording_trigger {
    TRIGGER_CLIENT,
    TRIGGER_BEFORE,
    TRIGGER_AFTER,
    TRIGGER_BLOCKS,
    TRIGGER_MONITOR
};
enum recording_message {
    MESSAGE_WARNING,
    MESSAGE_FATAL,
    MESSAGE_CLIENT
};

/* The collector fills in a request, adds one to `asked`, adds one to `doorbell` and wakes that
 * futex. The recorder sets `reply`, copies `asked` to `answered` and wakes that futex. */
struct recording_request {
    _Atomic uint32_t doorbell, asked, answered;
    uint32_t kind;
    uint64_t a, b, c;
    int64_t reply;
    uint32_t text_bytes;
};

/* Who may write on the terminal. The recorder goes from CLEAR or SHOWN to DRAWING by
 * compare-and-swap, then to SHOWN. The collector erases a SHOWN line before the program writes. */
enum recording_progress {
    PROGRESS_CLEAR,
    PROGRESS_DRAWING,
    PROGRESS_SHOWN,
    PROGRESS_HELD
};

/* For the collector to remove if the recorder dies: a file from before the run that the profile is
 * to replace, and the file in which one is being written. Either may be empty. */
struct recording_leftovers {
    char older_path[RECORDING_PATH_BYTES], temporary_path[RECORDING_PATH_BYTES];
};

enum recording_lock {
    LOCK_FREE,
    LOCK_HELD,
    LOCK_AWAITED, /* held, with waiters */
    LOCK_OF_RECORDER,
    LOCK_OF_PARENT /* until a forked child has a recorder */
};

struct recording_session {
    /* This part lies just below the segment, and each process has its own. */
    union {
        struct {
#define X(table, entry, most) entry *table;
            RECORDING_TABLES(X)
#undef X
            struct recording_memory *memory; /* see memory.h */
            size_t mapped_bytes;
        };
        char own[RECORDING_OWN_BYTES];
    };

    /* A shared futex: enum recording_lock. Guards all below and every area that
     * is not AREA_RUNNING. A recorder that waits for it must go on answering requests. */
    _Atomic uint32_t lock;
    struct recording_request request;
    /* A robust, process-shared pthread mutex that the recorder holds. The collector reads only
     * its first word, for FUTEX_OWNER_DIED. */
    union {
        _Atomic uint32_t word;
        uint64_t storage[8];
    } recorder_alive;
    struct recording_settings settings;
    uint32_t pid;
    _Atomic uint32_t progress;
    _Atomic uint32_t growing_area; /* plus one: it would gain from huge pages; comes with a ring */
    _Atomic uint32_t has_no_recorder;   /* none was started, and the user has been told */
    _Atomic uint32_t has_reported_loss; /* it has died, and the user has been told */
    _Atomic uint32_t failed; /* the collector has given up, said why, and ended the process */
    /* Set by either side while stopped; each thread follows when it next runs. */
    _Atomic uint32_t instrumenting;
    uint8_t has_reaper;            /* this or a profiled process above it adopts orphans */
    _Atomic uint64_t virtual_time; /* the monotonic clock as a repeatable program last saw it */
    uint64_t random_seed;          /* where fixed random bytes start */
    struct recording_counts count; /* in use */
    /* Futexes that count the pieces of a file of translations. Each passes through `text`. */
    struct {
        _Atomic uint32_t sent, taken;
    } kept;
    struct recording_leftovers leftovers;
    char collector_path[RECORDING_PATH_BYTES]; /* the engine, for exec */
    struct recording_restarts {
        uint64_t count, address, stack_limit;
    } restarts; /* the engine's own; see address_space_keep_clear */
    char text[RECORDING_TEXT_BYTES];
};

/* The last two are steps in stopping a thread; see stop_request.h. */
enum recording_area_state {
    AREA_OUTSIDE,
    AREA_RUNNING,
    AREA_ASKING_TO_STOP,
    AREA_ASKED_TO_STOP
};

/* The head of an area; settings.area says where its arenas lie. The recorder takes counts by
 * reading and zeroing them. An area outlives its thread: unless REQUEST_RELEASE comes between, the
 * next thread adds to it. */
struct recording_area {
    _Atomic uint32_t state;
    uint32_t pid, tid;
    uint32_t thread; /* from 1 */
    bool live;
    bool was_zeroed; /* set when the recorder discards counts, and cleared by the collector */
    uint8_t arena;   /* the one in use */
    uint32_t node;   /* where the thread is, while it is AREA_OUTSIDE */
    struct recording_arena arenas[2];
    /* The bookings are complete when `simulated` has reached `queued`, a futex that wakes the
     * follower; see collector/log_queue.h. */
    _Alignas(64) _Atomic uint32_t queued;
    _Alignas(64) _Atomic uint32_t simulated;
    bool has_lost_records; /* the follower was killed */
};

/* The engine is started with the program's arguments. Its environment is this variable, holding
 * "<segment of the session>:<path to run>", then each of the program's variables behind one
 * RECORDING_HIDDEN_PREFIX, so that LD_PRELOAD and its kin do not act on the engine. After
 * an exec, five numbers follow the segment, each behind a comma: the program's soft and hard
 * RLIMIT_AS and RLIMIT_DATA, and the virtual clock. */
#define RECORDING_SESSION_VARIABLE "FINEGRIND_SESSION="
#define RECORDING_HIDDEN_PREFIX '#'

/* The size to give a table. A repeatable run must not recycle at other moments on another machine.
 */
static inline size_t recording_room(const struct recording_settings *settings, size_t most)
{
    return settings->scarcity >= SCARCITY_OF_ADDRESSES && !settings->repeatable ? most / 4 : most;
}

/* Whether translations may be kept for the next run. Under the first two options the moments of
 * turns and dumps depend on what has been translated. The others, and the engine for AArch64, have
 * state that is not listed. */
static inline bool recording_keeps_code(const struct recording_settings *settings)
{
#if defined(__x86_64__)
    return !settings->isolate && !settings->dump_every_blocks && !settings->heap &&
           !settings->data && !settings->cycles && settings->scarcity < SCARCITY_OF_ADDRESSES &&
           !*settings->emulator;
#else
    (void)settings;
    return false;
#endif
}

/* What a user can do when memory is refused. */
static inline const char *recording_memory_cure(const struct recording_settings *settings)
{
    return settings->scarcity == SCARCITY_OF_COMMIT ? "vm.overcommit_memory is 2, which charges "
                                                      "for memory that is never used: set it to "
                                                      "0, or add swap"
                                                    : "raise `ulimit -v` or `-d`";
}

static inline size_t recording_booking_bytes(const struct recording_settings *settings)
{
    return sizeof(struct recording_booking) + settings->site_counters * sizeof(uint64_t);
}

/* Completes settings whose options are set. */
void recording_derive_settings(struct recording_settings *settings);

#endif
