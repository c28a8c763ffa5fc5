/* An instruction as the model of cycles sees it, whatever its instruction set. */
#ifndef FINEGRIND_SIM_CORE_OPERATION_H
#define FINEGRIND_SIM_CORE_OPERATION_H

#include <stdbool.h>
#include <stdint.h>

/* An instruction set numbers its registers as it likes, from CORE_FIRST_REGISTER and below
 * CORE_REGISTER_LIMIT. Lists of registers are padded with CORE_NO_REGISTER. */
enum {
    CORE_NO_REGISTER,
    CORE_FLAGS,
    CORE_FIRST_REGISTER = 5, /* after the model's own; see path.h */
    CORE_REGISTER_LIMIT = 96,

    CORE_SOURCES = 4,
    CORE_RESULTS = 3,
};

enum core_control {
    CONTROL_NONE,
    CONTROL_CONDITIONAL,
    CONTROL_JUMP,
    CONTROL_CALL, /* or a return: both are always predicted */
    CONTROL_INDIRECT,
    CONTROL_ROUND, /* one round of a string instruction, which follows its CLASS_string_start */
};

/* It loads, computes from the sources and what it loaded, and stores the result. */
struct core_operation {
    uint8_t class;   /* enum core_class */
    uint8_t control; /* enum core_control */
    uint8_t sources[CORE_SOURCES], results[CORE_RESULTS];
    uint8_t address[2];   /* the registers that its accesses wait for */
    uint8_t vector_bytes; /* 0 unless it works on vector or floating-point registers */
    bool loads, stores;
    bool prefetches; /* nothing waits for its load */
    bool is_fusible; /* a conditional branch that follows takes no place of its own */
};

/* Leaves out CORE_NO_REGISTER, one that is listed, and what does not fit. */
static inline void core_add_register(uint8_t *list, unsigned room, uint8_t number)
{
    unsigned at = 0;
    while (at < room && list[at] && list[at] != number)
        at++;
    if (at < room && number)
        list[at] = number;
}

static inline void core_add_source(struct core_operation *operation, uint8_t number)
{
    core_add_register(operation->sources, CORE_SOURCES, number);
}

static inline void core_add_result(struct core_operation *operation, uint8_t number)
{
    core_add_register(operation->results, CORE_RESULTS, number);
}

#endif
