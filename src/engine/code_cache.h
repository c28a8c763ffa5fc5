/* The translations, and the links between them. One cache serves all threads.
 *
 * A translation is made for one function, and has the index of its block in the session. Every
 * branch that leaves it first goes to a stub, which enters the engine with the index of a *link*.
 * Where it can, the engine then points that branch at code which does the same without it.
 *
 * That code begins with its checks: that the node is large enough, that a link is set, that a meter
 * has not run out. One that fails leaves by a *repair* link, before anything has changed. The
 * engine mends the tree and resumes at the checks, or else does the whole transfer itself.
 *
 * A block with an implied exit (protocol/layout.h) is entered only by that, or by exits that are
 * known to join it. Whatever else goes to its address gets a second translation. A thread that
 * leaves such a block in any way counts an exit of it, if only one of no instructions.
 *
 * Code is never overwritten while in use: a translation is retired by turning its first bytes into
 * a jump, and memory is reused only when the whole cache is emptied. Both happen with all threads
 * stopped. Everything here needs the lock unless it says otherwise. */
#ifndef FINEGRIND_ENGINE_CODE_CACHE_H
#define FINEGRIND_ENGINE_CODE_CACHE_H

#include "collector/session.h"
#include "engine/arch.h"

enum {
    NO_STACK_LOAD = UINT8_MAX
};

/* Code at an address, as one function runs it. */
struct origin {
    uint64_t pc;
    uint32_t function;
    bool after_stack_load; /* no call or return has come since the program set its stack pointer */
    uint32_t implied_exit; /* that is to lead to a new translation, or 0 */
};

struct translation {
    uint8_t *entry;
    uint32_t call_entry;   /* the offset of code that completes a call and goes to `entry`; or 0 */
    uint32_t next_in_page; /* of the guest's code */
    uint32_t forwarder;    /* the link that all retired versions of this block lead to, or 0 */
    uint32_t implied_exit : 24;
    uint32_t implied_depth : 8; /* how many of those lead here, one after another */
    uint16_t body_bytes;        /* up to the last instruction that can fault for the guest */
    uint16_t guest_bytes;
    uint8_t stack_load;     /* the instruction that loads the stack pointer, or NO_STACK_LOAD */
    uint8_t size_class : 4; /* that the node is known to have at `entry` */
    uint8_t held : 4;       /* what it expects there; see arch_emit_hold */
    bool after_stack_load, retired;
};

enum link_kind {
    LINK_GOTO,     /* all is counted; go on at `target` in `function` */
    LINK_CALLEE,   /* likewise, for a call that arch_emit_prologue has yet to complete */
    LINK_LANDING,  /* a counted return to `target`, whose caller is not in the shadow */
    LINK_TRANSFER, /* an uncounted jump or call to `target` */
    LINK_INDIRECT, /* an uncounted jump, call or unexpected return to cpu.target */
    LINK_RETURN,   /* a return that has not begun */
    LINK_EMULATE,  /* the last instruction is still to be done */
    LINK_STALE,    /* the guest's code has changed after `instructions`; or a repair there */
};

struct link {
    union {
        uint64_t target;       /* of a LINK_EMULATE or a LINK_RETURN, the processor's own */
        const uint8_t **table; /* of a LINK_INDIRECT with many targets */
    };
    /* Offsets in the cache. A repair link has no branch to be linked, but a place to resume. */
    union {
        uint32_t branch, retry;
    };
    uint32_t stub;
    union {
        uint32_t block;
        uint32_t function; /* up to LINK_LANDING */
    };
    uint32_t exit, arc;          /* that its code counts and follows, or 0 */
    uint16_t sites, guest_bytes; /* of the block, up to here */
    union {
        uint16_t targets;
        uint16_t popped_bytes; /* of a LINK_LANDING; see arch_move_landing */
        uint16_t hook_slot;    /* see HEAP_LOG_READY; or 0 */
    };
    uint8_t instructions, stub_instructions, log_words;
    uint8_t size_class : 4; /* that a repair must reach; for others, that is known */
    uint8_t held : 4;       /* see arch_emit_hold */
    uint8_t kind : 3, exit_kind : 3, transfer_kind : 2;
    bool starts_block : 1; /* Callgrind would start a block at the target, and apply its rules */
    bool is_indirect : 1, after_stack_load : 1, is_repair : 1;
    bool is_hook : 1, hooks_entry : 1; /* see heap_hooks.h */
    bool stands_alone : 1;             /* the way into its block is counted apart */
    bool may_fault : 1;                /* a call that has not tried its push; see arch_can_call */
    bool unwinds : 1;                  /* see exits_emit_unwinding */
    bool scatters : 1; /* its table has a slower hash, which takes any targets apart */
};

struct code_cache {
    uint8_t *start;
    struct emitter hot, cold; /* code that runs; stubs and tables */
    struct translation *translations;
    struct mark *marks; /* parallel to the session's lengths */
    struct link *links;
    uint32_t link_count;
    uint32_t end_of_blocks_ahead; /* of those that may be translated before they are reached */
    uint32_t generation;          /* how often it has been emptied */
    bool is_unwanted;             /* it then counts as full */
    _Atomic uint32_t finished;    /* the translations that code_cache_find_host may see */
};

extern struct code_cache code_cache;

/* Maps the cache, at `address` if that is free. */
void code_cache_init(uint64_t address);

/* Whether the next few translations might not fit. */
bool code_cache_is_full(void);

/* Forgets all code, after life_recycle. */
void code_cache_empty(void);

/* See collector/keeping.h; the blocks come first. */
void code_cache_keep(void);

/* The live translation, or 0. Only the second may find one that has an implied exit. */
uint32_t code_cache_find(struct origin origin);
uint32_t code_cache_find_to_join(struct origin origin);

/* Whether there is or has been any. */
bool code_cache_has_met(struct origin origin);

/* Whether an earlier version of a live block has been retired. */
static inline bool code_cache_has_changed(uint32_t block)
{
    return code_cache.translations[block].forwarder;
}

static inline bool code_cache_may_look_ahead(void)
{
    return session->count.blocks < code_cache.end_of_blocks_ahead;
}

/* Adds a block to the session, with a translation that starts at the end of the hot code and that
 * code_cache_find and code_cache_retire_range know. Its instructions' lengths are to follow. */
uint32_t code_cache_add_block(struct origin origin, uint32_t object, unsigned instructions);

/* Adds a link with its stub. The caller emits a branch to that and calls code_cache_attach. */
struct link *code_cache_add_link(const struct link *link);

static inline uint8_t *code_cache_at(uint32_t offset)
{
    return code_cache.start + offset;
}

static inline uint32_t code_cache_offset(const uint8_t *code)
{
    return (uint32_t)(code - code_cache.start);
}

static inline void code_cache_attach(struct link *link, const uint8_t *branch)
{
    link->branch = code_cache_offset(branch);
}

/* Notes that a block's code enters a function outside the block's object, or outside all. The block
 * is retired with that object, or with the function's first block. */
void code_cache_depend(uint32_t block, uint32_t function);

void code_cache_retire(uint32_t block);
void code_cache_retire_range(uint64_t start, uint64_t end);
void code_cache_retire_callers(uint32_t object);

/* These two need no lock while the thread is running, so a signal handler may call them. */
bool code_cache_holds(uint64_t host_pc);
uint32_t code_cache_find_host(uint64_t host_pc); /* the block whose body holds it, or 0 */

#endif
