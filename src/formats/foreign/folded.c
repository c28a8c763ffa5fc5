/* Folded stacks, `main;parse;next_[i] 120`, as flame graph tools take them. The format has no word
 * for a count's unit, and no quoting. */
#include "formats/callgrind/scan.h"
#include "formats/foreign/foreign.h"
#include "formats/foreign/stack_builder.h"
#include "formats/lines.h"

#include <math.h>
#include <string.h>

#define INLINED_MARK "_[i]"

enum {
    LINES_EXAMINED = 8,
    MILLION = 1000000
};

struct count {
    cost_value whole;
    double real; /* where it is not written as a whole number */
    bool is_real;
};

/* A frame of the previous line. */
struct step {
    size_t end; /* past its semicolon */
    uint32_t node;
};

struct folded {
    struct stack_builder builder;
    uint32_t root;
    bool in_millionths;
    VECTOR(char) previous;
    VECTOR(struct step) steps;
};

/* Takes a count off the end of a line that holds more than that. */
static bool take_count(const char *line, size_t *length, struct count *count)
{
    size_t start = *length;
    while (start && !scan_is_blank(line[start - 1]))
        start--;
    size_t stack_end = start;
    while (stack_end && scan_is_blank(line[stack_end - 1]))
        stack_end--;
    const char *digits = line + start + (line[start] == '-');
    if (!start || !scan_is_digit(*digits))
        return false;
    uint64_t whole = 0;
    *count = (struct count){0};
    if (scan_number(digits, &whole) == line + *length && digits[1] != 'x' && whole <= INT64_MAX) {
        count->whole = line[start] == '-' ? -(cost_value)whole : (cost_value)whole;
    } else {
        char *end = NULL;
        *count = (struct count){.real = strtod(line + start, &end), .is_real = true};
        if (end != line + *length || digits[1] == 'x')
            return false;
    }
    *length = stack_end;
    return true;
}

/* Of the first few lines: how many there are, and how many end in one count and in two. */
struct survey {
    size_t lines, counted, paired;
    bool starts_with_stack;
};

/* Callgrind's `version: 1` and `fn=f 2` end in a number too, as do its rows of costs. */
static bool is_callgrind_line(const char *line)
{
    size_t key = strspn(line, "abcdefghijklmnopqrstuvwxyz");
    return (key && (line[key] == '=' || (line[key] == ':' && line[key + 1] != ':'))) ||
           !line[strspn(line, "0123456789+-* \t")];
}

static struct survey survey_head(const struct input *input)
{
    struct survey survey = {0};
    char *head = lines_head(input);
    for (char *rest = head, *line; survey.lines < LINES_EXAMINED && (line = strsep(&rest, "\n"));) {
        size_t length = strlen(line);
        while (length && scan_is_blank(line[length - 1]))
            line[--length] = '\0';
        struct count count;
        bool counted = take_count(line, &length, &count);
        bool is_cut = !rest && !counted;
        if (!survey.lines && strchr(line, ';') && strncmp(line, "cmd:", 4) != 0 &&
            strncmp(line, "desc:", 5) != 0)
            survey.starts_with_stack = counted || (is_cut && length > MILLION / 10);
        if (!*line || lines_is_comment(line) || is_cut)
            continue;
        survey.lines++;
        survey.counted += counted && !is_callgrind_line(line);
        survey.paired += counted && take_count(line, &length, &count);
    }
    free(head);
    return survey;
}

bool folded_detect(const struct input *input)
{
    struct survey survey = survey_head(input);
    return survey.starts_with_stack || (survey.lines && survey.counted == survey.lines);
}

static uint32_t frame_of(struct folded *folded, const char *name, size_t length)
{
    const size_t mark = strlen(INLINED_MARK);
    bool inlined = length > mark && memcmp(name + length - mark, INLINED_MARK, mark) == 0;
    struct stack_frame frame = {.inlined = inlined};
    if (length)
        frame.function.name = profile_intern_bytes(folded->builder.loader->profile, name,
                                                   length - (inlined ? mark : 0));
    return stack_builder_frame(&folded->builder, frame);
}

/* Files are sorted, so most of a stack is that of the line before, and needs no look-up. */
static uint32_t descend(struct folded *folded, char *stack, size_t length)
{
    stack[length++] = ';';
    size_t kept = 0, start = 0;
    for (; kept < folded->steps.count; start = folded->steps.items[kept++].end) {
        size_t end = folded->steps.items[kept].end;
        if (end > length || memcmp(stack + start, folded->previous.items + start, end - start) != 0)
            break;
    }
    folded->steps.count = kept;
    folded->previous.count = start;
    VECTOR_RESERVE(&folded->previous, length - start);
    memcpy(folded->previous.items + start, stack + start, length - start);
    uint32_t node = kept ? folded->steps.items[kept - 1].node : folded->root;
    while (start < length) {
        size_t end = (size_t)((char *)memchr(stack + start, ';', length - start) - stack);
        node = stack_builder_child(&folded->builder, node,
                                   frame_of(folded, stack + start, end - start));
        start = end + 1;
        VECTOR_PUSH(&folded->steps, (struct step){start, node});
    }
    return node;
}

/* Costs are whole numbers, so the first fraction makes the unit finer. */
static void switch_to_millionths(struct folded *folded)
{
    struct profile *profile = folded->builder.loader->profile;
    folded->in_millionths = true;
    for (uint32_t i = 0; i < folded->builder.events.count; i++) {
        struct stack_event *event = &folded->builder.events.items[i];
        stack_builder_scale(&folded->builder, i, MILLION);
        event->name = profile_intern(profile, i ? "millionths_before" : "millionths");
        event->long_name = profile_intern(profile, "Millionths of the file's counts");
    }
}

static void add_count(struct folded *folded, uint32_t node, uint32_t event, struct count count)
{
    if (count.is_real && count.real != floor(count.real) && !folded->in_millionths)
        switch_to_millionths(folded);
    cost_value value = count.whole;
    if (count.is_real || folded->in_millionths) {
        double real =
            (count.is_real ? count.real : (double)value) * (folded->in_millionths ? MILLION : 1);
        value = fabs(real) < 0x1p63 ? llround(real) : INT64_MIN; /* which the builder refuses */
    }
    stack_builder_add(&folded->builder, node, event, value);
}

static bool read_stack(struct folded *folded, char *line, size_t length)
{
    struct count counts[2];
    size_t event_count = folded->builder.events.count;
    for (size_t event = 0; event < event_count; event++)
        if (!take_count(line, &length, &counts[event]))
            return false;
    size_t indent = length ? (size_t)(scan_blanks(line) - line) : 0;
    uint32_t node = descend(folded, line + indent, length - indent);
    for (uint32_t event = 0; event < event_count; event++)
        add_count(folded, node, event, counts[event]);
    return true;
}

bool folded_read(struct loader *loader, struct input *input)
{
    struct folded folded = {.builder = {.loader = loader, .input = input}};
    struct survey survey = survey_head(input);
    stack_builder_event(&folded.builder, STACK_SAMPLES_EVENT, NULL);
    if (survey.lines > 1 && survey.paired == survey.lines) /* as difffolded.pl writes */
        stack_builder_event(&folded.builder, "before", "The first count of each line");
    folded.root = stack_builder_root(&folded.builder, (struct profile_part){0});
    struct lines lines = {.loader = loader, .input = input};
    for (char *line; !folded.builder.failed && (line = lines_next(&lines));) {
        if (!*line || lines_is_comment(line) || (lines.unterminated && input->cut))
            continue;
        bool is_stack = read_stack(&folded, line, lines.length);
        /* Programs end their last line; someone who types a few may not. */
        folded.builder.cut = lines.unterminated && (!is_stack || lines.number > LINES_EXAMINED);
        if (!is_stack && !lines.unterminated)
            lines_refuse(&lines, line, "a stack followed by a blank and its count");
    }
    VECTOR_FREE(&folded.previous);
    VECTOR_FREE(&folded.steps);
    return stack_builder_finish(&folded.builder, !lines.failed);
}
