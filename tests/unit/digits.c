/* base/digits.h against printf. */
#include "base/digits.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

static void check(uint64_t number)
{
    char ours[4 * DIGITS_ROOM];
    char theirs[sizeof ours];
    char *out = digits_field(digits_signed(ours, (int64_t)number), number);
    *digits_hexadecimal(stpcpy(out, " "), number) = '\0';
    snprintf(theirs, sizeof theirs, "%" PRId64 " %" PRIu64 " %" PRIx64, (int64_t)number, number,
             number);
    assert_string_equal(ours, theirs);
}

static void every_group_of_four_digits(void **state)
{
    (void)state;
    for (uint64_t group = 0; group < 10000; group++) {
        check(group);
        check(group * 10000 + 9999 - group);
        check(group * 1000100010001U);
    }
}

static void around_each_change_of_length(void **state)
{
    (void)state;
    uint64_t ten = 1;
    for (unsigned i = 0; i < 64; i++, ten *= 10) {
        for (uint64_t offset = 0; offset < 3; offset++) {
            check(ten + offset - 1);
            check(-ten + offset - 1);
            check((1ULL << i) + offset - 1);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_group_of_four_digits),
                                       cmocka_unit_test(around_each_change_of_length)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
