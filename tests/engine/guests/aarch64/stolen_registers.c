/* Random code on x14 to x18, which a translator may take, computes what it does on x4 to x8. */
#include "probe.h"

enum {
    D = 1 << 0,
    N = 1 << 5,
    A = 1 << 10,
    M = 1 << 16,
    REGISTERS = 5,
    LENGTH = 40,
    RETURN = 0xd65f03c0
};

/* x0 points at memory. `pointer` is a field that must do so too. */
static const struct form {
    uint32_t word, fields, pointer;
} forms[] = {
    {0x8b000000, D | N | M},     /* add */
    {0xeb000000, D | N | M},     /* subs */
    {0x1a000000, D | N | M},     /* adc, of 32 bits */
    {0x9b000000, D | N | A | M}, /* madd */
    {0x9a80b000, D | N | M},     /* csel */
    {0xfa401005, N | M},         /* ccmp */
    {0xfa4f1805, N},             /* ccmp with 15 */
    {0x93c03c00, D | N | M},     /* extr by 15 */
    {0xb3503c00, D | N},         /* bfi */
    {0xf2a241e0, D},             /* movk */
    {0x9e670010, N},             /* fmov d16 */
    {0x4e181c10, N},             /* ins v16.d[1] */
    {0x4e183e00, D},             /* umov from v16 */
    {0x4ef18611, 0},             /* add v17, v16, v17 */
    {0x9e660220, D},             /* fmov from d17 */
    {0xb7000040, D},             /* tbnz over the next */
    {0x34000040, D},             /* cbz over the next */
    {0xa9010000, D | A},         /* stp */
    {0xf9400c00, D},             /* ldr */
    {0xf8410400, D, N},          /* ldr, stepping the base */
    {0xa9810000, D | A, N},      /* stp, moving the base */
    {0xf8200000, D | M, N},      /* ldadd */
    {0xc8a07c00, D | M, N},      /* cas */
};

static void add_atomically(void)
{
    __asm__ volatile(".arch armv8.1-a; str xzr, [sp, -16]!; stadd xzr, [sp]; add sp, sp, 16");
}

static void generate(uint32_t *code, unsigned seed, unsigned first, size_t form_count)
{
    uint32_t *start = code;
    *code++ = 0xeb00001f; /* cmp x0, x0 */
    *code++ = 0x6f00e410; /* movi v16 and v17, 0 */
    *code++ = 0x6f00e411;
    for (unsigned i = 0; i < REGISTERS; i++)
        *code++ = 0xf9400000 | (8 + i) << 10 | (first + i);
    for (int i = 0; i < LENGTH; i++) {
        const struct form *form = &forms[rand_r(&seed) % form_count];
        uint32_t word = form->word;
        unsigned base = rand_r(&seed) % REGISTERS;
        for (uint32_t fields = form->fields; fields; fields &= fields - 1) {
            unsigned other = (base + 1 + rand_r(&seed) % (REGISTERS - !!form->pointer)) % REGISTERS;
            word |= (first + other) * (fields & -fields);
        }
        *code++ = 0x91000400 | (first + base) * (N | D); /* add 1, which may be skipped */
        if (form->pointer)
            *code++ = 0xaa0003e0 | (first + base); /* mov from x0 */
        *code++ = word | (first + base) * form->pointer;
    }
    *code++ = 0xd503201f;
    for (unsigned i = 0; i < REGISTERS; i++)
        *code++ = 0xf9000000 | (8 + i) << 10 | (first + i);
    *code++ = RETURN;
    announce_code(start, (char *)code - (char *)start);
}

int main(void)
{
    size_t form_count = sizeof forms / sizeof *forms - (runs(add_atomically) ? 0 : 2);
    uint32_t *code = (uint32_t *)map_pages(1, READ_WRITE_EXECUTE);
    for (unsigned seed = 1; seed <= 150; seed++) {
        static uint64_t memory[16], results[2][16];
        for (int stolen = 0; stolen < 2; stolen++) {
            for (int i = 0; i < 16; i++)
                memory[i] = (seed + i) * 0x9e3779b97f4a7c15;
            generate(code, seed, stolen ? 14 : 4, form_count);
            ((void (*)(uint64_t *))code)(memory);
            memcpy(results[stolen], memory, sizeof memory);
        }
        for (int i = 0; i < 16; i++)
            CHECK_EQUAL(results[1][i], results[0][i]);
    }
}
