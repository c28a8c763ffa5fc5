/* The little that must be known of an ARM instruction: where it may lead, and how its accesses to
 * memory are counted. An instruction is given as a little-endian word, so the first half of a
 * 32-bit Thumb instruction is the low one. */
#ifndef FINEGRIND_ARM_DECODE_H
#define FINEGRIND_ARM_DECODE_H

#include <stdbool.h>
#include <stdint.h>

enum instruction_set {
    SET_A64 = 1,
    SET_A32,
    SET_THUMB
};

enum branch_kind {
    BRANCH_NONE,
    BRANCH_JUMP,
    BRANCH_CALL,
    BRANCH_RETURN, /* by its form; it may yet serve as a jump */
    BRANCH_SYSCALL,
};

struct branch {
    uint64_t target; /* unless indirect */
    uint8_t kind;
    bool conditional, indirect;
    bool changes_set; /* a direct call between A32 and Thumb */
};

/* QEMU's versions cut one instruction's accesses differently. This says how they are counted. */
struct access_rule {
    uint8_t piece_bytes;     /* 0 keeps QEMU's pieces */
    bool stores_exclusively; /* QEMU's read is no part of the instruction */
    bool modifies;           /* atomically: one read and one write */
};

enum {
    PIECE_WHOLE = UINT8_MAX
};

static inline unsigned decode_length(enum instruction_set set, uint32_t word)
{
    return set == SET_THUMB && (word & 0xffff) < 0xe800 ? 2 : 4;
}

/* `previous` is the instruction before, or 0. An IT instruction's condition is not known here. */
struct branch decode_branch(enum instruction_set set, uint64_t address, uint32_t word,
                            uint32_t previous);

/* How many instructions a Thumb IT makes conditional; 0 for any other instruction. */
unsigned decode_it_length(uint32_t word);

struct access_rule decode_access(enum instruction_set set, uint32_t word);

enum link_use {
    LINK_UNTOUCHED,
    LINK_SAVED,
    LINK_RESTORED
};

/* For 32-bit code: whether the instruction pushes or pops lr, and whether it is a `bx`. */
enum link_use decode_link_use(enum instruction_set set, uint32_t word);
bool decode_is_exchange(enum instruction_set set, uint32_t word);

/* Whether the instruction is peculiar to a PLT's header, which leads to the lazy binder. */
bool decode_is_plt_header(enum instruction_set set, uint32_t word);

/* Whether it is peculiar to the sequence with which valgrind.h makes a client request. */
bool decode_is_client_request(enum instruction_set set, uint32_t word);

#endif
