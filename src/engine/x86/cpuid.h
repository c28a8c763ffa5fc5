/* The processor that the program sees. By default it is Valgrind's fixed Haswell, so that libraries
 * choose the same routines, and counts agree, on every machine. Features that the real processor
 * lacks are left out. */
#ifndef FINEGRIND_ENGINE_X86_CPUID_H
#define FINEGRIND_ENGINE_X86_CPUID_H

#include "engine/x86/cpu.h"

enum {
    HASWELL_XCR0 = 7, /* the parts of the state that it has: x87, SSE and AVX */
    HASWELL_STATE_BYTES = 0x340
};

/* Of the real processor, after cpuid_check_host, which ends the run if that will not do. */
extern bool cpuid_has_quick_loop;
void cpuid_check_host(void);

bool cpuid_can_write_gs(void);

/* The parts of the real state that are not as at the start; all, if the processor cannot tell. */
uint64_t cpuid_state_in_use(void);

/* Each does its instruction on the guest's registers. */
void cpuid_emulate(struct cpu *cpu);
void cpuid_emulate_xgetbv(struct cpu *cpu);

#endif
