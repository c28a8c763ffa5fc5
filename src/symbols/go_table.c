/* The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's runtime package. */
#include "symbols/go_table.h"

#include "base/memory.h"
#include "symbols/object_private.h"

#include <string.h>

struct layout {
    uint32_t magic;
    bool has_offsets;       /* of 32 bits, in place of addresses */
    uint8_t function_fixed; /* bytes of a function's record, after its address */
    uint8_t data_word;      /* of the module: what the offsets of functions' data count from */
    uint8_t call_bytes, call_name, call_site; /* the size of an inlined call, and its fields */
};

static const struct layout layouts[] = {
    {.magic = 0xfffffffa, .function_fixed = 36}, /* Go 1.16 */
    {0xfffffff0, true, 36, 38, 20, 12, 16},      /* Go 1.18 */
    {0xfffffff1, true, 40, 40, 16, 4, 8},        /* Go 1.20 */
};

/* Words of the module's record. A slice takes three. */
enum {
    MODULE_NAMES = 1,
    MODULE_UNITS = 4,
    MODULE_FILES = 7,
    MODULE_VALUES = 10,
    MODULE_RECORDS = 13,
    MODULE_FUNCTIONS = 16,
    MODULE_TEXT = 22
};

/* Bytes into a function's record, after its address. */
enum {
    FUNCTION_NAME = 0,
    FUNCTION_FILES = 16,
    FUNCTION_LINES = 20,
    FUNCTION_VALUE_TABLES = 24,
    FUNCTION_UNIT = 28
};

enum {
    VALUES_OF_INLINING = 2,
    DATA_OF_INLINING = 3
};

struct bytes {
    const uint8_t *start;
    size_t count;
};

struct go_table {
    const struct layout *layout;
    size_t word_bytes, address_bytes, instruction_bytes, function_count;
    uint64_t text, data;
    struct bytes names, units, files, values, records, functions;
    VECTOR(struct unit_span) spans;
};

/* Whatever lies outside reads as empty, or as zero. */
static struct bytes from(struct bytes bytes, uint64_t offset)
{
    return offset < bytes.count ? (struct bytes){bytes.start + offset, bytes.count - (size_t)offset}
                                : (struct bytes){0};
}

static uint64_t number_at(struct bytes bytes, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    if (from(bytes, offset).count >= size)
        memcpy(&number, bytes.start + offset, size);
    return number;
}

static const char *text_at(struct bytes bytes, uint64_t offset)
{
    bytes = from(bytes, offset);
    return bytes.count && bytes.start[0] && memchr(bytes.start, 0, bytes.count)
               ? (const char *)bytes.start
               : NULL;
}

static struct bytes bytes_at(const struct object *object, uint64_t address)
{
    struct bytes bytes = {0};
    bytes.start = object_bytes(object, address, &bytes.count);
    return bytes;
}

static uint64_t word_at(const struct go_table *go, struct bytes words, size_t index)
{
    return number_at(words, index * go->word_bytes, go->word_bytes);
}

/* The module's record starts with the addresses of the header and of the names that follow it. */
static bool read_module(const struct object *object, struct bytes module, struct go_table *go)
{
    enum {
        LONGEST_HEADER = 256
    };
    uint64_t address = word_at(go, module, 0);
    uint64_t header_bytes = word_at(go, module, MODULE_NAMES) - address;
    if (header_bytes - 1 >= LONGEST_HEADER)
        return false;
    struct bytes header = bytes_at(object, address);
    const struct layout *layout = layouts;
    while (layout < layouts + COUNT_OF(layouts) && layout->magic != number_at(header, 0, 4))
        layout++;
    if (layout == layouts + COUNT_OF(layouts) ||
        word_at(go, from(header, 8), 2 + layout->has_offsets) != header_bytes)
        return false;
    go->layout = layout;
    go->instruction_bytes = (size_t)number_at(header, 6, 1);
    go->address_bytes = layout->has_offsets ? 4 : go->word_bytes;
    go->text = layout->has_offsets ? word_at(go, module, MODULE_TEXT) : 0;
    go->data = word_at(go, module, layout->data_word);
    go->names = bytes_at(object, word_at(go, module, MODULE_NAMES));
    go->units = bytes_at(object, word_at(go, module, MODULE_UNITS));
    go->files = bytes_at(object, word_at(go, module, MODULE_FILES));
    go->values = bytes_at(object, word_at(go, module, MODULE_VALUES));
    go->records = bytes_at(object, word_at(go, module, MODULE_RECORDS));
    go->functions = bytes_at(object, word_at(go, module, MODULE_FUNCTIONS));
    go->function_count = (size_t)word_at(go, from(header, 8), 0);
    return go->function_count < go->functions.count / (2 * go->address_bytes);
}

/* The table has no section of its own where another linker made the program. */
struct go_table *go_table_open(const struct object *object)
{
    if (!elf_file_find_section(object->file, ".go.buildinfo", &(struct elf_section){0}))
        return NULL;
    struct go_table go = {.word_bytes = gelf_fsize(object->file->elf, ELF_T_ADDR, 1, EV_CURRENT)};
    struct elf_section section = {0};
    while (elf_file_next_section(object->file, &section)) {
        if (strcmp(section.name, ".go.module") != 0 && strcmp(section.name, ".noptrdata") != 0)
            continue;
        struct bytes data = {elf_file_section_bytes(object->file, &section.header),
                             (size_t)section.header.sh_size};
        for (; data.start; data = from(data, go.word_bytes))
            if (read_module(object, data, &go))
                return memcpy(memory_zeroed(1, sizeof go), &go, sizeof go);
    }
    return NULL;
}

void go_table_close(struct go_table *go)
{
    if (go)
        VECTOR_FREE(&go->spans);
    free(go);
}

struct function {
    uint64_t start, end;
    struct bytes record; /* after its address */
};

static struct function function_at(const struct go_table *go, uint64_t index)
{
    size_t size = go->address_bytes;
    struct bytes entry = from(go->functions, index * 2 * size);
    return (struct function){go->text + number_at(entry, 0, size),
                             go->text + number_at(entry, 2 * size, size),
                             from(go->records, number_at(entry, size, size) + size)};
}

static uint64_t field_of(struct function function, uint64_t offset)
{
    return number_at(function.record, offset, 4);
}

static struct span_list list_spans(struct object *object)
{
    struct go_table *go = object->go;
    uint64_t free_from = 0;
    go->spans.count = 0;
    for (size_t i = 0; i < go->function_count; i++) {
        struct function function = function_at(go, i);
        if (function.start < free_from || function.end <= function.start ||
            !object_holds_code(object, function.start))
            continue;
        VECTOR_PUSH(&go->spans, (struct unit_span){function.start, function.end, i});
        free_from = function.end;
    }
    return (struct span_list){go->spans.items, go->spans.count};
}

void go_table_add_functions(struct object *object)
{
    struct span_list spans = list_spans(object);
    for (const struct unit_span *span = spans.items; spans.count-- > 0; span++) {
        struct function function = function_at(object->go, span->unit);
        const char *name = text_at(object->go->names, field_of(function, FUNCTION_NAME));
        if (name)
            VECTOR_PUSH(&object->functions,
                        (struct object_function){span->start, span->end - span->start, name});
    }
}

/* A value for each stretch of a function's code, as pairs of differences. */
struct value_reader {
    struct bytes rest;
    size_t instruction_bytes;
    uint64_t start, end;
    uint32_t value;
};

static struct value_reader values_at(const struct go_table *go, struct function function,
                                     uint64_t field)
{
    uint64_t offset = field_of(function, field);
    return (struct value_reader){offset ? from(go->values, offset) : (struct bytes){0},
                                 go->instruction_bytes, 0, function.start, UINT32_MAX};
}

static uint32_t take_varint(struct bytes *rest)
{
    uint32_t number = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 32; shift += 7) {
        byte = (unsigned)number_at(*rest, 0, 1);
        number |= (byte & 0x7f) << shift;
        *rest = from(*rest, 1);
    }
    return number;
}

static bool next_value(struct value_reader *reader, struct function function)
{
    uint32_t change = take_varint(&reader->rest);
    if ((change == 0 && reader->end != function.start) || reader->end >= function.end)
        return false;
    reader->value += -(change & 1) ^ change >> 1;
    reader->start = reader->end;
    reader->end += (uint64_t)take_varint(&reader->rest) * reader->instruction_bytes;
    return reader->end > reader->start;
}

static void read_lines(struct object *object, uint64_t unit, struct unit_table *table)
{
    const struct go_table *go = object->go;
    struct function function = function_at(go, unit);
    struct value_reader files = values_at(go, function, FUNCTION_FILES);
    struct value_reader lines = values_at(go, function, FUNCTION_LINES);
    uint64_t at = function.start;
    while ((at < files.end || next_value(&files, function)) &&
           (at < lines.end || next_value(&lines, function))) {
        uint64_t entry = field_of(function, FUNCTION_UNIT) + files.value;
        const char *path = text_at(go->files, number_at(go->units, 4 * entry, 4));
        unit_table_add_row(&table->rows,
                           (struct address_row){at, unit_table_text(table, path), lines.value});
        at = files.end < lines.end ? files.end : lines.end;
    }
    unit_table_add_row(&table->rows, (struct address_row){.address = at});
}

/* The record ends with the number of its data, and is followed by the offsets of its further value
 * tables and of those data. */
static struct bytes inlined_calls(const struct object *object, struct function function)
{
    const struct layout *layout = object->go->layout;
    uint64_t tables = field_of(function, FUNCTION_VALUE_TABLES);
    if (!layout->call_bytes || tables <= VALUES_OF_INLINING ||
        number_at(function.record, layout->function_fixed - 1U, 1) <= DATA_OF_INLINING)
        return (struct bytes){0};
    uint64_t offset = field_of(function, layout->function_fixed + 4 * (tables + DATA_OF_INLINING));
    return offset == UINT32_MAX ? (struct bytes){0} : bytes_at(object, object->go->data + offset);
}

/* An instruction of the caller that stands for the call. */
static uint64_t site_of(const struct layout *layout, struct function function, struct bytes calls,
                        uint64_t call)
{
    return function.start + number_at(calls, call * layout->call_bytes + layout->call_site, 4);
}

static void read_frames(struct object *object, uint64_t unit, struct unit_table *table)
{
    const struct layout *layout = object->go->layout;
    struct function function = function_at(object->go, unit);
    struct bytes calls = inlined_calls(object, function);
    struct value_reader inner =
        values_at(object->go, function, layout->function_fixed + 4U * VALUES_OF_INLINING);
    while (calls.count && next_value(&inner, function)) {
        uint32_t frame =
            inner.value < calls.count / layout->call_bytes ? inner.value : LINES_NO_FRAME;
        unit_table_add_row(&table->rows, (struct address_row){inner.start, frame, 0});
        while (frame != LINES_NO_FRAME && table->frames.count <= frame)
            VECTOR_PUSH(&table->frames, (struct table_frame){0});
        if (frame != LINES_NO_FRAME)
            table->frames.items[frame].entry = inner.start;
    }
    unit_table_add_row(&table->rows, (struct address_row){inner.end, LINES_NO_FRAME, 0});
    for (uint32_t i = 0; i < table->frames.count; i++) {
        uint32_t parent = unit_table_row(&table->rows, site_of(layout, function, calls, i))->index;
        table->frames.items[i].parent = parent < i ? parent : LINES_NO_FRAME;
    }
}

/* A frame's entry is an address of its own already. */
static void describe(struct object *object, uint64_t unit, struct unit_table *table,
                     struct table_frame *frame)
{
    const struct layout *layout = object->go->layout;
    struct function function = function_at(object->go, unit);
    struct bytes calls = inlined_calls(object, function);
    uint64_t call = (uint64_t)(frame - table->frames.items);
    const char *name = text_at(object->go->names,
                               number_at(calls, call * layout->call_bytes + layout->call_name, 4));
    struct source_line site = lines_find(object, site_of(layout, function, calls, call));
    frame->name = unit_table_text(table, name ? name : "???");
    frame->call_file = unit_table_text(table, site.file);
    frame->call_line = site.line;
}

const struct line_source go_source = {list_spans, {read_lines, read_frames}, describe};
