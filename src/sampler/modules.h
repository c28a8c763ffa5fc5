/* The bodies of code that sampled processes run. Processes that map one file share its module. */
#ifndef FINEGRIND_SAMPLER_MODULES_H
#define FINEGRIND_SAMPLER_MODULES_H

#include "base/map.h"
#include "process/procfs.h"
#include "symbols/jit_map.h"
#include "symbols/object.h"

#include <pthread.h>

/* Modules with fixed numbers. */
enum {
    MODULE_MARK,   /* a frame that is no code; its address is an `enum frame_mark` */
    MODULE_THREAD, /* the root of one thread's stacks; its address is process << 32 | thread */
    MODULE_KERNEL,
    FIXED_MODULE_COUNT
};

enum frame_mark {
    MARK_UNKNOWN,
    MARK_CUT,
    MARK_SIGNAL,
    MARK_MERGED
};

/* The address is an ELF address where the module has an object, else a run-time one. */
struct code_location {
    uint64_t address;
    uint32_t module;
};

struct module {
    char *path; /* NULL for fixed modules and generated code */
    uint64_t inode;
    bool deleted, opened;
    struct object *object; /* NULL unless it is a readable ELF file */
    uint64_t load_bias;    /* in the first process that ran it */
    struct jit_map *jit_map;
    bool preparing;
    pthread_t preparer; /* reads the DWARF while the program runs */
};

struct modules {
    VECTOR(struct module) all;
    struct map index;
    struct object_search *search;
    struct kernel_symbols *kernel_symbols;
};

void modules_init(struct modules *modules, struct object_search *search);
void modules_free(struct modules *modules);

/* `path` is as the kernel reports a mapping. The generation tells reused inode numbers apart. */
uint32_t modules_add_mapped(struct modules *modules, pid_t process, const char *path,
                            uint64_t inode, uint64_t generation);

/* Opens the module's file, the first time, as a task sees it at [start, end). */
struct module *modules_open(struct modules *modules, uint32_t index, struct task task,
                            uint64_t start, uint64_t end);

/* Starts reading the kernel's symbols, the first time. */
struct kernel_symbols *modules_kernel_symbols(struct modules *modules);

#endif
