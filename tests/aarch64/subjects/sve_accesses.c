/* SVE's loads and stores, with vectors of as many bytes as the argument says. Each function has
 * memory that nothing has touched. It then reads, with `ldrb`, a byte that it must have reached. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>

enum {
    ROUNDS = 200, /* enough for the simulation to make code */
    PART_BYTES = 8192
};

#define CASE(name, code, reached)                                                                  \
    void name(char *memory);                                                                       \
    __asm__(".arch armv8-a+sve2\n.type " #name ", @function\n" #name ": " code "\n"                \
            "ldrb w0, " reached "; ret\n.size " #name ", . - " #name)

CASE(whole, "ptrue p1.b; ld1b z0.b, p1/z, [x0, -8, mul vl]; addvl x1, x0, -7", "[x1, -1]");
CASE(none, "pfalse p1.b; ld1b z0.b, p1/z, [x0, -1, mul vl]; ld1rqb z0.b, p1/z, [x0, -128]", "[x0]");
CASE(head, "ptrue p2.s, vl3; mov x17, 64; mov x16, x0; st1w z0.s, p2, [x16, x17, lsl 2]",
     "[x0, 256]");
CASE(widened, "ptrue p1.d; ld1sb z0.d, p1/z, [x0, 7, mul vl]; mov x1, x0; incd x1, all, mul 8",
     "[x1, -1]");
CASE(triples, "ptrue p1.h; ld3h {z0.h-z2.h}, p1/z, [x0]; addvl x1, x0, 3", "[x1, -1]");
CASE(spilled, "str z5, [x0, -40, mul vl]; addvl x1, x0, -32; addvl x1, x1, -8", "[x1]");
CASE(broadcast, "ptrue p1.d; ld1rd z0.d, p1/z, [x0, 504]", "[x0, 504]");
CASE(gathered,
     "ptrue p1.s, vl3; mov w1, -64; index z1.s, 0, w1; ld1w z0.s, p1/z, [x0, z1.s, sxtw 2]\n"
     "sub x1, x0, 512",
     "[x1]");
CASE(scattered, "ptrue p7.d; mov x1, 128; index z1.d, x0, x1; st1d z0.d, p7, [z1.d, 64]",
     "[x0, 192]");
CASE(many, "ptrue p1.s; index z1.s, 0, 1\n.rept 40\nld1b z0.s, p1/z, [x0, z1.s, uxtw]\n.endr",
     "[x0]");

int main(int count, char **words)
{
    static void (*const cases[])(char *) = {whole,   none,      head,     widened,   triples,
                                            spilled, broadcast, gathered, scattered, many};
    int bytes = atoi(words[count - 1]);
    if ((prctl(PR_SVE_SET_VL, bytes) & PR_SVE_VL_LEN_MASK) != bytes)
        return 1;
    size_t parts = ROUNDS * sizeof cases / sizeof *cases;
    char *memory = aligned_alloc(PART_BYTES, parts * PART_BYTES);
    for (size_t i = 0; i < parts; i++)
        cases[i / ROUNDS](memory + i * PART_BYTES + PART_BYTES / 2);
}
