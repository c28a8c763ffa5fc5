/* How A64 instructions are described to the model of cycles. The words are from GNU as. */
#include "arm/a64_operation.h"
#include "sim/core/model.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

static const struct {
    uint32_t word;
    const char *text, *expected;
} instructions[] = {
    {0x8b020020, "add x0, x1, x2", "integer x1 x2 > x0"},
    {0x71000420, "subs w0, w1, #1", "integer x1 > x0 flags"},
    {0xeb02003f, "cmp x1, x2", "integer x1 x2 > flags"},
    {0x910043ff, "add sp, sp, #16", "integer sp > sp"},
    {0xaa0103e0, "mov x0, x1", "move x1 > x0"},
    {0xf240001f, "tst x0, #1", "integer x0 > flags"},
    {0x9a820020, "csel x0, x1, x2, eq", "integer x1 x2 flags > x0"},
    {0xfa410000, "ccmp x0, x1, #0, eq", "integer x0 x1 flags > flags"},
    {0x9b020020, "madd x0, x1, x2, x0", "multiply x1 x2 > product; integer product x0 > x0"},
    {0x9b027c20, "mul x0, x1, x2", "multiply x1 x2 > x0"},
    {0x9bc27c20, "umulh x0, x1, x2", "multiply_wide x1 x2 > x0"},
    {0x1ac20820, "udiv w0, w1, w2", "divide_32 x1 x2 > x0"},
    {0x9ac22020, "lsl x0, x1, x2", "shift x1 x2 > x0"},
    {0xca421c20, "eor x0, x1, x2, lsr #7", "address x1 x2 > x0"},
    {0xf8626820, "ldr x0, [x1, x2]", "move load x1 x2 > x0"},
    {0xf8408420, "ldr x0, [x1], #8", "integer x1 > x1; move load x1 > x0"},
    {0xa9bf07e0, "stp x0, x1, [sp, #-16]!", "integer sp > sp; move x0 x1 > store sp"},
    {0xf900003f, "str xzr, [x1]", "move > store x1"},
    {0xad400440, "ldp q0, q1, [x2]", "move load x2 > v0 v1"},
    {0xfd000420, "str d0, [x1, #8]", "move v0 > store x1"},
    {0xf9800020, "prfm pldl1keep, [x1]", "move prefetch x1 >"},
    {0xf8200041, "ldadd x0, x1, [x2]", "atomic x0 load x2 > x1 store x2"},
    {0x1f420020, "fmadd d0, d1, d2, d0", "float_fused v1 v0 v2 > v0"},
    {0x1e222820, "fadd s0, s1, s2", "float_add v1 v2 > v0"},
    {0x1e621820, "fdiv d0, d1, d2", "float_divide_64 v1 v2 > v0"},
    {0x1e61c020, "fsqrt d0, d1", "square_root v1 > v0"},
    {0x1e612000, "fcmp d0, d1", "float_add v0 v1 > flags"},
    {0x1e62cc20, "fcsel d0, d1, d2, gt", "float_add v1 v2 flags > v0"},
    {0x9e620020, "scvtf d0, x1", "convert x1 > v0"},
    {0x9e660020, "fmov x0, d1", "transfer v1 > x0"},
    {0x4e22cc20, "fmla v0.4s, v1.4s, v2.4s", "float_fused v0 v1 v2 > v0"},
    {0x4fc29020, "fmul v0.2d, v1.2d, v2.d[0]", "float_multiply v1 v2 > v0"},
    {0x0e228420, "add v0.8b, v1.8b, v2.8b", "vector v1 v2 > v0"},
    {0x2ea28020, "umlal v0.2d, v1.2s, v2.2s", "vector_multiply v0 v1 v2 > v0"},
    {0x4f000400, "movi v0.4s, #0", "vector > v0"},
    {0x4eb1b820, "addv s0, v1.4s", "permute v1 > v0"},
    {0x0e0c3c20, "umov w0, v1.s[1]", "transfer v1 > x0"},
    {0x4e823820, "zip1 v0.4s, v1.4s, v2.4s", "shuffle v1 v2 > v0"},
    {0x4e284820, "aese v0.16b, v1.16b", "crypto v0 v1 > v0"},
    {0x54000001, "b.ne .", "if flags >"},
    {0xb4000001, "cbz x1, .", "if x1 >"},
    {0xd63f0020, "blr x1", "indirect x1 >"},
    {0xd65f03c0, "ret", "call x30 >"},
    {0xd5033bbf, "dmb ish", "atomic >"},
    {0xd503201f, "nop", "move >"},
};

static void put_registers(FILE *out, const char *label, const uint8_t *list, size_t count)
{
    fputs(label, out);
    for (size_t i = 0; i < count && list[i]; i++) {
        int number = list[i] - CORE_FIRST_REGISTER;
        if (number < 0 || number == 31 || number == 64)
            fputs(number < 0 ? " flags" : number == 31 ? " sp" : " product", out);
        else
            fprintf(out, " %c%d", number < 32 ? 'x' : 'v', number % 32);
    }
}

static void put_operation(FILE *out, const struct core_operation *operation)
{
#define X(name, unit) #name,
    static const char *const classes[] = {CORE_CLASSES(X)};
    static const char *const controls[] = {"", "if", "jump", "call", "indirect"};
    put_registers(out,
                  operation->control ? controls[operation->control] : classes[operation->class],
                  operation->sources, CORE_SOURCES);
    if (operation->loads)
        put_registers(out, operation->prefetches ? " prefetch" : " load", operation->address, 2);
    put_registers(out, " >", operation->results, CORE_RESULTS);
    if (operation->stores)
        put_registers(out, " store", operation->address, 2);
}

static void describes_instructions(void **state)
{
    (void)state;
    int faults = 0;
    for (size_t i = 0; i < sizeof instructions / sizeof *instructions; i++) {
        char found[200];
        FILE *out = fmemopen(found, sizeof found, "w");
        struct a64_work work = a64_work(instructions[i].word);
        for (unsigned k = 0; k < work.count; k++) {
            fputs(k ? "; " : "", out);
            put_operation(out, &work.operations[k]);
        }
        fclose(out);
        if (strcmp(found, instructions[i].expected) != 0)
            faults += printf("%s: %s\n", instructions[i].text, found) > 0;
    }
    assert_int_equal(faults, 0);
}

static void any_word_stays_within_the_tables(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < 1000000; i++) {
        struct a64_work work = a64_work(i * CORE_QUICK_FACTOR);
        const struct core_operation *last = &work.operations[work.count - 1];
        assert_in_range(work.count, 1, 2);
        assert_true(last->class < CLASS_COUNT && last->address[0] < CORE_REGISTER_LIMIT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(describes_instructions),
        cmocka_unit_test(any_word_stays_within_the_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
