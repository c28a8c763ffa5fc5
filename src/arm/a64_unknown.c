#include "arm/a64_unknown.h"

#include "arm/a64_sve.h"

#include <stddef.h>

enum feature {
    KNOWN,
    MOPS,
    MTE,
    SME,
    LS64,
    LSE128,
    LRCPC3,
    SYSTEM_128,
    NEWER_ACCESSES,
    NEWER_BRANCHES
};

static const char *const features[] = {
    [MOPS] = "MOPS",
    [MTE] = "MTE",
    [SME] = "SME",
    [LS64] = "LS64",
    [LSE128] = "LSE128",
    [LRCPC3] = "LRCPC3",
    [SYSTEM_128] = "SYSREG128",
    [NEWER_ACCESSES] = "ARMv8.9 or later",
    [NEWER_BRANCHES] = "ARMv9.5 or later",
};

/* The first that matches counts. */
static const struct pattern {
    uint32_t mask, value;
    uint8_t feature;
    char stem[11];
} patterns[] = {
    {0x3f200c00, 0x19000000, KNOWN, ""}, /* ldapur, stlur */
    {0x3f20bc00, 0x38208000, KNOWN, ""}, /* swp */
    {0x3fe0fc00, 0x38a0c000, KNOWN, ""}, /* ldapr */
    {0x3fe0cc00, 0x19c00400, MOPS, "setp"},
    {0x3fe0cc00, 0x19c04400, MOPS, "setm"},
    {0x3fe0cc00, 0x19c08400, MOPS, "sete"},
    {0x3fe0cc00, 0x1dc00400, MOPS, "setgp"},
    {0x3fe0cc00, 0x1dc04400, MOPS, "setgm"},
    {0x3fe0cc00, 0x1dc08400, MOPS, "setge"},
    {0x3fe00c00, 0x19000400, MOPS, "cpyfp"},
    {0x3fe00c00, 0x19400400, MOPS, "cpyfm"},
    {0x3fe00c00, 0x19800400, MOPS, "cpyfe"},
    {0x3fe00c00, 0x1d000400, MOPS, "cpyp"},
    {0x3fe00c00, 0x1d400400, MOPS, "cpym"},
    {0x3fe00c00, 0x1d800400, MOPS, "cpye"},
    {0xffe00c00, 0xd9200000, MTE, "stzgm"},
    {0xffe00c00, 0xd9600000, MTE, "ldg"},
    {0xffe00c00, 0xd9a00000, MTE, "stgm"},
    {0xffe00c00, 0xd9e00000, MTE, "ldgm"},
    {0xffe00000, 0xd9200000, MTE, "stg"},
    {0xffe00000, 0xd9600000, MTE, "stzg"},
    {0xffe00000, 0xd9a00000, MTE, "st2g"},
    {0xffe00000, 0xd9e00000, MTE, "stz2g"},
    {0xfe400000, 0x68000000, MTE, "stgp"},
    {0xfffffc00, 0xf83f9000, LS64, "st64b"},
    {0xfffffc00, 0xf83fd000, LS64, "ld64b"},
    {0xffe0fc00, 0xf820a000, LS64, "st64bv0"},
    {0xffe0fc00, 0xf820b000, LS64, "st64bv"},
    {0xff20fc00, 0x19201000, LSE128, "ldclrp"},
    {0xff20fc00, 0x19203000, LSE128, "ldsetp"},
    {0xff20fc00, 0x19208000, LSE128, "swpp"},
    {0xbfe0ec00, 0x99000800, LRCPC3, "stilp"},
    {0xbfe0ec00, 0x99400800, LRCPC3, "ldiapp"},
    {0xbffffc00, 0x99800800, LRCPC3, "stlr"},
    {0xbffffc00, 0x99c00800, LRCPC3, "ldapr"},
    {0x3f600c00, 0x1d000800, LRCPC3, "stlur"},
    {0x3f600c00, 0x1d400800, LRCPC3, "ldapur"},
    {0xbffffc00, 0x0d018400, LRCPC3, "stl1"},
    {0xbffffc00, 0x0d418400, LRCPC3, "ldap1"},
    {0x3b000000, 0x19000000, NEWER_ACCESSES, ""},
    {0x3f000000, 0x09000000, NEWER_ACCESSES, ""},
    {0xfa000000, 0xe8000000, NEWER_ACCESSES, ""},
    {0x3f208c00, 0x38208000, NEWER_ACCESSES, ""},
    {0x3f200c00, 0x3c200000, NEWER_ACCESSES, ""},
    {0xfffffeff, 0xd503407f, KNOWN, ""}, /* undefined: it would start or stop nothing */
    {0xfffff9ff, 0xd503417f, SME, "smstart"},
    {0xfffff9ff, 0xd503407f, SME, "smstop"},
    {0xffffffe0, 0xd51b4240, SME, "msr"}, /* to SVCR, which does as those two do */
    {0xff20c000, 0x25204000, SME, "psel"},
    {0x9e000000, 0x80000000, SME, ""},
    {0xfff80000, 0xd5480000, SYSTEM_128, "sysp"},
    {0xfff00000, 0xd5500000, SYSTEM_128, "msrr"},
    {0xfff00000, 0xd5700000, SYSTEM_128, "mrrs"},
    {0x7e000000, 0x74000000, NEWER_BRANCHES, ""},
    {0xff000000, 0x55000000, NEWER_BRANCHES, ""},
};

static const char *ending_of(uint32_t word, enum feature feature)
{
    static const char of_copies[16][5] = {"",   "wt",   "rt",   "t",   "wn", "wtwn", "rtwn", "twn",
                                          "rn", "wtrn", "rtrn", "trn", "n",  "wtn",  "rtn",  "tn"};
    static const char of_fills[4][3] = {"", "t", "n", "tn"}, orders[4][3] = {"", "l", "a", "al"};
    if (feature == MOPS)
        return field(word, 22, 2) == 3 ? of_fills[field(word, 12, 2)]
                                       : of_copies[field(word, 12, 4)];
    return feature == LSE128 ? orders[field(word, 22, 2)] : "";
}

/* Every instruction that is translated comes here. */
static bool is_common(uint32_t word)
{
    if (a64_group(word) == A64_CONTROL)
        return (word & 0x7c000000) == 0x14000000 || (word & 0x7c000000) == 0x34000000 ||
               word >> 24 == 0x54 || word >> 24 == 0xd6;
    return a64_group(word) < A64_MEMORY || (word & 0x3b000000) == 0x39000000 ||
           (word & 0xfa000000) == 0xa8000000;
}

bool a64_is_unknown(uint32_t word, struct a64_unknown *name)
{
    if (is_common(word))
        return false;
    struct sve_access access;
    if (sve_uses_memory(word)) {
        *name = (struct a64_unknown){"SVE2.1 or later", "", ""};
        return !sve_describe(word, &access);
    }
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
        const struct pattern *pattern = &patterns[i];
        if ((word & pattern->mask) == pattern->value) {
            *name = (struct a64_unknown){features[pattern->feature], pattern->stem,
                                         ending_of(word, pattern->feature)};
            return pattern->feature != KNOWN;
        }
    }
    return false;
}
