#include "recorder/rules.h"

#include "base/wildcard.h"
#include "symbols/names.h"

#include <elf.h>
#include <string.h>
#include <sys/param.h>

static bool any_matches(const record_texts *patterns, const char *text)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (wildcard_match(patterns->items[i], text))
            return true;
    return false;
}

static struct recording_rule apply_patterns(const struct record_options *options,
                                            struct recording_rule rule, const char *name)
{
    for (size_t i = 0; i < options->patterns.count; i++) {
        const struct record_pattern *pattern = &options->patterns.items[i];
        if (!wildcard_match(pattern->pattern, name))
            continue;
        rule.flags |= pattern->flags;
        if (pattern->recursion_levels >= 0)
            rule.recursion_levels = (uint8_t)MAX(1, MIN(pattern->recursion_levels, UINT8_MAX));
        if (pattern->callers >= 0)
            rule.callers = (uint8_t)MIN(pattern->callers, UINT8_MAX);
    }
    return rule;
}

struct recording_rule rules_for_object(const struct record_options *options, const char *path)
{
    /* Such code is named by its address; this much of the name is known beforehand. */
    struct recording_rule rule = apply_patterns(options, options->settings.default_rule, "0x");
    if (path && any_matches(&options->skipped_objects, path))
        rule.flags |= RULE_SKIP;
    return rule;
}

struct recording_rule rules_for_function(const struct record_options *options,
                                         struct recording_rule rule, const char *path,
                                         const struct object_function *function)
{
    static const char resolver[] = "_dl_runtime_resolve";
    if (options->patterns.count) {
        char *name = function->raw_name ? name_of_symbol(function->raw_name, options->demangle)
                                        : name_of_offset(path, function->start);
        rule = options->settings.default_rule;
        if (any_matches(&options->skipped_objects, path))
            rule.flags |= RULE_SKIP;
        rule = apply_patterns(options, rule, name);
        free(name);
    }
    if (function->raw_name && strncmp(function->raw_name, resolver, strlen(resolver)) == 0)
        rule.flags |= RULE_POP_ON_JUMP;
    return rule;
}

bool rules_is_resolver(const struct object *object, const struct object_function *function)
{
    static const uint8_t align_stack[] = {0x53, 0x48, 0x89, 0xe3}; /* push rbx; mov rbx, rsp */
    static const uint8_t jump_on[] = {0x41, 0xff, 0xe3};           /* jmp r11 */
    /* It pops what the PLT has pushed: ldp x17, x30, [sp], #16; br x16 */
    static const uint32_t a64_end[] = {0xa8c17bf1, 0xd61f0200};
    enum {
        ENDBR_BYTES = 4
    };
    size_t available;
    const uint8_t *code = object_bytes(object, function->start, &available);
    if (!code || function->size > available)
        return false;
    if (object_info(object)->machine == EM_AARCH64)
        return function->size >= sizeof a64_end &&
               memcmp(code + function->size - sizeof a64_end, a64_end, sizeof a64_end) == 0;
    return function->size > ENDBR_BYTES + sizeof align_stack &&
           memmem(code, ENDBR_BYTES + sizeof align_stack, align_stack, sizeof align_stack) &&
           memcmp(code + function->size - sizeof jump_on, jump_on, sizeof jump_on) == 0;
}

bool rules_follow_exec(const struct record_options *options, const char *text, size_t bytes)
{
    if (!options->trace_children || any_matches(&options->skipped_children, text))
        return false;
    size_t index = 0;
    for (size_t at = 0; at < bytes; at += strlen(text + at) + 1)
        /* The path and the program's own name come first. */
        if (index++ >= 2 && any_matches(&options->skipped_children_by_argument, text + at))
            return false;
    return true;
}
