/* Code as one function runs it, and its description in the session. All here needs the session's
 * lock.
 *
 * Which accesses an instruction makes can depend on a condition, so they are not decoded but
 * observed. A block is described to the session once for each *shape* that they take. */
#ifndef FINEGRIND_QEMU_BLOCKS_H
#define FINEGRIND_QEMU_BLOCKS_H

#include "collector/session.h"
#include "qemu/code.h"

enum {
    BLOCK_SHORTCUTS = 2,
    RUN_ACCESS_LIMIT = 1 << 14, /* no instruction makes more than 64 */
};

/* All that a shortcut needs of it lies in one cache line. */
struct block {
    /* Successors that take nothing but a count. Each is written once, its `to` last. */
    _Alignas(64) struct {
        const struct code *_Atomic to;
        struct block *next;
    } shortcuts[BLOCK_SHORTCUTS];
    uint32_t shortcut_slots[BLOCK_SHORTCUTS];
    const struct step *_Atomic first_step;
    const struct code *code;
    _Atomic uint32_t return_slot; /* or 0 */
    uint32_t function : 31;
    uint32_t returns : 1; /* may end a call */
};

/* What a block has done to memory since it was entered. */
struct run {
    struct block *interrupted; /* the block, while a signal handler runs */
    uint64_t pointer;          /* the thread's, likewise */
    uint64_t shape;            /* a hash of `accesses` */
    uint32_t access_count, word_count;
    uintptr_t last_instruction;       /* its index plus one */
    uint64_t words[CODE_LONGEST + 2]; /* from 1: each instruction's first address */
    struct run_access {
        uint32_t kind; /* QEMU's */
        uint8_t instruction, word;
    } accesses[RUN_ACCESS_LIMIT];
};

/* How a block was left. */
struct departure {
    uint64_t target; /* 0 if it does not matter */
    uint32_t arc;
    uint8_t instructions; /* that ran */
    uint8_t kind;         /* enum recording_exit_kind */
    bool branched, hides_jump;
};

void blocks_init(void);

struct block *blocks_find(const struct code *code, uint32_t function);

/* Adds an exit to the session. blocks_exit does so only once, and is not for calls and returns. */
uint32_t blocks_add_exit(const struct block *block, const struct run *run,
                         struct departure departure);
uint32_t blocks_exit(const struct block *block, const struct run *run, struct departure departure);

static inline void run_reset(struct run *run)
{
    run->shape = run->last_instruction = run->access_count = run->word_count = 0;
}

#endif
