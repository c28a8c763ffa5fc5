/* Describes an A64 instruction to the model of cycles. SVE counts as plain vector work. */
#ifndef FINEGRIND_ARM_A64_OPERATION_H
#define FINEGRIND_ARM_A64_OPERATION_H

#include "sim/core/operation.h"

/* An instruction may take two operations. Its accesses belong to the last. */
struct a64_work {
    struct core_operation operations[2];
    unsigned count;
};

struct a64_work a64_work(uint32_t word);

#endif
