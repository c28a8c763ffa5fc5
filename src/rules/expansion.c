#include "rules/expansion.h"

static const struct expansion_built_in built_ins[] = {
    {"L1m", "First-level cache misses", "I1mr + D1mr + D1mw"},
    {"LLm", "Last-level cache misses", "ILmr + DLmr + DLmw"},
    {"D1m", "First-level data misses", "D1mr + D1mw"},
    {"DLm", "Last-level data misses", "DLmr + DLmw"},
    {"Bm", "Mispredicted branches", "Bim + Bcm"},
    {"CEst", "Estimated cycles", "Ir + 10 Bm + 10 L1m + 20 Ge + 100 LLm"},
};

const struct expansion_built_in *expansion_built_in(size_t index)
{
    return index < sizeof built_ins / sizeof *built_ins ? &built_ins[index] : NULL;
}

/* What is left to read. */
struct text {
    const char *at;
    size_t length;
};

static struct text text_of(const char *string)
{
    size_t length = 0;
    while (string[length])
        length++;
    return (struct text){string, length};
}

static char peek(struct text text, size_t offset)
{
    return (char)(offset < text.length ? text.at[offset] : '\0');
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

/* Also past the blanks that follow. */
static struct text past(struct text text, size_t length)
{
    while (is_blank(peek(text, length)))
        length++;
    return (struct text){text.at + length, text.length - length};
}

/* The length of the name if the text starts with it, else 0. */
static size_t match(struct text text, const char *name)
{
    size_t length = 0;
    while (name[length] && name[length] == peek(text, length))
        length++;
    return name[length] ? 0 : length;
}

/* The compiler's own check would call its run-time library in WebAssembly. */
static bool multiply(int64_t *product, int64_t factor)
{
    if (factor != 0 && (*product < 0 ? -*product : *product) > INT64_MAX / factor)
        return false;
    *product *= factor;
    return true;
}

/* 16 for what is no digit. */
static int digit_value(char character)
{
    int letter = (character | 0x20) - 'a';
    if (character >= '0' && character <= '9')
        return character - '0';
    return letter >= 0 && letter < 6 ? 10 + letter : 16;
}

/* Multiplies by the number that starts the text, if one does, and moves past it and any `*`. */
static bool take_factor(struct text *text, int64_t *factor)
{
    bool is_hex = match(*text, "0x") && digit_value(peek(*text, 2)) < 16;
    int base = is_hex ? 16 : 10;
    size_t length = is_hex ? 2 : 0;
    int64_t number = 0;
    for (int digit; (digit = digit_value(peek(*text, length))) < base; length++)
        if (!multiply(&number, base) || __builtin_add_overflow(number, digit, &number))
            return false;
    if (length == 0)
        return true;
    *text = past(*text, length);
    *text = past(*text, peek(*text, 0) == '*');
    return multiply(factor, number);
}

static bool ends_term(char character)
{
    return character == '\0' || character == '+' || character == '-';
}

static bool ends_name(char character)
{
    return ends_term(character) || is_blank(character) || character == '*';
}

/* Names such as cpu-clock hold operators, so the longest name of an event wins. */
static size_t name_length(const struct expansion *expansion, struct text text)
{
    size_t longest = 0;
    while (!ends_name(peek(text, longest)))
        longest++;
    for (size_t i = 0; i < expansion->event_count; i++) {
        size_t length = expansion->events[i].formula ? 0 : match(text, expansion->events[i].name);
        if (length > longest && ends_name(peek(text, length)))
            longest = length;
    }
    return peek(text, 0) == '.' ? 0 : longest;
}

/* Up to and with the parenthesis that closes the first; 0 if none does. */
static size_t group_length(struct text text)
{
    for (size_t length = 0, depth = 0; length < text.length; length++) {
        depth += text.at[length] == '(';
        if (text.at[length] == ')' && --depth == 0)
            return length + 1;
    }
    return 0;
}

static enum expansion_result expand(struct expansion *expansion, struct text text, int64_t scale,
                                    bool is_own);

static enum expansion_result add_named(struct expansion *expansion, struct text name,
                                       int64_t factor)
{
    for (size_t i = 0; i < expansion->event_count; i++) {
        if (match(name, expansion->events[i].name) != name.length)
            continue;
        if (expansion->events[i].formula)
            return expand(expansion, text_of(expansion->events[i].formula), factor, false);
        expansion->terms_found++;
        return __builtin_add_overflow(expansion->factors[i], factor, &expansion->factors[i])
                   ? EXPANSION_OVERFLOW
                   : EXPANSION_DONE;
    }
    for (size_t i = 0; expansion_built_in(i); i++)
        if (match(name, built_ins[i].name) == name.length)
            return expand(expansion, text_of(built_ins[i].formula), factor, false);
    return EXPANSION_DONE;
}

/* Only in the user's own text is a name unknown; other formulas may lack some of their terms. */
static enum expansion_result add_term(struct expansion *expansion, struct text term, int64_t factor,
                                      bool is_own)
{
    if (term.at[0] == '(')
        return expand(expansion, (struct text){term.at + 1, term.length - 2}, factor, is_own);
    size_t found_before = expansion->terms_found;
    enum expansion_result result = add_named(expansion, term, factor);
    if (is_own && expansion->terms_found == found_before && !expansion->unknown) {
        expansion->unknown = term.at;
        expansion->unknown_length = term.length;
    }
    return result;
}

static enum expansion_result expand(struct expansion *expansion, struct text text, int64_t scale,
                                    bool is_own)
{
    if (++expansion->nested > EXPANSION_LIMIT)
        return EXPANSION_ENDLESS;
    text = past(text, 0);
    do {
        char sign = peek(text, 0);
        int64_t factor = sign == '-' ? -scale : scale;
        text = past(text, sign == '-' || sign == '+');
        if (!take_factor(&text, &factor))
            return EXPANSION_OVERFLOW;
        struct text term = {text.at, peek(text, 0) == '(' ? group_length(text)
                                                          : name_length(expansion, text)};
        text = past(text, term.length);
        if (peek(text, 0) == '*' && digit_value(peek(past(text, 1), 0)) < 10) {
            text = past(text, 1);
            if (!take_factor(&text, &factor))
                return EXPANSION_OVERFLOW;
        }
        if (term.length == 0 || !ends_term(peek(text, 0)))
            return EXPANSION_BAD_SYNTAX;
        enum expansion_result result = add_term(expansion, term, factor, is_own);
        if (result != EXPANSION_DONE)
            return result;
    } while (text.length > 0);
    return EXPANSION_DONE;
}

enum expansion_result expansion_run(struct expansion *expansion, const char *formula)
{
    return expand(expansion, text_of(formula), 1, true);
}
