/* Shortens the name of a function, giving up first what says least. */
#include "analysis/function_name.h"
#include "base/memory.h"
#include "report/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST_TEMPLATE_SHOWN = 3
};

/* Tells a bracket that encloses arguments from one in "operator<<", "->", Rust's "<T as U>::f" or
 * "(anonymous namespace)". */
static bool opens_arguments(const char *name, const char *bracket)
{
    const char *start = bracket;
    while (start > name && start[-1] == '<')
        start--;
    if (start - name >= 8 && memcmp(start - 8, "operator", 8) == 0)
        return false;
    return bracket > name && bracket[-1] != ':' && bracket[-1] != ' ';
}

/* Empties, in place, the brackets that are nested `depth` deep. */
static void empty_brackets(char *name, char open, char close, size_t depth)
{
    char *original = memory_copy_text(name);
    char *out = name;
    size_t level = 0;
    for (const char *in = original; *in; in++) {
        if (*in == close && level > 0 && !(close == '>' && in[-1] == '-'))
            level--;
        if (level < depth)
            *out++ = *in;
        if (*in == open && (level > 0 || opens_arguments(original, in)))
            level++;
    }
    *out = '\0';
    if (level > 0) /* the brackets did not pair up, so they were not what they seemed */
        memcpy(name, original, strlen(original) + 1);
    free(original);
}

static bool needs_its_scope(const char *name)
{
    return *name == '{' || strncmp(name, "operator", 8) == 0;
}

/* Drops, in place, the return type and what follows the name, then empty brackets, and then scopes
 * from the left until it fits. */
static void strip_to_name(char *text, size_t width)
{
    struct name_span bare = function_name_bare(text);
    memmove(text, text + bare.start, bare.length);
    text[bare.length] = '\0';
    if (text_width(text) <= width)
        return;
    char *out = text;
    for (const char *in = text; *in;) {
        if (in[0] == '<' && in[1] == '>')
            in += 2;
        else
            *out++ = *in++;
    }
    *out = '\0';
    size_t excess = text_width(text) > width ? text_width(text) - width : 0;
    const char *kept = text;
    for (const char *scope_end; (size_t)(kept - text) < excess + (excess ? 2 : 0) &&
                                (scope_end = strstr(kept, "::")) &&
                                !needs_its_scope(scope_end + 2);)
        kept = scope_end + 2;
    if (kept > text) {
        memmove(text + 2, kept, strlen(kept) + 1);
        text[0] = text[1] = '.';
    }
}

char *text_shorten(const char *name, size_t width)
{
    char *text = memory_copy_text(name);
    if (width == 0)
        return text;
    for (size_t depth = DEEPEST_TEMPLATE_SHOWN; depth > 0 && text_width(text) > width; depth--)
        empty_brackets(text, '<', '>', depth);
    if (text_width(text) > width)
        empty_brackets(text, '(', ')', 1);
    bool is_one_function = (strstr(text, "::") || strstr(text, "()")) && !strstr(text, " < ");
    if (text_width(text) > width && is_one_function)
        strip_to_name(text, width);
    char *cut = text_cut(text, width);
    free(text);
    return cut;
}
