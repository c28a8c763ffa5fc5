#include "base/memory.h"
#include "formats/callgrind/reader.h"

#include <inttypes.h>
#include <string.h>

enum {
    DENSE_IDS_AT_FIRST = 1 << 18,
    DENSE_IDS_PER_DEFINITION = 8,
    EXPANDED_NAME_LIMIT = 1 << 20
};

static uint32_t find_id(const struct id_table *table, uint64_t id)
{
    if (id < table->dense.count && table->dense.items[id] != PROFILE_NONE)
        return table->dense.items[id];
    return map_get(&table->sparse, id, 0);
}

static void define_id(struct id_table *table, uint64_t id, uint32_t name)
{
    if (id >= DENSE_IDS_AT_FIRST + (uint64_t)DENSE_IDS_PER_DEFINITION * table->definitions++) {
        *map_slot(&table->sparse, id, 0) = name;
        return;
    }
    while (table->dense.count <= id)
        VECTOR_PUSH(&table->dense, PROFILE_NONE);
    table->dense.items[id] = name;
}

/* The text ends with a NUL. What the options drop of a name is never hashed or stored. */
static uint32_t intern_name(struct reader *reader, enum name_kind kind, const char *text,
                            const char *end)
{
    size_t (*kept_length)(const char *) = reader->loader->options->name_length;
    size_t length = kind == NAME_FUNCTION && kept_length ? kept_length(text) : (size_t)(end - text);
    if (reader->part.extensions_on && reader->loader->options->keep_levels &&
        text[length] == '\'') {
        size_t digits = strspn(text + length + 1, "0123456789");
        length += digits ? 1 + digits : 0;
    }
    return profile_intern_bytes(reader->profile, text, length);
}

/* Returns the text after `(id)`, or NULL. */
static const char *scan_id(const char *text, uint64_t *id)
{
    text = *text == '(' ? scan_number(text + 1, id) : NULL;
    return text && *text == ')' ? text + 1 : NULL;
}

/* --compress-mangled=yes spells f'2'g as (id of f)'2'(id of g). Returns PROFILE_NONE for a name of
 * any other form. */
static uint32_t expand_mangled(struct reader *reader, const char *text)
{
    VECTOR(char) name = {0};
    uint32_t expanded = PROFILE_NONE;
    while (name.count <= EXPANDED_NAME_LIMIT) {
        uint64_t number = 0;
        const char *next = scan_id(text, &number);
        uint32_t piece = next ? find_id(&reader->ids[NAME_FUNCTION], number) : PROFILE_NONE;
        if (piece == PROFILE_NONE)
            next = scan_number(text, &number);
        if (!next || (*next && *next != '\''))
            break;
        const char *bytes = piece == PROFILE_NONE ? text : profile_name(reader->profile, piece);
        size_t length = piece == PROFILE_NONE ? (size_t)(next - text) : strlen(bytes);
        VECTOR_RESERVE(&name, length + 1);
        memcpy(name.items + name.count, bytes, length);
        name.count += length;
        if (!*next) {
            name.items[name.count] = '\0';
            expanded = intern_name(reader, NAME_FUNCTION, name.items, name.items + name.count);
            break;
        }
        name.items[name.count++] = '\'';
        text = next + 1;
    }
    VECTOR_FREE(&name);
    return expanded;
}

static uint32_t name_undefined_id(struct reader *reader, enum name_kind kind, uint64_t id)
{
    static const char *const kinds[NAME_KINDS] = {"object", "file", "function"};
    char *placeholder = memory_format("<unnamed %s %" PRIu64 ">", kinds[kind], id);
    if (!reader->warned_of_id)
        reader_warn(reader, "%s id %" PRIu64 " is not defined; such ids get names like %s",
                    kinds[kind], id, placeholder);
    reader->warned_of_id = true;
    uint32_t name = profile_intern(reader->profile, placeholder);
    free(placeholder);
    define_id(&reader->ids[kind], id, name);
    return name;
}

bool reader_name(struct reader *reader, enum name_kind kind, const char *text, const char *end,
                 uint32_t *name)
{
    text = scan_blanks(text);
    if (*text != '(' || !scan_is_digit(text[1])) {
        *name = *text ? intern_name(reader, kind, text, end) : PROFILE_UNKNOWN;
        return true;
    }
    uint64_t id = 0;
    const char *rest = scan_id(text, &id);
    if (!rest)
        return reader_expected(reader, "an id such as (12)", text);
    rest = scan_blanks(rest);
    if (!*rest) {
        *name = find_id(&reader->ids[kind], id);
        if (*name == PROFILE_NONE)
            *name = name_undefined_id(reader, kind, id);
        return true;
    }
    *name = kind == NAME_FUNCTION && *rest == '(' ? expand_mangled(reader, rest) : PROFILE_NONE;
    if (*name == PROFILE_NONE)
        *name = intern_name(reader, kind, rest, end);
    define_id(&reader->ids[kind], id, *name);
    return true;
}
