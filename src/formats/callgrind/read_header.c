#include "base/memory.h"
#include "formats/callgrind/reader.h"
#include "profile/formula.h"

#include <string.h>

static uint32_t intern_trimmed(struct reader *reader, const char *text, size_t length)
{
    for (; length && scan_is_blank(*text); length--)
        text++;
    while (length && scan_is_blank(text[length - 1]))
        length--;
    return profile_intern_bytes(reader->profile, text, length);
}

static bool number_line(struct reader *reader, const char *text, uint32_t *field)
{
    uint64_t number = 0;
    const char *end = scan_number(text, &number);
    if (!end || *end || number > UINT32_MAX)
        return reader_expected(reader, "one number below 2^32", text);
    *field = (uint32_t)number;
    return true;
}

static bool pid_line(struct reader *reader, const char *text)
{
    return number_line(reader, text, &reader->part.header.pid);
}

static bool part_line(struct reader *reader, const char *text)
{
    return number_line(reader, text, &reader->part.header.number);
}

static bool thread_line(struct reader *reader, const char *text)
{
    return number_line(reader, text, &reader->part.header.thread);
}

static bool version_line(struct reader *reader, const char *text)
{
    uint64_t version = 0;
    return (scan_number(text, &version) && version <= 1) ||
           reader_expected(reader, "version 1 of the Callgrind format", text);
}

static bool creator_line(struct reader *reader, const char *text)
{
    reader->creator = profile_intern(reader->profile, text);
    if (!reader->profile->creator)
        reader->profile->creator = reader->creator;
    return true;
}

static void append_to_command(struct reader *reader, const char *text)
{
    size_t length = strlen(text);
    VECTOR_RESERVE(&reader->command, length + 1);
    memcpy(reader->command.items + reader->command.count, text, length + 1);
    reader->command.count += length;
}

static bool command_line(struct reader *reader, const char *text)
{
    reader->command.count = 0;
    append_to_command(reader, text);
    reader->in_command = !reader->part.has_events;
    return true;
}

/* Cachegrind writes a newline in the command as it is. */
bool reader_continue_command(struct reader *reader, const char *line)
{
    if (strncmp(line, "fn=", 3) == 0 || reader->command.count > LOAD_LINE_LIMIT)
        return reader_fail(reader, "no `events:` line follows `cmd:`; add one before the costs");
    append_to_command(reader, "\n");
    append_to_command(reader, line);
    return true;
}

/* Text with no colon is a key with an unknown value. */
static bool description_line(struct reader *reader, const char *text)
{
    const char *colon = strchrnul(text, ':');
    struct profile_note note = {.key = intern_trimmed(reader, text, (size_t)(colon - text))};
    if (*colon)
        note.value = profile_intern(reader->profile, scan_blanks(colon + 1));
    if (strcmp(profile_name(reader->profile, note.key), "Trigger") == 0)
        reader->part.header.trigger = note.value;
    else
        VECTOR_PUSH(&reader->descriptions, note);
    return true;
}

static bool positions_line(struct reader *reader, const char *text)
{
    static const char *const names[POSITION_KINDS] = {"instr", "bb", "line"};
    size_t count = 0;
    for (enum position_kind kind = 0; kind < POSITION_KINDS; kind++) {
        size_t length = strlen(names[kind]);
        if (strncmp(text, names[kind], length) == 0 && scan_ends_field(text[length])) {
            reader->position_kinds[count++] = kind;
            text = scan_blanks(text + length);
        }
    }
    if (*text || !count)
        return reader_expected(reader, "some of `instr bb line`, in that order", text);
    reader->position_count = count;
    reader->part.has_positions = true;
    return true;
}

static bool add_event(struct reader *reader, uint32_t name, uint32_t *event)
{
    *event = profile_add_event(reader->profile, profile_name(reader->profile, name));
    return *event < LOAD_EVENT_LIMIT ||
           reader_fail(reader, "there are more events than the limit of %d; record fewer",
                       LOAD_EVENT_LIMIT);
}

static bool events_line(struct reader *reader, const char *text)
{
    bool listed[LOAD_EVENT_LIMIT] = {false};
    size_t count = 0;
    if (!*text)
        return reader_expected(reader, "the names of events", text);
    while (*text) {
        size_t length = strcspn(text, " \t\r");
        uint32_t event = 0;
        if (!add_event(reader, profile_intern_bytes(reader->profile, text, length), &event))
            return false;
        if (listed[event])
            return reader_expected(reader, "each event's name once", text);
        if (reader->profile->events.items[event].formula)
            return reader_expected(reader, "no event that an earlier file derives", text);
        listed[event] = reader->loader->records_event[event] = true;
        reader->column_events[count++] = event;
        text = scan_blanks(text + length);
    }
    reader->column_count = count;
    reader->part.has_events = true;
    return true;
}

/* `NAME [= FORMULA] [: LONG NAME]`. It may come before the `events:` line that it describes. */
static bool event_line(struct reader *reader, const char *text)
{
    const char *colon = strstr(text, " :"); /* a name such as cycles:u may hold a colon */
    colon = colon ? colon + 1 : strchrnul(text, ':');
    const char *equals = memchr(text, '=', (size_t)(colon - text));
    const char *name_end = equals ? equals : colon;
    size_t name_length = 0;
    while (text + name_length < name_end && !scan_is_blank(text[name_length]))
        name_length++;
    if (!name_length || scan_blanks(text + name_length) != name_end)
        return reader_expected(reader, "one word as the name of an event",
                               scan_blanks(text + name_length));
    struct profile_event note = {.name = profile_intern_bytes(reader->profile, text, name_length)};
    if (*colon && colon[1])
        note.long_name = profile_intern(reader->profile, scan_blanks(colon + 1));
    if (equals) {
        note.formula = intern_trimmed(reader, equals + 1, (size_t)(colon - equals - 1));
        struct error cause;
        if (!formula_check(reader->profile, profile_name(reader->profile, note.formula), &cause))
            return reader_fail(reader, "%s", cause.message);
    }
    VECTOR_PUSH(&reader->event_notes, note);
    return true;
}

/* A recorded event keeps its counts even if a formula is given for it. */
bool reader_apply_event_lines(struct reader *reader)
{
    struct profile *profile = reader->profile;
    for (size_t i = 0; i < reader->event_notes.count; i++) {
        struct profile_event note = reader->event_notes.items[i];
        uint32_t event = map_get(&profile->event_index, note.name, 0);
        if (event == MAP_ABSENT && note.formula) {
            if (!add_event(reader, note.name, &event))
                return false;
            profile->events.items[event].formula = note.formula;
        }
        if (event != MAP_ABSENT && !profile->events.items[event].long_name)
            profile->events.items[event].long_name = note.long_name;
    }
    return true;
}

/* These lines are only compared with the real sums, so a count may wrap. */
static bool stated_total_line(struct reader *reader, const char *text, struct stated_total *total)
{
    size_t count = 0;
    for (; *text; count++) {
        uint64_t number = 0;
        const char *end = *text == '.' ? text + 1 : scan_number(text + (*text == '-'), &number);
        if (!end || !scan_ends_field(*end) || count == LOAD_EVENT_LIMIT)
            return reader_expected(reader, "a total for each event", text);
        total->values[count] = (cost_value)(*text == '-' ? -number : number);
        text = scan_blanks(end);
    }
    total->count = count;
    total->line = reader->line;
    return true;
}

static bool summary_line(struct reader *reader, const char *text)
{
    return stated_total_line(reader, text, &reader->part.summary);
}

static bool totals_line(struct reader *reader, const char *text)
{
    return stated_total_line(reader, text, &reader->part.totals);
}

static const struct {
    const char *key;
    bool (*read)(struct reader *reader, const char *text);
    bool opens_part; /* if it comes after the body, or a second time after `events:` */
} header_keys[] = {
    {"version:", version_line, true},  {"creator:", creator_line, true},
    {"pid:", pid_line, true},          {"cmd:", command_line, true},
    {"part:", part_line, true},        {"thread:", thread_line, true},
    {"desc:", description_line, true}, {"positions:", positions_line, true},
    {"events:", events_line, true},    {"event:", event_line, false},
    {"summary:", summary_line, false}, {"totals:", totals_line, false},
};

bool reader_header_line(struct reader *reader, const char *line, bool *recognised)
{
    for (unsigned i = 0; i < COUNT_OF(header_keys); i++) {
        size_t length = strlen(header_keys[i].key);
        if (strncmp(line, header_keys[i].key, length) != 0)
            continue;
        const struct part_state *part = &reader->part;
        bool repeated = part->has_events && (part->keys_seen >> i & 1) &&
                        header_keys[i].read != description_line;
        if (header_keys[i].opens_part && (part->has_body || repeated) && !reader_end_part(reader))
            return false;
        *recognised = true;
        reader->in_command = false;
        reader->part.keys_seen |= 1U << i;
        return header_keys[i].read(reader, scan_blanks(line + length));
    }
    return true;
}
