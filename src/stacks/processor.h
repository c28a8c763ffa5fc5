/* All that unwinding knows about a processor, which need not be this machine's. Registers go by
 * their DWARF numbers. */
#ifndef FINEGRIND_STACKS_PROCESSOR_H
#define FINEGRIND_STACKS_PROCESSOR_H

#include <stdbool.h>
#include <stdint.h>

struct processor {
    unsigned frame, stack, link, pc; /* no register has a higher number than the pc */
    unsigned word_bytes, call_pushes_bytes;
    bool has_frame_records; /* the frame pointer leads to its saved value and a return address */
    uint64_t code_mask;     /* pointer authentication signs the other bits */
    const uint8_t *perf_numbers; /* for each register; NULL if they are DWARF's */
};

const struct processor *processor_of_host(void);

/* By what `uname -m` says, or NULL. */
const struct processor *processor_named(const char *machine);

/* A bit for each of perf's numbers of the registers. */
uint64_t processor_perf_mask(const struct processor *processor);

enum {
    REGISTER_COUNT = 33
};

struct registers {
    uint64_t values[REGISTER_COUNT];
    uint64_t known; /* a bit for each */
};

static inline bool registers_know(const struct registers *registers, uint64_t number)
{
    return number < REGISTER_COUNT && (registers->known >> number & 1);
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

/* `values` has an entry for each bit of `mask`. */
struct registers registers_from_perf(const struct processor *processor, uint64_t mask,
                                     const uint64_t *values);

#endif
