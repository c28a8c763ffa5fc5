#include "analysis/selection.h"

#include "analysis/function_name.h"
#include "analysis/values.h"
#include "base/path.h"

#include <fnmatch.h>
#include <stdio.h>

static bool matches_any(struct patterns patterns, const char *text, bool is_path)
{
    for (size_t i = 0; i < patterns.count; i++)
        if (strstr(text, patterns.items[i]) || fnmatch(patterns.items[i], text, 0) == 0 ||
            (is_path && fnmatch(patterns.items[i], path_suffix(text, 1), 0) == 0))
            return true;
    return false;
}

bool function_filter_passes(const struct function_filter *filter,
                            const struct analysis_function *function)
{
    return (!filter->names.count || matches_any(filter->names, function->name, false)) &&
           (!filter->files.count || matches_any(filter->files, function->file, true)) &&
           (!filter->objects.count || matches_any(filter->objects, function->object, true)) &&
           !matches_any(filter->excluded_names, function->name, false);
}

enum reading {
    READ_WHOLE,
    READ_BARE,
    READ_WITHOUT_TEMPLATES,
    READ_UNSCOPED,
    READ_PLACED,
    READ_PATTERN,
    READING_COUNT
};

static char *without_templates(const char *name, size_t length)
{
    char *plain = memory_zeroed(length + 1, 1);
    size_t depth = 0;
    for (size_t in = 0, out = 0; in < length; in++) {
        depth += name[in] == '<';
        if (depth == 0)
            plain[out++] = name[in];
        depth -= name[in] == '>' && depth > 0;
    }
    return plain;
}

static bool ends_after(const char *text, const char *ending, size_t length, char separator)
{
    size_t full = strlen(text);
    return full >= length && memcmp(text + full - length, ending, length) == 0 &&
           (full == length || text[full - length - 1] == separator);
}

static bool name_fits(const char *name, const char *text, enum reading reading)
{
    if (reading == READ_WHOLE)
        return strcmp(name, text) == 0;
    if (reading != READ_WITHOUT_TEMPLATES && reading != READ_UNSCOPED && !strstr(name, text))
        return false;
    struct name_span bare = function_name_bare(name);
    size_t stable = function_name_stable_length(name);
    if (stable > bare.start && stable < bare.start + bare.length)
        bare.length = stable - bare.start;
    if (reading == READ_BARE)
        return strlen(text) == bare.length && memcmp(name + bare.start, text, bare.length) == 0;
    char *plain = without_templates(name + bare.start, bare.length);
    bool fits = reading == READ_UNSCOPED ? ends_after(plain, text, strlen(text), ':')
                                         : strcmp(plain, text) == 0;
    free(plain);
    return fits;
}

static bool function_fits(const struct analysis_function *function, const char *text,
                          enum reading reading)
{
    if (reading == READ_PATTERN)
        return fnmatch(text, function->name, 0) == 0;
    if (reading != READ_PLACED)
        return name_fits(function->name, text, reading);
    for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
        size_t length = (size_t)(colon - text);
        if (!ends_after(function->file, text, length, '/') &&
            !ends_after(function->object, text, length, '/'))
            continue;
        for (enum reading inner = READ_WHOLE; inner < READ_PLACED; inner++)
            if (name_fits(function->name, colon + 1, inner))
                return true;
    }
    return false;
}

static bool suggest(const struct analysis *analysis, const char *text, struct error *error)
{
    if (text[function_name_without_context(text)] && !analysis->options.split_contexts)
        return error_set(error, "no function is named '%s'; add --contexts=split to keep suffixes",
                         text);
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < analysis->functions.count; i++)
        if (strcasestr(analysis->functions.items[i].name, text) &&
            (best == SIZE_MAX ||
             *analysis_inclusive(analysis, i) > *analysis_inclusive(analysis, best)))
            best = i;
    if (best != SIZE_MAX)
        return error_set(error, "no function is named '%s'; did you mean '%.200s', or '*%s*'?",
                         text, analysis->functions.items[best].name, text);
    return error_set(error,
                     "no function named '%s' ran in this profile; 'finegrind report' lists those "
                     "that did",
                     text);
}

bool select_functions(const struct analysis *analysis, const char *text, bool *chosen,
                      struct error *error)
{
    for (enum reading reading = READ_WHOLE; reading < READING_COUNT; reading++) {
        bool any = false;
        for (size_t i = 0; i < analysis->functions.count; i++)
            if (function_fits(&analysis->functions.items[i], text, reading))
                any = chosen[i] = true;
        if (any)
            return true;
    }
    return suggest(analysis, text, error);
}
