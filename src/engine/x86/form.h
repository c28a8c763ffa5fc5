/* What the translator knows of an instruction, apart from its displacement and immediates.
 *
 * Zydis works this out once for each *form*: the bytes up to the first displacement or immediate.
 * A large program has a million instructions but only some ten thousand forms. */
#ifndef FINEGRIND_ENGINE_X86_FORM_H
#define FINEGRIND_ENGINE_X86_FORM_H

#include "engine/x86/cpu.h"

enum {
    LONGEST_INSTRUCTION = 15
};

enum form_kind {
    FORM_PLAIN,
    FORM_BRANCH, /* conditional, on the flags */
    FORM_LOOP,   /* conditional, on rcx: only a short encoding exists */
    FORM_REPEAT, /* a string instruction with a rep prefix */
    /* The rest end a block. */
    FORM_TRAP, /* copied, and sure to raise a signal */
    FORM_JUMP,
    FORM_CALL,
    FORM_JUMP_INDIRECT,
    FORM_CALL_INDIRECT,
    FORM_RETURN,
    /* The rest are done by the engine. */
    FORM_SYSCALL,
    FORM_SYSCALL_32,
    FORM_CLIENT_REQUEST,
    FORM_CPUID,
    FORM_XGETBV,
    FORM_RDTSC,
    FORM_RDTSCP,
    FORM_RANDOM,
    FORM_PAUSE,
    FORM_READ_GS_BASE,
    FORM_WRITE_GS_BASE,
    FORM_WRITE_FS_BASE,
    FORM_XBEGIN,
    FORM_FAR_RETURN,
    FORM_INTERRUPT_RETURN,
    FORM_UNSUPPORTED,
};

/* How the operand that the instruction spells out is accessed, as Valgrind counts it. */
enum operand_use {
    USE_NONE,
    USE_READ,
    USE_WRITE, /* from here to USE_SWAP, each stores once, to the whole operand */
    USE_MODIFY,
    USE_AND,      /* a modify, but a write if the immediate is 0 */
    USE_OR,       /* a modify, but a write if the immediate is -1 */
    USE_LOCKED,   /* a read, then a compare-and-swap that could loop */
    USE_SWAP,     /* the compare-and-swap alone */
    USE_BIT_TEST, /* on a register: Valgrind goes through a slot below the stack */
    USE_BIT_CHANGE,
    USE_ELEMENTS, /* one read for each element */
    USE_MASKED_READ,
    USE_MASKED_WRITE,
    USE_GATHER,
    USE_SCATTER,
    USE_FXSAVE,
    USE_FXRSTOR,
    USE_XSAVE,
    USE_XRSTOR,
};

/* What sets the flags, where they can be had again from the registers. */
enum flags_source {
    FLAGS_OF_OTHER,
    FLAGS_OF_ZEROING,       /* xor of a register with itself */
    FLAGS_OF_ADDING_TO_RSP, /* a constant */
    FLAGS_OF_COMPARING      /* cmp or test, without memory */
};

enum {
    FORM_MOST_BYTES = 64 /* of an access; it also stands for more */
};

/* An access through a register that the instruction does not name. */
struct implied_access {
    uint8_t use; /* USE_NONE, USE_READ, USE_WRITE or USE_MODIFY */
    uint8_t base, bytes;
    int8_t offset;
};

/* Each differs from r11 in one bit of whichever field holds it. */
enum {
    RENAMES_R9 = (R9 ^ R11) * (1 | 1 << 3),
    RENAMES_R10 = (R10 ^ R11) * (1 | 1 << 3)
};

struct form {
    uint8_t length, key_bytes, kind;
    uint8_t condition; /* of a FORM_BRANCH, or for a FORM_REPEAT to go on if `compares` */
    bool compares, loads_stack_pointer, writes_memory, is_lea_64, is_string, is_wide, address_32;
    bool may_be_epilogue; /* if it loads the stack pointer: from a frame pointer */
    int8_t stack_step;    /* what a push or pop adds to rsp */

    /* Of FLAGS_ARITHMETIC. Those that may keep their value are not killed. */
    uint16_t flags_read, flags_killed;
    bool changes_flags;
    uint8_t flags_source;

    /* Registers, a bit for each. `needs` leaves out those that are only overwritten, whole. */
    uint16_t uses, needs, changes;
    uint8_t operand_register; /* the first operand, if it is one; else NO_REGISTER */

    /* Offsets in the instruction; 0 where there is no such part. */
    uint8_t modrm_at, displacement_at, displacement_bytes, immediate_at, immediate_bytes;
    uint8_t prefix_bytes;
    /* The bits that extend ModRM's base and index, and their value for the first 8 registers. */
    uint8_t extension_at, extension_mask, extension_plain;

    /* The memory operand that the instruction spells out. */
    bool has_memory;
    uint8_t base, index, scale_shift, segment;
    uint8_t displacement_scale; /* EVEX compresses 8-bit displacements */
    uint8_t use, bytes;
    uint8_t bit_register; /* adds an eighth of itself to the address; or NO_REGISTER */
    uint8_t elements, vector_bytes;
    uint8_t vector, index_bytes; /* the register that holds a gather's indices */
    uint8_t mask;                /* the vector register that enables elements */
    bool has_vector_mask;
    struct implied_access implied[2];

    uint8_t renaming[16]; /* exclusive-or with the bits of RENAMES_R9 or _R10 makes that r11 */
    int32_t operation;    /* with --cycles; see collector/cycles.h */
    bool prefetches;
    const char *mnemonic;
};

enum form_result {
    FORM_DECODED,
    FORM_CUT_SHORT,
    FORM_INVALID
};

/* Asks Zydis, which is compiled code that needs the host's thread pointer and vector registers. */
enum form_result form_analyse(const uint8_t *bytes, size_t available, struct form *form);

/* A displacement or immediate, sign-extended. */
static inline int64_t form_number(const uint8_t *bytes, unsigned at, unsigned size)
{
    uint64_t value;
    __builtin_memcpy(&value, bytes + at, sizeof value);
    return size ? (int64_t)(value << (64 - 8 * size)) >> (64 - 8 * size) : 0;
}

/* The registers that it changes, but for the stack pointer of a push or pop. */
static inline unsigned form_unforeseen_changes(const struct form *form)
{
    return form->changes & ~(form->stack_step ? 1U << RSP : 0);
}

static inline int64_t form_displacement(const struct form *form, const uint8_t *bytes)
{
    return form_number(bytes, form->displacement_at, form->displacement_bytes) *
           form->displacement_scale;
}

static inline int64_t form_immediate(const struct form *form, const uint8_t *bytes)
{
    return form_number(bytes, form->immediate_at, form->immediate_bytes);
}

#endif
