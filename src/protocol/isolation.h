/* What the processes of one run under --isolate share. The launcher makes this System V segment,
 * recorders keep it alive by inheriting it, and each engine attaches it. It is large and sparse. */
#ifndef FINEGRIND_PROTOCOL_ISOLATION_H
#define FINEGRIND_PROTOCOL_ISOLATION_H

#include "protocol/layout.h"

#include <sys/resource.h>
#include <time.h>

enum {
    ISOLATION_MOST_CPUS = 1024,
    ISOLATION_MOST_MEMBERS = 4096,
    ISOLATION_ID_LIMIT = 1 << 22, /* the kernel's own, for process ids */
    ISOLATION_NUMBER_LIMIT = 1 << 21
};

enum isolation_folder {
    FOLDER_OF_WORK,
    FOLDER_OF_PROGRAM,
    FOLDER_COUNT
};

struct isolation_file {
    uint64_t device, inode;
};

/* A file that the run has met. */
struct isolation_number {
    _Atomic uint64_t key;
    _Atomic uint32_t number;
    /* A time of access that the run has set, which holds until the file changes again. */
    struct timespec accessed, changed;
};

/* A process that takes turns with the others; see engine/linux/isolation/rota.h. */
struct isolation_member {
    _Atomic uint32_t pid;  /* 0 in a free place */
    _Atomic uint32_t bell; /* a futex */
    _Atomic bool has_arrived;
    uint64_t deadline; /* until which it was last idle */
};

struct isolation_rota {
    _Atomic uint32_t runner, places_used, count;
    _Atomic bool has_ended;
    _Atomic uint64_t call; /* a serial number, above the id of a thread that is in the kernel */
    uint32_t ending;       /* the last runner, if it is on its way out */
    uint32_t idle_turns;   /* in a row */
    uint64_t time;
    struct isolation_member members[ISOLATION_MOST_MEMBERS];
};

struct isolation {
    uint32_t cpus;
    char folders[FOLDER_COUNT][RECORDING_PATH_BYTES]; /* real paths; empty if not to be disguised */
    struct isolation_file streams[3];  /* the standard ones that are to look like pipes, or zeros */
    uint64_t root_device, work_device; /* which are to look like one */
    struct rlimit processes, signals;  /* the real RLIMIT_NPROC and RLIMIT_SIGPENDING */

    /* The rest is the engines'. */
    struct isolation_rota rota;
    _Atomic uint32_t ids_given, numbers_given;
    _Atomic uint32_t real_ids[ISOLATION_ID_LIMIT], shown_ids[ISOLATION_ID_LIMIT];
    struct isolation_number numbers[ISOLATION_NUMBER_LIMIT];
};

#endif
