#include "base/memory.h"
#include "formats/callgrind/extension.h"
#include "formats/callgrind/reader.h"
#include "profile/source_text.h"

#include <inttypes.h>
#include <string.h>

/* The fields of one line. After a failure `text` is NULL, and further fields read as 0. */
struct fields {
    struct reader *reader;
    const char *text;
};

static uint64_t take_field(struct fields *fields, bool hexadecimal, uint64_t limit,
                           const char *what)
{
    if (!fields->text)
        return 0;
    uint64_t number = 0;
    const char *start = scan_blanks(fields->text);
    fields->text = hexadecimal ? scan_hexadecimal(start, &number) : scan_number(start, &number);
    if (fields->text && scan_ends_field(*fields->text) && number <= limit)
        return number;
    reader_expected(fields->reader, what, start);
    fields->text = NULL;
    return 0;
}

/* Entries are numbered from 1; `zero` is what 0 stands for. */
static uint32_t take_entry(struct fields *fields, const uint32_t *table, size_t count,
                           uint32_t zero, const char *what)
{
    uint64_t id = take_field(fields, false, count, what);
    return id ? table[id - 1] : zero;
}

static uint32_t take_name(struct fields *fields)
{
    const struct reader *reader = fields->reader;
    return take_entry(fields, reader->names.items, reader->names.count, PROFILE_UNKNOWN,
                      "the id of an earlier `#: name`");
}

static uint32_t take_frame(struct fields *fields)
{
    const struct reader *reader = fields->reader;
    return take_entry(fields, reader->frames.items, reader->frames.count, PROFILE_NONE,
                      "the id of an earlier `#: frame`");
}

static void take_new_id(struct fields *fields, size_t defined)
{
    const char *start = fields->text;
    if (take_field(fields, false, UINT32_MAX, "an id") != defined + 1 && fields->text) {
        reader_expected(fields->reader, "the next id in order", scan_blanks(start));
        fields->text = NULL;
    }
}

static void version_line(struct fields *fields)
{
    struct reader *reader = fields->reader;
    uint64_t version = take_field(fields, false, UINT64_MAX, "a version");
    reader->part.extensions_on = version == EXTENSION_VERSION;
    reader->is_loose = false;
    if (fields->text && !reader->part.extensions_on)
        profile_warn(reader->profile,
                     "%s: stacks and inlined frames are ignored, because the `#:` lines have "
                     "version %" PRIu64 " and not %d; use a newer finegrind",
                     reader->name, version, EXTENSION_VERSION);
}

static void flag_line(struct fields *fields)
{
    struct reader *reader = fields->reader;
    const char *flag = scan_blanks(fields->text);
    reader->loader->has_samples |= strcmp(flag, "sampled") == 0;
    reader->loader->has_calls |= strcmp(flag, "call-graph") == 0;
    reader->profile->stacks_merged |= strcmp(flag, "stacks-merged") == 0;
    reader->profile->inlines_folded |= strcmp(flag, "inlines-folded") == 0;
    reader->profile->calls_estimated |= strcmp(flag, "calls-estimated") == 0;
    reader->profile->tail_loops_flattened |= strcmp(flag, "tail-loops-flattened") == 0;
    reader->part.has_data |= strcmp(flag, "data") == 0;
}

static void sampled_line(struct fields *fields)
{
    uint32_t event = profile_find_event(fields->reader->profile, scan_blanks(fields->text));
    if (event != PROFILE_NONE)
        fields->reader->loader->samples_event[event] = true;
}

static void name_line(struct fields *fields)
{
    struct reader *reader = fields->reader;
    take_new_id(fields, reader->names.count);
    if (!fields->text)
        return;
    const char *name = scan_blanks(fields->text);
    VECTOR_PUSH(&reader->names, *name ? profile_intern(reader->profile, name) : PROFILE_UNKNOWN);
}

static void setting_line(struct fields *fields)
{
    struct reader *reader = fields->reader;
    const char *key = scan_blanks(fields->text);
    const char *equals = strchr(key, '=');
    if (!equals) {
        reader_expected(reader, "KEY=VALUE", key);
        fields->text = NULL;
    } else if (reader->part.owns_notes) {
        struct profile_note note = {.part = reader->part.index};
        note.key = profile_intern_bytes(reader->profile, key, (size_t)(equals - key));
        note.value = profile_intern(reader->profile, equals + 1);
        VECTOR_PUSH(&reader->profile->settings, note);
    }
}

static void object_line(struct fields *fields)
{
    struct profile *profile = fields->reader->profile;
    struct profile_object read = {.path = take_name(fields)};
    read.build_id = take_name(fields);
    read.machine = (uint32_t)take_field(fields, false, UINT32_MAX, "an ELF machine number");
    read.load_bias = take_field(fields, true, UINT64_MAX, "a hexadecimal load bias");
    if (!fields->text)
        return;
    uint32_t index = profile_add_object(profile, read.path);
    struct profile_object *object = &profile->objects.items[index];
    if (!object->build_id && !object->machine && !object->load_bias)
        *object = read;
    else if (object->build_id && read.build_id && object->build_id != read.build_id)
        profile_warn(profile,
                     "different builds of %s are summed; its addresses and lines may not match",
                     profile_name(profile, read.path));
}

static void source_line(struct fields *fields)
{
    struct profile *profile = fields->reader->profile;
    uint32_t file = take_name(fields);
    uint64_t digest = take_field(fields, true, SOURCE_NO_DIGEST - 1, "a hexadecimal digest");
    if (!fields->text)
        return;
    const char *rest = scan_blanks(fields->text);
    char *marks = memory_format("%.*s", (int)strcspn(rest, " \t\r\n"), rest);
    if (!source_digest_add(profile, file, (uint32_t)digest, marks))
        profile_warn(profile, "different versions of %s are summed; its lines may not match",
                     profile_name(profile, file));
    free(marks);
}

static void function_line(struct fields *fields)
{
    struct reader *reader = fields->reader;
    take_new_id(fields, reader->functions.count);
    struct profile_function function = {.name = take_name(fields)};
    function.file = take_name(fields);
    function.object = profile_add_object(reader->profile, take_name(fields));
    if (fields->text && (!reader->loader->options->skip_stacks || reader->part.has_data))
        VECTOR_PUSH(&reader->functions, profile_add_function(reader->profile, function));
    else
        VECTOR_PUSH(&reader->functions, 0);
}

static void frame_line(struct fields *fields)
{
    struct reader *reader = fields->reader;
    take_new_id(fields, reader->frames.count);
    struct profile_inline frame = {.parent = take_frame(fields)};
    frame.name = take_name(fields);
    frame.file = take_name(fields);
    frame.call_file = take_name(fields);
    frame.call_line = (uint32_t)take_field(fields, false, UINT32_MAX, "a line number");
    if (fields->text)
        VECTOR_PUSH(&reader->frames, profile_add_inline(reader->profile, frame));
}

static void in_line(struct fields *fields)
{
    fields->reader->body.inlined = take_frame(fields);
    fields->reader->body.cost_values = NULL;
}

static void program_line(struct fields *fields)
{
    struct reader *reader = fields->reader;
    struct part_state *part = &reader->part;
    struct profile_part named = part->header;
    named.program = take_name(fields);
    named.program_pid = (uint32_t)take_field(fields, false, UINT32_MAX, "a process id");
    if (!fields->text || reader->loader->options->sum_parts)
        return;
    uint32_t *index = map_slot(&reader->program_parts, part->first_index,
                               hash_pair(named.program, named.program_pid));
    struct profile_part *first = &reader->profile->parts.items[part->first_index];
    if (*index == MAP_ABSENT && !first->program && !part->has_costs) {
        *first = named;
        *index = part->first_index;
    } else if (*index == MAP_ABSENT) {
        *index = loader_add_part(reader->loader, named);
    }
    part->index = *index;
    reader->body.cost_values = NULL;
}

static void stacks_line(struct fields *fields)
{
    fields->reader->part.has_stacks = true;
    fields->reader->part.stacks_announced = take_field(fields, false, UINT32_MAX, "a node count");
}

static bool add_node(struct reader *reader, const struct profile_stack *node, size_t count)
{
    struct profile *profile = reader->profile;
    uint32_t row = profile_stack_row(profile, node);
    VECTOR_PUSH(&reader->nodes, row);
    return reader_add_stack_values(reader, count, row) &&
           reader_add_count(reader, &profile->stacks.items[row].count, node->count, "calls");
}

static void node_line(struct fields *fields)
{
    struct reader *reader = fields->reader;
    if (reader->loader->options->skip_stacks)
        return;
    size_t nodes = reader->nodes.count;
    uint64_t back = take_field(fields, false, nodes, "the distance back to an earlier node");
    struct profile_stack node = {.parent = back ? reader->nodes.items[nodes - back] : PROFILE_NONE};
    node.part = back ? reader->profile->stacks.items[node.parent].part : reader->part.index;
    node.function = take_entry(fields, reader->functions.items, reader->functions.count,
                               PROFILE_NONE, "the id of an earlier `#: function`");
    node.call_address =
        take_field(fields, true, UINT64_MAX, "a hexadecimal address") & reader->address_mask;
    node.call_inlined = take_frame(fields);
    node.count = take_field(fields, false, INT64_MAX, "a count of calls");
    size_t count = 0;
    if (!fields->text || !reader_values(reader, fields->text, &count) ||
        !(node.function == PROFILE_NONE
              ? reader_expected(reader, "the id of an earlier `#: function`", "0")
              : add_node(reader, &node, count)))
        fields->text = NULL;
}

static void split_line(struct fields *fields)
{
    struct reader *reader = fields->reader;
    if (reader->loader->options->skip_stacks)
        return;
    uint32_t frame = take_frame(fields);
    size_t nodes = reader->nodes.count, count = 0;
    if (!fields->text || !reader_values(reader, fields->text, &count) ||
        !(nodes ? reader_add_split_values(
                      reader, count,
                      profile_split_row(reader->profile, reader->nodes.items[nodes - 1], frame))
                : reader_fail(reader, "`#:=` must follow the `#:>` line of its node")))
        fields->text = NULL;
}

static void inlined_line(struct fields *fields)
{
    struct reader *reader = fields->reader;
    if (reader->loader->options->skip_stacks)
        return;
    const char *const expected = "the id of an earlier `#: function`";
    struct profile_total total = {take_entry(fields, reader->functions.items,
                                             reader->functions.count, PROFILE_NONE, expected),
                                  reader->part.index};
    size_t count = 0;
    if (!fields->text || !reader_values(reader, fields->text, &count) ||
        (total.function == PROFILE_NONE && !reader_expected(reader, expected, "0"))) {
        fields->text = NULL;
        return;
    }
    cost_value *row = profile_add_total(reader->profile, total);
    for (size_t column = 0; column < count; column++)
        row[reader->column_events[column]] = reader->values[column];
}

static bool may_have_parent(enum datum_kind kind, const struct profile_datum *parent)
{
    if (kind == DATUM_FIELD)
        return parent && parent->kind < DATUM_FIELD;
    return !parent ||
           ((kind == DATUM_HEAP || kind == DATUM_CALLER) && parent->kind == DATUM_CALLER);
}

static void datum_line(struct fields *fields)
{
    struct reader *reader = fields->reader;
    const char *kind = scan_blanks(fields->text);
    size_t length = strcspn(kind, " \t");
    struct profile_datum datum = {0};
    while (datum.kind < DATUM_KINDS && (strlen(profile_datum_kinds[datum.kind]) != length ||
                                        memcmp(profile_datum_kinds[datum.kind], kind, length) != 0))
        datum.kind++;
    fields->text = kind + length;
    take_new_id(fields, reader->data.count);
    datum.parent = take_entry(fields, reader->data.items, reader->data.count, PROFILE_NONE,
                              "the id of an earlier `#: datum`");
    datum.name = take_name(fields);
    datum.type = take_name(fields);
    datum.file = take_name(fields);
    datum.line = (uint32_t)take_field(fields, false, UINT32_MAX, "a line number");
    datum.offset = (uint32_t)take_field(fields, false, UINT32_MAX, "an offset");
    datum.bytes = take_field(fields, false, INT64_MAX, "a size");
    datum.is_inlined = (uint32_t)take_field(fields, false, 1, "0 or 1");
    if (!fields->text)
        return;
    const struct profile_datum *parent =
        datum.parent == PROFILE_NONE ? NULL : &reader->profile->data.items[datum.parent];
    if (datum.kind < DATUM_KINDS && may_have_parent(datum.kind, parent)) {
        VECTOR_PUSH(&reader->data, profile_add_datum(reader->profile, datum));
        return;
    }
    reader_expected(reader, "a kind of datum that suits its parent", kind);
    fields->text = NULL;
}

static void access_line(struct fields *fields)
{
    struct reader *reader = fields->reader;
    struct profile_access access = {.at.part = reader->part.index};
    access.datum = take_entry(fields, reader->data.items, reader->data.count, PROFILE_NONE,
                              "the id of an earlier `#: datum`");
    access.at.function = take_entry(fields, reader->functions.items, reader->functions.count,
                                    PROFILE_NONE, "the id of an earlier `#: function`");
    access.at.inlined = take_frame(fields);
    access.at.place.file = take_name(fields);
    access.at.place.line =
        (uint32_t)take_field(fields, false, UINT32_MAX, "a line number") & reader->line_mask;
    access.at.place.address =
        take_field(fields, true, UINT64_MAX, "a hexadecimal address") & reader->address_mask;
    size_t count = 0;
    bool is_whole = reader->part.has_data && access.at.function != PROFILE_NONE &&
                    access.datum != PROFILE_NONE &&
                    reader->profile->data.items[access.datum].kind != DATUM_CALLER;
    if (!fields->text || !reader_values(reader, fields->text, &count) ||
        !(is_whole ? reader_add_access_values(reader, count,
                                              profile_access_row(reader->profile, &access))
                   : reader_fail(reader, "`#:@` needs `#: flag data`, a function, and a datum "
                                         "that is no caller")))
        fields->text = NULL;
}

static void live_line(struct fields *fields)
{
    struct profile_heap_point point = {.part = fields->reader->part.index};
    point.clock = take_field(fields, false, INT64_MAX, "a count of bytes");
    point.live_bytes = take_field(fields, false, INT64_MAX, "a count of bytes");
    if (fields->text)
        VECTOR_PUSH(&fields->reader->profile->heap_points, point);
}

/* The most frequent come first. */
static const struct {
    const char *keyword;
    size_t length;
    void (*read)(struct fields *fields);
} keywords[] = {
    {">", 1, node_line},          {"=", 1, split_line},           {"in", 2, in_line},
    {"name", 4, name_line},       {"frame", 5, frame_line},       {"function", 8, function_line},
    {"object", 6, object_line},   {"setting", 7, setting_line},   {"stacks", 6, stacks_line},
    {"flag", 4, flag_line},       {"finegrind", 9, version_line}, {"source", 6, source_line},
    {"sampled", 7, sampled_line}, {"program", 7, program_line},   {"@", 1, access_line},
    {"datum", 5, datum_line},     {"live", 4, live_line},         {"inlined", 7, inlined_line},
};

bool reader_extension_line(struct reader *reader, const char *text)
{
    text = scan_blanks(text);
    size_t length = 0;
    while (!scan_ends_field(text[length]))
        length++;
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (keywords[i].length != length || memcmp(text, keywords[i].keyword, length) != 0)
            continue;
        if (!reader->part.extensions_on && keywords[i].read != version_line)
            return true;
        if (!reader->part.has_body && !reader_begin_body(reader))
            return false;
        struct fields fields = {reader, text + length};
        keywords[i].read(&fields);
        return fields.text != NULL;
    }
    return true;
}

void reader_end_extensions(struct reader *reader)
{
    const struct part_state *part = &reader->part;
    bool whole = part->has_stacks && part->stacks_announced == reader->nodes.count;
    if (whole && !reader->loader->options->skip_stacks && part->stack_sums[0] != part->sums[0]) {
        reader_warn(reader,
                    "the stacks sum to %" PRId64 " but the costs to %" PRId64
                    "; was the file edited?",
                    part->stack_sums[0], part->sums[0]);
        whole = false;
    }
    if (!whole && (part->has_costs || reader->nodes.count))
        reader->loader->lacks_stacks = true;
    reader->names.count = reader->functions.count = 0;
    reader->frames.count = reader->nodes.count = reader->data.count = 0;
}
