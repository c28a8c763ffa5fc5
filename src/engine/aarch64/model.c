#include "engine/aarch64/model.h"

#include "collector/session.h"
#include "engine/arch.h"

#include <sys/auxv.h>

enum {
    MIDR = SYSTEM_REGISTER(0, 0, 0, 0),
    MPIDR = SYSTEM_REGISTER(0, 0, 0, 5),
    ID_PFR0 = SYSTEM_REGISTER(0, 0, 4, 0),
    ID_PFR1 = SYSTEM_REGISTER(0, 0, 4, 1),
    ID_ZFR0 = SYSTEM_REGISTER(0, 0, 4, 4),
    ID_SMFR0 = SYSTEM_REGISTER(0, 0, 4, 5),
    ID_DFR0 = SYSTEM_REGISTER(0, 0, 5, 0),
    ID_ISAR0 = SYSTEM_REGISTER(0, 0, 6, 0),
    ID_ISAR1 = SYSTEM_REGISTER(0, 0, 6, 1),
    ID_ISAR2 = SYSTEM_REGISTER(0, 0, 6, 2),
    ID_MMFR0 = SYSTEM_REGISTER(0, 0, 7, 0),
    ID_LAST = SYSTEM_REGISTER(0, 0, 7, 7),
    CTR = SYSTEM_REGISTER(3, 0, 0, 1),
    DCZID = SYSTEM_REGISTER(3, 0, 0, 7),
    CNTFRQ = SYSTEM_REGISTER(3, 14, 0, 0),
};

enum {
    AT_HWCAP_THIRD = 29,
    AT_HWCAP_FOURTH = 30,
    ZEROES_64_BYTES = 4,
    ZEROING_PROHIBITED = 16,
    TICKS_PER_SECOND = 1000000000
};

#define FEATURE_FIELD(lowest) (15ULL << (lowest))
#define BITS(lowest, highest) ((2ULL << (highest)) - (1ULL << (lowest)))

#define CORTEX_A57_MIDR 0x411fd070
/* Lines of 64 bytes, and changed code needs both `dc cvau` and `ic ivau`. */
#define CORTEX_A57_CTR 0x8444c004
#define CORTEX_A57_HWCAP                                                                           \
    (HWCAP_FP | HWCAP_ASIMD | HWCAP_AES | HWCAP_PMULL | HWCAP_SHA1 | HWCAP_SHA2 | HWCAP_CRC32 |    \
     HWCAP_CPUID)

/* All but MTE and SME, up to the last feature of ARMv8.7. */
#define KNOWN_HWCAP2 (BITS(0, 17) | BITS(19, 21) | BITS(31, 31))

static uint64_t host_hwcap, host_hwcap2;
static bool host_zeroes_64_bytes;

void model_init(void)
{
    uint64_t zeroing;
    __asm__("mrs %0, dczid_el0" : "=r"(zeroing));
    host_zeroes_64_bytes = zeroing == ZEROES_64_BYTES;
    host_hwcap = getauxval(AT_HWCAP);
    host_hwcap2 = getauxval(AT_HWCAP2);
}

bool model_host_has_sve(void)
{
    return host_hwcap & HWCAP_SVE;
}

uint64_t arch_show_auxv(uint64_t type, uint64_t value)
{
    switch (type) {
    case AT_HWCAP:
        return value & (settings.host_cpu ? UINT32_MAX : CORTEX_A57_HWCAP);
    case AT_HWCAP2:
        return settings.host_cpu ? value & KNOWN_HWCAP2 : 0;
    case AT_HWCAP_THIRD:
    case AT_HWCAP_FOURTH:
        return 0;
    default:
        return value;
    }
}

static uint64_t if_host_has(uint64_t feature, unsigned lowest)
{
    return host_hwcap & feature ? 1ULL << lowest : 0;
}

/* As Linux shows a Cortex-A57's to a program. */
static uint64_t modelled_identity(unsigned system_register)
{
    switch (system_register) {
    case MIDR:
        return CORTEX_A57_MIDR;
    case MPIDR:
        return 1U << 31;
    case ID_PFR0:
        return 0x11;
    case ID_DFR0:
        return 6;
    case ID_ISAR0:
        return if_host_has(HWCAP_AES, 4) + if_host_has(HWCAP_PMULL, 4) +
               if_host_has(HWCAP_SHA1, 8) + if_host_has(HWCAP_SHA2, 12) +
               if_host_has(HWCAP_CRC32, 16);
    case ID_MMFR0:
        return 0x111ff000000;
    default:
        return 0;
    }
}

static uint64_t hidden_features(unsigned system_register)
{
    switch (system_register) {
    case ID_ZFR0: /* SVE2.1 sets the second bit of the version */
        return BITS(1, 3);
    case ID_PFR1: /* MTE, SME and guarded control stacks */
        return FEATURE_FIELD(8) | FEATURE_FIELD(24) | FEATURE_FIELD(44);
    case ID_SMFR0:
        return UINT64_MAX;
    case ID_ISAR1: /* accesses of 64 bytes */
        return FEATURE_FIELD(60);
    case ID_ISAR2: /* MOPS */
        return FEATURE_FIELD(16);
    default:
        return 0;
    }
}

struct register_view model_view(unsigned system_register)
{
    if (system_register == CTR)
        return (struct register_view){.added = CORTEX_A57_CTR};
    if (system_register == DCZID && !host_zeroes_64_bytes)
        return (struct register_view){.kept = UINT64_MAX, .added = ZEROING_PROHIBITED};
    if (system_register == CNTFRQ && settings.repeatable)
        return (struct register_view){.added = TICKS_PER_SECOND};
    if (system_register >= MIDR && system_register <= ID_LAST && !settings.host_cpu)
        return (struct register_view){.added = modelled_identity(system_register)};
    return (struct register_view){.kept = ~hidden_features(system_register)};
}

static void describe_features(struct text *out)
{
    /* For the lower halves of AT_HWCAP and AT_HWCAP2, bit by bit. */
    const char *name =
        " fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm jscvt fcma"
        " lrcpc dcpop sha3 sm3 sm4 asimddp sha512 sve asimdfhm dit uscat ilrcpc flagm ssbs sb paca"
        " pacg dcpodp sve2 sveaes svepmull svebitperm svesha3 svesm4 flagm2 frint svei8mm svef32mm"
        " svef64mm svebf16 i8mm bf16 dgh rng bti mte ecv afp rpres mte3 sme smei16i64 smef64f64"
        " smei8i32 smef16f32 smeb16f32 smef32f32 smefa64 wfxt";
    uint64_t shown = arch_show_auxv(AT_HWCAP2, host_hwcap2) << 32;
    text_add(out, "Features\t:");
    for (shown |= arch_show_auxv(AT_HWCAP, host_hwcap); shown; shown >>= 1) {
        do
            text_add_bytes(out, name++, shown & 1);
        while (*name > ' ');
    }
    text_add(out, "\n");
}

void model_describe(struct text *out, const char *real)
{
    static const struct {
        const char *label, *format;
        uint8_t lowest, width; /* in MIDR_EL1 */
    } parts[] = {{"CPU implementer", "%s\t: 0x%x\n", 24, 8},
                 {"CPU variant", "%s\t: 0x%x\n", 20, 4},
                 {"CPU part", "%s\t: 0x%x\n", 4, 12},
                 {"CPU revision", "%s\t: %u\n", 0, 4}};
    for (const char *line = real; *line; line = text_next_line(line)) {
        size_t written = out->length;
        if (text_after(line, "Features"))
            describe_features(out);
        for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
            if (!settings.host_cpu && text_after(line, parts[i].label))
                text_add(out, parts[i].format, parts[i].label,
                         (uint64_t)field(CORTEX_A57_MIDR, parts[i].lowest, parts[i].width));
        if (out->length == written)
            text_add_bytes(out, line, (size_t)(text_next_line(line) - line));
    }
}
