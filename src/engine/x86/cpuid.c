#include "engine/x86/cpuid.h"

#include "collector/session.h"

#include <cpuid.h>
#include <string.h>

#define ANY_SUBLEAF UINT32_MAX
#define EXTENDED 0x80000000U
#define BRAND_LEAF 0x80000002U

enum {
    LAST_LEAF = 0xd,
    APX_BIT = 1 << 21
};

struct answer {
    uint32_t eax, ebx, ecx, edx;
};

static const struct {
    uint32_t leaf, subleaf;
    struct answer answer;
} haswell[] = {
    {0, ANY_SUBLEAF, {LAST_LEAF, signature_INTEL_ebx, signature_INTEL_ecx, signature_INTEL_edx}},
    {1, ANY_SUBLEAF, {0x000306c3, 0x02100800, 0x7ffafbff, 0xbfebfbff}},
    {2, ANY_SUBLEAF, {0x76036301, 0x00f0b6ff, 0, 0x00c10000}},
    {4, 0, {0x1c004121, 0x01c0003f, 0x3f, 0}},
    {4, 1, {0x1c004122, 0x01c0003f, 0x3f, 0}},
    {4, 2, {0x1c004143, 0x01c0003f, 0x1ff, 0}},
    {4, 3, {0x1c03c163, 0x03c0003f, 0x1fff, 6}},
    {7, 0, {0, 0x000427aa, 0, 0}},
    {0xb, 0, {1, 2, 0x100, 2}},
    {0xb, 1, {4, 8, 0x201, 2}},
    {0xd, 0, {HASWELL_XCR0, HASWELL_STATE_BYTES, HASWELL_STATE_BYTES, 0}},
    {0xd, 2, {0x100, 0x240, 0, 0}},
    {EXTENDED, ANY_SUBLEAF, {EXTENDED + 8, 0, 0, 0}},
    {EXTENDED + 1, ANY_SUBLEAF, {0, 0, 0x21, 0x2c100800}},
    {EXTENDED + 6, ANY_SUBLEAF, {0, 0, 0x01006040, 0}},
    {EXTENDED + 8, ANY_SUBLEAF, {0x3027, 0, 0, 0}},
};

static struct answer ask_host(uint32_t leaf, uint32_t subleaf)
{
    struct answer answer;
    __cpuid_count(leaf, subleaf, answer.eax, answer.ebx, answer.ecx, answer.edx);
    return answer;
}

/* The real instruction traps to the hypervisor in a virtual machine, so it is asked once. */
static void hide_missing_features(uint32_t leaf, struct answer *answer)
{
    static uint32_t missing_1, missing_7;
    static bool known;
    if (!known) {
        missing_1 = ~ask_host(1, 0).ecx &
                    (bit_FMA | bit_MOVBE | bit_AES | bit_PCLMUL | bit_AVX | bit_F16C | bit_RDRND);
        missing_7 = ~ask_host(7, 0).ebx & (bit_BMI | bit_AVX2 | bit_BMI2 | bit_RDSEED);
        known = true;
    }
    answer->ecx &= leaf == 1 ? ~missing_1 : UINT32_MAX;
    answer->ebx &= leaf == 7 ? ~missing_7 : UINT32_MAX;
}

static struct answer ask_haswell(uint32_t leaf, uint32_t subleaf)
{
    static const char brand[3 * sizeof(struct answer)] =
        "Intel(R) Core(TM) i7-4910MQ CPU @ 2.90GHz";
    struct answer answer = {0};
    if (leaf - BRAND_LEAF < 3)
        memcpy(&answer, brand + (leaf - BRAND_LEAF) * sizeof answer, sizeof answer);
    for (size_t i = 0; i < sizeof haswell / sizeof haswell[0]; i++)
        if (haswell[i].leaf == leaf &&
            (haswell[i].subleaf == subleaf || haswell[i].subleaf == ANY_SUBLEAF))
            answer = haswell[i].answer;
    hide_missing_features(leaf, &answer);
    return answer;
}

void cpuid_emulate(struct cpu *cpu)
{
    uint32_t leaf = (uint32_t)cpu->registers[RAX];
    uint32_t subleaf = (uint32_t)cpu->registers[RCX];
    struct answer answer = settings.host_cpu ? ask_host(leaf, subleaf) : ask_haswell(leaf, subleaf);
    /* The decoder does not know APX's sixteen further registers. */
    if (leaf == 7 && subleaf == 1)
        answer.edx &= ~(uint32_t)APX_BIT;
    cpu->registers[RAX] = answer.eax;
    cpu->registers[RBX] = answer.ebx;
    cpu->registers[RCX] = answer.ecx;
    cpu->registers[RDX] = answer.edx;
}

void cpuid_emulate_xgetbv(struct cpu *cpu)
{
    uint32_t low;
    uint32_t high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    cpu->registers[RAX] = low & HASWELL_XCR0;
    cpu->registers[RDX] = 0;
}

bool cpuid_can_write_gs(void)
{
    return ask_host(7, 0).ebx & bit_FSGSBASE;
}

uint64_t cpuid_state_in_use(void)
{
    const uint32_t tells_use = 1 << 2;
    static uint32_t abilities = UINT32_MAX;
    if (abilities == UINT32_MAX)
        abilities = ask_host(0xd, 1).eax;
    uint32_t low = UINT32_MAX, high = UINT32_MAX;
    if (abilities & tells_use)
        __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(1));
    return (uint64_t)high << 32 | low;
}

bool cpuid_has_quick_loop;

void cpuid_check_host(void)
{
    unsigned ignored = 0;
    unsigned found = 0;
    __cpuid(1, ignored, ignored, found, ignored);
    if (!(found & bit_SSE4_2) || !(found & bit_OSXSAVE))
        session_fail("`record` needs a processor with SSE4.2 and XSAVE; use `finegrind sample`");
    __cpuid(0, ignored, found, ignored, ignored);
    cpuid_has_quick_loop = found == signature_AMD_ebx;
}
