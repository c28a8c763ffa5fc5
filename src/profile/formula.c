#include "profile/formula.h"

#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

static const struct formula_built_in built_ins[] = {
    {"L1m", "First-level cache misses", "I1mr + D1mr + D1mw"},
    {"LLm", "Last-level cache misses", "ILmr + DLmr + DLmw"},
    {"Bm", "Mispredicted branches", "Bim + Bcm"},
    {"CEst", "Estimated cycles", "Ir + 10 Bm + 10 L1m + 20 Ge + 100 LLm"},
};

enum {
    /* Of nested formulas. It ends loops, and formulas that double at each level. */
    EXPANSION_LIMIT = 256
};

/* A formula, multiplied out into one factor for each recorded event. */
struct expansion {
    const struct profile *profile;
    const char *formula;
    cost_value *factors;
    unsigned nested, terms_found;
    char *unknown_name; /* the first */
    struct error *error;
};

static size_t find_built_in(const char *name)
{
    size_t i = 0;
    while (i < COUNT_OF(built_ins) && strcmp(built_ins[i].name, name) != 0)
        i++;
    return i;
}

static bool too_large(struct expansion *expansion)
{
    return error_set(expansion->error, "the formula '%s' overflows 63 bits; use smaller factors",
                     expansion->formula);
}

static bool expand(struct expansion *expansion, const char *text, cost_value scale, bool optional);

static bool add_term(struct expansion *expansion, const char *name, cost_value factor,
                     bool optional)
{
    const struct profile *profile = expansion->profile;
    uint32_t event = profile_find_event(profile, name);
    size_t built_in = find_built_in(name);
    if (event != PROFILE_NONE && profile->events.items[event].formula)
        return expand(expansion, profile_name(profile, profile->events.items[event].formula),
                      factor, true);
    unsigned found_before = expansion->terms_found;
    if (event != PROFILE_NONE) {
        expansion->terms_found++;
        if (__builtin_add_overflow(expansion->factors[event], factor, &expansion->factors[event]))
            return too_large(expansion);
    } else if (built_in < COUNT_OF(built_ins) &&
               !expand(expansion, built_ins[built_in].formula, factor, true)) {
        return false;
    }
    if (expansion->terms_found == found_before && !optional && !expansion->unknown_name)
        expansion->unknown_name = memory_copy_text(name);
    return true;
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* Multiplies by the number at `*text`, if there is one, and moves past it and any `*`. */
static bool take_factor(const char **text, cost_value *factor)
{
    if (!isdigit((unsigned char)**text))
        return true;
    char *end = NULL;
    errno = 0;
    long long number = strtoll(*text, &end, strncmp(*text, "0x", 2) == 0 ? 16 : 10);
    *text = skip_blanks(end);
    if (**text == '*')
        *text = skip_blanks(*text + 1);
    return !errno && !__builtin_mul_overflow(*factor, number, factor);
}

/* Names such as cpu-clock hold operators, so the longest name of an event wins. */
static size_t name_length(const struct profile *profile, const char *text)
{
    size_t longest = strcspn(text, " \t+-*");
    for (size_t event = 0; event < profile->events.count; event++) {
        const struct profile_event *known = &profile->events.items[event];
        const char *name = profile_name(profile, known->name);
        size_t length = strlen(name);
        if (!known->formula && length > longest && strncmp(text, name, length) == 0 &&
            strchr(" \t+-*", text[length]))
            longest = length;
    }
    return longest;
}

/* Up to and with the parenthesis that closes the first; 0 if none does. */
static size_t group_length(const char *text)
{
    for (size_t length = 0, depth = 0; text[length]; length++) {
        depth += text[length] == '(';
        if (text[length] == ')' && --depth == 0)
            return length + 1;
    }
    return 0;
}

static bool expand(struct expansion *expansion, const char *text, cost_value scale, bool optional)
{
    if (++expansion->nested > EXPANSION_LIMIT)
        return error_set(expansion->error,
                         "the formula '%s' uses itself, or over %d others; write it with recorded "
                         "events",
                         expansion->formula, EXPANSION_LIMIT);
    text = skip_blanks(text);
    do {
        cost_value factor = *text == '-' ? -1 : 1;
        text = skip_blanks(text + (*text == '-' || *text == '+'));
        if (!take_factor(&text, &factor))
            return too_large(expansion);
        bool is_group = *text == '(';
        size_t length = is_group       ? group_length(text)
                        : *text == '.' ? 0
                                       : name_length(expansion->profile, text);
        const char *next = skip_blanks(text + length);
        if (*next == '*' && isdigit((unsigned char)*skip_blanks(next + 1))) {
            next = skip_blanks(next + 1);
            if (!take_factor(&next, &factor))
                return too_large(expansion);
        }
        if (!length || !strchr("+-", *next))
            return error_set(expansion->error,
                             "'%s' is not a formula; add or subtract whole multiples of events, as "
                             "in 'Ir + 10 * D1mr'",
                             expansion->formula);
        if (__builtin_mul_overflow(factor, scale, &factor))
            return too_large(expansion);
        char *term = memory_format("%.*s", (int)length - 2 * is_group, text + is_group);
        bool added = (is_group ? expand : add_term)(expansion, term, factor, optional);
        free(term);
        if (!added)
            return false;
        text = next;
    } while (*text);
    return true;
}

/* With `summed`, the magnitudes of the whole column must fit too. */
static bool fill_column(const struct expansion *expansion, struct profile_values *values,
                        uint32_t event, bool summed)
{
    size_t columns = expansion->profile->events.count;
    cost_value magnitude = 0;
    for (size_t start = 0; start < values->count; start += columns) {
        cost_value *row = values->items + start;
        cost_value sum = 0;
        for (size_t i = 0; i < columns; i++) {
            cost_value term = 0;
            if (__builtin_mul_overflow(row[i], expansion->factors[i], &term) ||
                __builtin_add_overflow(sum, term, &sum))
                return false;
        }
        if (sum == INT64_MIN ||
            (summed && __builtin_add_overflow(magnitude, llabs(sum), &magnitude)))
            return false;
        row[event] = sum;
    }
    return true;
}

static bool fill_columns(struct expansion *expansion, struct profile *profile, uint32_t event)
{
    struct profile_event *events = profile->events.items;
    for (size_t term = 0; term < profile->events.count; term++)
        events[event].sampled |= expansion->factors[term] && events[term].sampled;
    return (fill_column(expansion, &profile->cost_values, event, true) &&
            fill_column(expansion, &profile->call_values, event, false) &&
            fill_column(expansion, &profile->stack_values, event, true) &&
            fill_column(expansion, &profile->access_values, event, true) &&
            fill_column(expansion, &profile->split_values, event, true)) ||
           too_large(expansion);
}

static struct expansion start_expansion(const struct profile *profile, const char *formula,
                                        struct error *error)
{
    cost_value *factors = memory_zeroed(profile->events.count + 1, sizeof *factors);
    return (struct expansion){
        .profile = profile, .formula = formula, .factors = factors, .error = error};
}

bool formula_check(const struct profile *profile, const char *formula, struct error *error)
{
    struct expansion expansion = start_expansion(profile, formula, error);
    bool valid = expand(&expansion, formula, 1, true);
    free(expansion.factors);
    return valid;
}

const struct formula_built_in *formula_built_in(size_t index)
{
    return index < COUNT_OF(built_ins) ? &built_ins[index] : NULL;
}

cost_value *formula_factors(const struct profile *profile, const char *formula)
{
    struct error error;
    struct expansion expansion = start_expansion(profile, formula, &error);
    if (expand(&expansion, formula, 1, true) && expansion.terms_found > 0)
        return expansion.factors;
    free(expansion.factors);
    return NULL;
}

bool formula_evaluate(struct profile *profile, uint32_t event, bool *complete, struct error *error)
{
    const char *formula = profile_name(profile, profile->events.items[event].formula);
    struct expansion expansion = start_expansion(profile, formula, error);
    bool done = expand(&expansion, formula, 1, false) && fill_columns(&expansion, profile, event);
    *complete = !expansion.unknown_name;
    free(expansion.unknown_name);
    free(expansion.factors);
    return done;
}

static bool no_such_event(const struct profile *profile, const char *name, struct error *error)
{
    error_set(error, "the profile has no event '%s'; choose from", name);
    for (size_t event = 0; event < profile->events.count; event++) {
        size_t used = strlen(error->message);
        snprintf(error->message + used, sizeof error->message - used, " %s",
                 profile_name(profile, profile->events.items[event].name));
    }
    return false;
}

static bool derive(struct profile *profile, const char *name, const char *formula, uint32_t *event,
                   struct error *error)
{
    struct expansion expansion = start_expansion(profile, formula, error);
    bool done = expand(&expansion, formula, 1, false) &&
                (!expansion.unknown_name || no_such_event(profile, expansion.unknown_name, error));
    if (done) {
        *event = profile_add_event(profile, name);
        struct profile_event *added = &profile->events.items[*event];
        size_t built_in = find_built_in(formula);
        if (built_in < COUNT_OF(built_ins)) {
            formula = built_ins[built_in].formula;
            added->long_name = profile_intern(profile, built_ins[built_in].long_name);
        }
        added->formula = profile_intern(profile, formula);
        done = fill_columns(&expansion, profile, *event);
    }
    free(expansion.unknown_name);
    free(expansion.factors);
    return done;
}

bool formula_select_event(struct profile *profile, const char *text, uint32_t *event,
                          struct error *error)
{
    text = skip_blanks(text);
    *event = profile_find_event(profile, text);
    if (*event != PROFILE_NONE)
        return true;
    const char *equals = strchr(text, '=');
    int length = (int)(equals ? (size_t)(equals - text) : strlen(text));
    while (length && isblank((unsigned char)text[length - 1]))
        length--;
    char *name = memory_format("%.*s", length, text);
    const char *formula = equals ? skip_blanks(equals + 1) : name;
    *event = profile_find_event(profile, name);
    bool done = true;
    if (*event == PROFILE_NONE)
        done = derive(profile, *name ? name : formula, formula, event, error);
    else if (equals && profile->events.items[*event].formula != profile_intern(profile, formula))
        done = error_set(error, "there is an event '%s' already; choose another name", name);
    free(name);
    return done;
}
