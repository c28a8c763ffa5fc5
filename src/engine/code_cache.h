/* The translations, and the links between them. One cache serves all threads.
 *
 * A translation is made for one context, and has the index of its block in the session. Every
 * branch that leaves it first goes to a stub, which enters the engine with the index of a *link*.
 * Where it can, the engine then points that branch at code which does the same without it.
 *
 * Code is never overwritten while in use: a translation is retired by turning its first bytes into
 * a jump, and memory is reused only when the whole cache is emptied. Both happen with all threads
 * stopped. Everything here needs the lock unless it says otherwise. */
#ifndef FINEGRIND_ENGINE_CODE_CACHE_H
#define FINEGRIND_ENGINE_CODE_CACHE_H

#include "collector/session.h"
#include "engine/x86/emit.h"
#include "engine/x86/form.h"

enum {
    CODE_CACHE_BYTES = 256 << 20,
    NO_STACK_LOAD = UINT8_MAX
};

struct translation {
    uint8_t *entry;
    uint8_t *call_entry;   /* completes a frame, then runs on into `entry`; or NULL */
    uint32_t next_in_page; /* of the guest's code */
    uint32_t forwarder;    /* the link that all retired versions of this block lead to, or 0 */
    uint16_t body_bytes;   /* up to the last instruction that can fault for the guest */
    uint16_t guest_bytes;
    uint8_t stack_load; /* the instruction that loads the stack pointer, or NO_STACK_LOAD */
    bool retired;
};

enum {
    MARK_SPILLED_MASK = 0x1f, /* the register, plus one, whose value is in cpu.spill */
    MARK_TALLY_SAVED = 0x20,  /* r10 is the guest's, and ours is in cpu.tally */
    MARK_REPEAT = 0x40,       /* a native `rep`, during which r11 holds the first count */
};

/* Where a guest instruction's code begins, and the state while that instruction itself runs. At
 * the beginning every guest register is in its usual place. A block has one more for its end. */
struct mark {
    uint16_t offset;
    uint16_t state : 7;
    uint16_t repeat_offset : 9; /* of the `rep` itself, from `offset` */
};

enum link_kind {
    LINK_GOTO,     /* all is counted; go on at `target` in `context` */
    LINK_CALLEE,   /* likewise, for a call whose frame has been pushed */
    LINK_TRANSFER, /* an uncounted jump or call to `target` */
    LINK_INDIRECT, /* an uncounted jump, call or return to cpu.target */
    LINK_EMULATE,  /* the last instruction is still to be done, by its `form` */
    LINK_STALE,    /* the guest's code has changed after `instructions` */
};

struct link {
    union {
        uint64_t target;
        const struct form *form;
        const uint8_t **table; /* of a LINK_INDIRECT with many targets */
        uint64_t return_bytes; /* what a return takes off the stack */
    };
    uint32_t branch; /* the offset in the cache of the displacement that leads here */
    uint32_t stub;
    union {
        uint32_t block;
        uint32_t context;
    };
    uint16_t sites, guest_bytes; /* of the block, up to here */
    uint16_t targets;
    uint8_t instructions, stub_instructions, log_words;
    uint8_t kind, exit_kind : 4, transfer_kind : 4;
    bool starts_block; /* Callgrind would start a block at the target, and apply its rules */
};

struct code_cache {
    uint8_t *start;
    struct emitter hot, cold; /* code that runs; stubs and tables */
    struct translation *translations;
    struct mark *marks; /* parallel to the session's lengths */
    struct link *links;
    uint32_t link_count;
    uint32_t generation;       /* how often it has been emptied */
    _Atomic uint32_t finished; /* the translations that code_cache_find_host may see */
};

extern struct code_cache code_cache;

/* Maps the cache, at `address` if that is free. */
void code_cache_init(uint64_t address);

/* Whether the next few translations might not fit. */
bool code_cache_is_full(void);

/* Forgets all code, and lets the session reuse its blocks. No thread may hold a link. */
void code_cache_empty(void);

/* The live translation, or 0. */
uint32_t code_cache_find(uint64_t guest_pc, uint32_t context);

/* Adds a block to the session, with a translation that starts at the end of the hot code. */
uint32_t code_cache_add_block(const struct recording_block *block);

/* Makes a finished translation one that code_cache_find and code_cache_retire_range know. */
void code_cache_publish(uint32_t block);

/* Adds a link with its stub. The caller emits a branch to that and calls code_cache_attach. */
struct link *code_cache_add_link(const struct link *link);

static inline uint8_t *code_cache_at(uint32_t offset)
{
    return code_cache.start + offset;
}

static inline void code_cache_attach(struct link *link, const uint8_t *branch)
{
    link->branch = (uint32_t)(branch - code_cache.start);
}

/* Notes a comparison with a target in another object, which must fail once that is unmapped. */
void code_cache_watch_target(uint8_t *constant, uint64_t target);

void code_cache_retire(uint32_t block);
void code_cache_retire_range(uint64_t start, uint64_t end);
void code_cache_forget_targets(uint64_t start, uint64_t end);

/* These two need no lock while the thread is running, so a signal handler may call them. */
bool code_cache_holds(uint64_t host_pc);
uint32_t code_cache_find_host(uint64_t host_pc); /* the block whose body holds it, or 0 */

#endif
