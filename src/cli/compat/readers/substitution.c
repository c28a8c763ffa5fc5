#include "cli/compat/readers/substitution.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

enum {
    GROUP_COUNT = 10
};

static void substitution_free(struct substitution *substitution)
{
    if (substitution->replacement)
        regfree(&substitution->pattern);
    free(substitution->replacement);
    *substitution = (struct substitution){0};
}

/* Returns the text up to the next bare delimiter, to be freed, and moves past that; or NULL. */
static char *take_part(const char **text, char delimiter)
{
    char *part = memory_zeroed(strlen(*text) + 1, 1);
    const char *in = *text;
    for (char *out = part; *in && *in != delimiter; *out++ = *in++) {
        if (*in == '\\' && in[1] == delimiter)
            in++;
        else if (*in == '\\' && in[1])
            *out++ = *in++;
    }
    if (*in) {
        *text = in + 1;
        return part;
    }
    free(part);
    return NULL;
}

/* POSIX gives a backslash no meaning inside brackets, and has no \d. */
static bool translate(const char *in, char *out, struct error *error)
{
    for (bool in_brackets = false; *in; in++) {
        if (*in == '\\' && in[1] == 'd') {
            out = stpcpy(out, in_brackets ? "0-9" : "[0-9]");
            in++;
        } else if (*in == '\\' && in[1] == 'w' && in_brackets) {
            out = stpcpy(out, "[:alnum:]_");
            in++;
        } else if (*in == '\\' && in[1]) {
            if (!in_brackets)
                *out++ = *in;
            *out++ = *++in;
        } else if (!in_brackets && strchr("(*+?}", *in) && in[1] == '?') {
            return error_set(error, "'%.2s' is not supported; use a POSIX extended expression", in);
        } else {
            in_brackets = in_brackets ? *in != ']' : *in == '[';
            *out++ = *in;
        }
    }
    return true;
}

static bool compile(regex_t *compiled, const char *pattern, bool ignore_case, struct error *error)
{
    char *posix = memory_zeroed(strlen(pattern) + 1, sizeof "[:alnum:]_");
    bool translated = translate(pattern, posix, error);
    int failure =
        translated ? regcomp(compiled, posix, REG_EXTENDED | (ignore_case ? REG_ICASE : 0)) : 0;
    free(posix);
    if (failure)
        regerror(failure, compiled, error->message, sizeof error->message);
    return translated && !failure;
}

static bool parse_substitution(void *field, const char *text, struct error *error)
{
    struct substitution *substitution = field;
    substitution_free(substitution);
    if (text[0] != 's' || !ispunct((unsigned char)text[1]))
        return error_set(error, "give s/OLD/NEW/");
    const char *rest = text + 2;
    char *pattern = take_part(&rest, text[1]);
    char *replacement = pattern ? take_part(&rest, text[1]) : NULL;
    bool valid = replacement && !rest[strspn(rest, "gi")]
                     ? compile(&substitution->pattern, pattern, strchr(rest, 'i'), error)
                     : error_set(error, "give s/OLD/NEW/, perhaps followed by g or i");
    free(pattern);
    if (!valid) {
        free(replacement);
        return false;
    }
    substitution->replacement = replacement;
    substitution->global = strchr(rest, 'g');
    return true;
}

static void write_replacement(FILE *out, const char *replacement, const char *text,
                              const regmatch_t *groups)
{
    for (const char *at = replacement; *at; at++) {
        bool braced = at[0] == '$' && at[1] == '{' && isdigit((unsigned char)at[2]) && at[3] == '}';
        if (braced || ((*at == '$' || *at == '\\') && isdigit((unsigned char)at[1]))) {
            regmatch_t group = groups[at[1 + braced] - '0'];
            if (group.rm_so >= 0)
                fwrite(text + group.rm_so, 1, (size_t)(group.rm_eo - group.rm_so), out);
            at += braced ? 3 : 1;
        } else {
            at += *at == '\\' && at[1];
            fputc(*at, out);
        }
    }
}

char *substitution_apply(const struct substitution *substitution, const char *text)
{
    char *result = NULL;
    size_t length;
    FILE *out = substitution->replacement ? open_memstream(&result, &length) : NULL;
    if (!out)
        return memory_copy_text(text);
    regmatch_t groups[GROUP_COUNT];
    for (int flags = 0; regexec(&substitution->pattern, text, GROUP_COUNT, groups, flags) == 0;
         flags = REG_NOTBOL) {
        fwrite(text, 1, (size_t)groups[0].rm_so, out);
        write_replacement(out, substitution->replacement, text, groups);
        text += groups[0].rm_eo;
        if (!substitution->global || !*text)
            break;
        if (groups[0].rm_so == groups[0].rm_eo)
            fputc(*text++, out);
    }
    fputs(text, out);
    fclose(out);
    return result;
}

void renaming_free(struct renaming *renaming)
{
    substitution_free(&renaming->files);
    substitution_free(&renaming->functions);
}

const struct command_option renaming_options[] = {
    {"mod-filename", 0, "s/OLD/NEW/", OPTION_CUSTOM, offsetof(struct renaming, files),
     "search and replace in file names, as in s/prog[0-9]/progN/", parse_substitution},
    {"mod-funcname", 0, "s/OLD/NEW/", OPTION_CUSTOM, offsetof(struct renaming, functions),
     "the same for function names", parse_substitution},
    {0},
};
