/* Merges every symbol table of an object and its debug file into one table of functions. */
#include "symbols/object_private.h"

#include "symbols/address_table.h"
#include "symbols/go_table.h"

#include <string.h>

static enum code_kind mapping_symbol_kind(const char *name)
{
    if (name[0] != '$' || !name[1] || (name[2] && name[2] != '.'))
        return CODE_UNKNOWN;
    if (name[1] == 'a' || name[1] == 'x')
        return CODE_ARM;
    if (name[1] == 't')
        return CODE_THUMB;
    return name[1] == 'd' ? CODE_DATA : CODE_UNKNOWN;
}

struct table_reader {
    struct object *object;
    VECTOR(struct code_marker) function_starts; /* of 32-bit ARM, with their Thumb bits */
};

static void add_symbol(void *data, const GElf_Sym *symbol, const char *name)
{
    struct table_reader *reader = data;
    struct object *object = reader->object;
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    uint64_t start = symbol->st_value;
    if (type == STT_NOTYPE && object->info.machine != EM_X86_64) {
        enum code_kind kind = mapping_symbol_kind(name);
        if (kind != CODE_UNKNOWN && object_holds_code(object, start))
            VECTOR_PUSH(&object->markers, (struct code_marker){start, kind});
    }
    if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol->st_size == 0 ||
        symbol->st_size > UINT32_MAX || !object_holds_code(object, start))
        return;
    if (object->info.machine == EM_ARM) {
        enum code_kind kind = start & 1 ? CODE_THUMB : CODE_ARM;
        start &= ~(uint64_t)1;
        VECTOR_PUSH(&reader->function_starts, (struct code_marker){start, kind});
    }
    VECTOR_PUSH(&object->functions, (struct object_function){start, symbol->st_size, name});
}

static void read_table(const struct elf_file *file, const struct elf_section *table,
                       symbol_visitor *visit, void *data)
{
    GElf_Shdr names_header;
    if (!gelf_getshdr(elf_getscn(file->elf, table->header.sh_link), &names_header))
        return;
    const char *names = (const char *)elf_file_section_bytes(file, &names_header);
    Elf_Data *symbols = elf_getdata(table->handle, NULL);
    if (!names || names_header.sh_size == 0 || names[names_header.sh_size - 1] || !symbols)
        return;
    /* Names are not touched here: on a large table, paging them in would be most of the cost. */
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(symbols, i, &symbol); i++)
        if (symbol.st_shndx != SHN_UNDEF && symbol.st_name && symbol.st_name < names_header.sh_size)
            visit(data, &symbol, names + symbol.st_name);
}

static void read_tables(const struct elf_file *file, symbol_visitor *visit, void *data)
{
    struct elf_section section = {0};
    while (file && elf_file_next_section(file, &section))
        if (section.header.sh_type == SHT_SYMTAB || section.header.sh_type == SHT_DYNSYM)
            read_table(file, &section, visit, data);
}

void symbol_table_visit(struct object *object, symbol_visitor *visit, void *data)
{
    pthread_mutex_lock(&object->elf_lock);
    read_tables(object->file, visit, data);
    read_tables(object->debug_file, visit, data);
    pthread_mutex_unlock(&object->elf_lock);
}

/* The shorter name wins, not counting a version; then a versioned one; then the first in the
 * alphabet. */
bool symbol_table_prefers(const char *name, const char *other)
{
    size_t length = strcspn(name, "@");
    size_t other_length = strcspn(other, "@");
    if (length != other_length)
        return length < other_length;
    if (name[length] != other[length])
        return name[length] == '@';
    return strcmp(name, other) < 0;
}

static int compare_sizes(const void *left, const void *right)
{
    uint64_t left_size = ((const struct object_function *)left)->size;
    uint64_t right_size = ((const struct object_function *)right)->size;
    return (left_size > right_size) - (left_size < right_size);
}

/* Returns how many functions start where the first does, and orders those by size. */
static size_t order_group(struct object_function *group, size_t limit)
{
    size_t count = 1;
    bool same_size = true;
    for (; count < limit && group[count].start == group[0].start; count++)
        same_size &= group[count].size == group[0].size;
    if (!same_size)
        qsort(group, count, sizeof *group, compare_sizes);
    return count;
}

/* Of functions with one start, a longer one begins where the shorter ends. A function ends at the
 * latest where the next starts. The table only shrinks, so this works in place. */
static void resolve_overlaps(function_table *table)
{
    struct object_function *items = table->items;
    size_t kept = 0;
    for (size_t first = 0, next; first < table->count; first = next) {
        next = first + order_group(items + first, table->count - first);
        uint64_t start = items[first].start;
        uint64_t room = next < table->count ? items[next].start - start : UINT64_MAX;
        uint64_t taken = 0;
        for (size_t i = first; i < next && taken < room;) {
            struct object_function best = items[i];
            for (i++; i < next && items[i].size == best.size; i++)
                if (symbol_table_prefers(items[i].raw_name, best.raw_name))
                    best.raw_name = items[i].raw_name;
            uint64_t end = best.size < room ? best.size : room;
            items[kept++] = (struct object_function){start + taken, end - taken, best.raw_name};
            taken = end;
        }
    }
    table->count = kept;
}

/* The sort is stable and the last marker at an address counts, so starts go in after ends. */
static void mark_functions(struct table_reader *reader)
{
    struct object *object = reader->object;
    if (reader->function_starts.count > 0 && object->markers.count == 0) {
        for (size_t i = 0; i < object->functions.count; i++) {
            uint64_t end = object->functions.items[i].start + object->functions.items[i].size;
            VECTOR_PUSH(&object->markers, (struct code_marker){end, CODE_UNKNOWN});
        }
    }
    for (size_t i = 0; i < reader->function_starts.count; i++)
        VECTOR_PUSH(&object->markers, reader->function_starts.items[i]);
    ADDRESS_TABLE_SORT(&object->markers);
    VECTOR_FREE(&reader->function_starts);
}

void symbol_table_read(struct object *object)
{
    struct table_reader reader = {.object = object};
    symbol_table_visit(object, add_symbol, &reader);
    if (object->go && !object->info.has_symbol_table)
        go_table_add_functions(object);
    ADDRESS_TABLE_SORT(&object->functions);
    resolve_overlaps(&object->functions);
    mark_functions(&reader);
}
