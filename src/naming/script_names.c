#include "naming/script_names.h"

#include "base/memory.h"
#include "base/prefix.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Finds the colon before a number that ends at `end`, or returns NULL. */
static const char *number_before(const char *start, const char *end)
{
    const char *at = end;
    while (at > start && isdigit((unsigned char)at[-1]))
        at--;
    return at < end && at > start && at[-1] == ':' ? at - 1 : NULL;
}

/* "name /a b/file.js:LINE:COLUMN". Both the name and the path may hold spaces. */
static void find_v8_place(struct script_function *function, const char *name)
{
    const char *last = number_before(name, name + strlen(name));
    const char *line = last && number_before(name, last) ? number_before(name, last) : last;
    if (!line)
        return;
    const char *space = strstr(name, " /");
    if (!space && (space = strstr(name, " file:///")))
        space += strlen(" file:/");
    if (!space)
        space = memrchr(name, ' ', (size_t)(line - name));
    if (!space || space + 1 >= line)
        return;
    function->file = memory_format("%.*s", (int)(line - space - 1), space + 1);
    function->line = (uint32_t)strtoul(line + 1, NULL, 10);
}

/* WebAssembly's in V8, and .NET's. */
static int length_without_tier(const char *name)
{
    static const char *const tiers[] = {"-liftoff",
                                        "-turbofan",
                                        "[QuickJitted]",
                                        "[Optimized]",
                                        "[OptimizedTier1]",
                                        "[OptimizedTier1OSR]",
                                        "[InstrumentedTier]",
                                        "[PreJIT]",
                                        "[ReadyToRun]",
                                        "[MinOptJitted]",
                                        "[InstrumentedTierOptimized]"};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(tiers); i++)
        if (length > strlen(tiers[i]) && strcmp(name + length - strlen(tiers[i]), tiers[i]) == 0)
            return (int)(length - strlen(tiers[i]));
    return (int)length;
}

/* V8 writes why it compiled, and then a sign for the tier: "LazyCompile:*name file:1:2". */
struct script_function script_function_of(const char *code_name)
{
    static const char *const v8_reasons[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:", NULL};
    bool is_v8 = starts_with_any(code_name, v8_reasons);
    const char *name = is_v8 ? strchr(code_name, ':') + 1 : code_name;
    if (is_v8)
        name += strspn(name, "~^+*'");
    struct script_function function = {
        .name = memory_format("%s%.*s", is_v8 ? "JS:" : "", length_without_tier(name), name)};
    if (is_v8)
        find_v8_place(&function, name);
    return function;
}
