/* Counts and shares as people read them. */
#include "report/text.h"

#include "base/memory.h"

#include <stdlib.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>

static struct numeral group_digits(const char *sign, uint64_t magnitude)
{
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, magnitude);
    struct numeral numeral = {{0}};
    char *out = stpcpy(numeral.text, sign);
    for (int i = 0; i < count; i++) {
        if (i > 0 && (count - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return numeral;
}

struct numeral text_unsigned(uint64_t value)
{
    return group_digits("", value);
}

struct numeral text_count(int64_t value)
{
    return value < 0 ? group_digits("-", -(uint64_t)value) : group_digits("", (uint64_t)value);
}

struct numeral text_change(int64_t value)
{
    return value > 0 ? group_digits("+", (uint64_t)value) : text_count(value);
}

struct numeral text_rounded(int64_t value, bool with_plus)
{
    if (value > -100000 && value < 100000)
        return with_plus ? text_change(value) : text_count(value);
    const char *unit = "kMGTPE";
    double scaled = (double)value / 1000;
    for (; fabs(scaled) >= 999.5; unit++)
        scaled /= 1000;
    int decimals = fabs(scaled) >= 99.95 ? 0 : fabs(scaled) >= 9.995 ? 1 : 2;
    struct numeral numeral;
    snprintf(numeral.text, sizeof numeral.text, with_plus ? "%+.*f%c" : "%.*f%c", decimals, scaled,
             *unit);
    return numeral;
}

struct numeral text_share(int64_t value, int64_t total)
{
    struct numeral numeral = {{0}};
    if (total != 0)
        snprintf(numeral.text, sizeof numeral.text, "%.1f%%",
                 value ? 100.0 * (double)value / (double)total : 0.0);
    return numeral;
}

bool text_guess_is_notable(int64_t guessed, int64_t total)
{
    const double least_shown_share = 0.001;
    return guessed != 0 && total != 0 &&
           (double)guessed >= least_shown_share * (double)llabs(total);
}

char *text_describe_guess(int64_t guessed, int64_t total)
{
    if (!text_guess_is_notable(guessed, total))
        return NULL;
    total = llabs(total);
    return memory_format("Up to %s of the cost is placed in inlined functions by estimate; "
                         "`record --exact-inlines=yes` counts it",
                         text_share(guessed < total ? guessed : total, total).text);
}
