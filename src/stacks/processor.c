#include "stacks/processor.h"

#include <string.h>

static const struct processor x86_64 = {
    .frame = 6,
    .stack = 7,
    .link = 16,
    .pc = 16,
    .word_bytes = 8,
    .call_pushes_bytes = 8,
    .has_frame_records = true,
    .code_mask = UINT64_MAX,
    .perf_numbers = (const uint8_t[]){0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
};

static const struct processor aarch64 = {
    .frame = 29,
    .link = 30,
    .stack = 31,
    .pc = 32,
    .word_bytes = 8,
    .has_frame_records = true,
    .code_mask = UINT64_C(0xffffffffffff),
};

static const struct processor arm = {
    .frame = 7, /* Thumb's */
    .stack = 13,
    .link = 14,
    .pc = 15,
    .word_bytes = 4,
    .code_mask = UINT32_MAX,
};

const struct processor *processor_of_host(void)
{
#if defined(__x86_64__)
    return &x86_64;
#elif defined(__aarch64__)
    return &aarch64;
#elif defined(__arm__)
    return &arm;
#else
#error "stacks cannot be unwound on this processor"
#endif
}

const struct processor *processor_named(const char *machine)
{
    if (strcmp(machine, "x86_64") == 0)
        return &x86_64;
    if (strcmp(machine, "aarch64") == 0 || strcmp(machine, "arm64") == 0)
        return &aarch64;
    return strncmp(machine, "arm", 3) == 0 ? &arm : NULL;
}

static uint64_t perf_bit(const struct processor *processor, unsigned number)
{
    return UINT64_C(1) << (processor->perf_numbers ? processor->perf_numbers[number] : number);
}

uint64_t processor_perf_mask(const struct processor *processor)
{
    uint64_t mask = 0;
    for (unsigned number = 0; number <= processor->pc; number++)
        mask |= perf_bit(processor, number);
    return mask;
}

struct registers registers_from_perf(const struct processor *processor, uint64_t mask,
                                     const uint64_t *values)
{
    struct registers registers = {0};
    for (unsigned number = 0; number <= processor->pc; number++) {
        uint64_t bit = perf_bit(processor, number);
        if (mask & bit)
            registers_set(&registers, number, values[__builtin_popcountll(mask & (bit - 1))]);
    }
    return registers;
}
