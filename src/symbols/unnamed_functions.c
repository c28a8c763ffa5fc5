/* Finds the functions of stripped code from the tables that exist to unwind it. */
#include "symbols/object_private.h"

#include "base/map.h"
#include "symbols/address_table.h"
#include "symbols/arm_index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

/* Reads a value in one of the fixed-size DW_EH_PE formats; compilers use no others here. */
static bool read_encoded(const uint8_t **cursor, const uint8_t *end, uint8_t encoding,
                         size_t pointer_bytes, uint64_t *value)
{
    static const uint8_t sizes[8] = {
        [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    size_t bytes = (encoding & 7) == DW_EH_PE_absptr ? pointer_bytes : sizes[encoding & 7];
    if (bytes == 0 || (size_t)(end - *cursor) < bytes)
        return false;
    *value = 0;
    memcpy(value, *cursor, bytes);
    *cursor += bytes;
    if ((encoding & DW_EH_PE_signed) && bytes < 8 && *value >> (8 * bytes - 1))
        *value |= UINT64_MAX << (8 * bytes);
    return true;
}

/* The format of the addresses in the entries that refer to this CIE. */
static uint8_t address_encoding(const Dwarf_CIE *cie, size_t pointer_bytes)
{
    if (cie->augmentation[0] != 'z' || !cie->augmentation_data)
        return DW_EH_PE_absptr;
    const uint8_t *data = cie->augmentation_data;
    const uint8_t *end = data + cie->augmentation_data_size;
    for (const char *letter = cie->augmentation + 1; *letter && data < end; letter++) {
        if (*letter == 'R')
            return *data;
        if (*letter != 'L' && *letter != 'P')
            continue;
        uint8_t encoding = *data++;
        uint64_t personality;
        if (*letter == 'P' && !read_encoded(&data, end, encoding, pointer_bytes, &personality))
            return DW_EH_PE_omit;
    }
    return DW_EH_PE_absptr;
}

static void read_eh_frame(const struct object *object, function_table *found)
{
    const struct elf_file *file = object->file;
    Elf_Data *data = object->eh_frame;
    size_t pointer_bytes = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    struct map encodings = {0};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next;
         data && dwarf_next_cfi(file->header.e_ident, data, true, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            *map_slot(&encodings, offset, 0) = address_encoding(&entry.cie, pointer_bytes);
            continue;
        }
        uint8_t encoding = (uint8_t)map_get(&encodings, entry.fde.CIE_pointer, 0);
        const uint8_t *cursor = entry.fde.start;
        uint64_t here =
            object->eh_frame_address + (uint64_t)(cursor - (const uint8_t *)data->d_buf);
        struct object_function function = {0};
        if (read_encoded(&cursor, entry.fde.end, encoding, pointer_bytes, &function.start) &&
            read_encoded(&cursor, entry.fde.end, encoding, pointer_bytes, &function.size)) {
            function.start += (encoding & 0x70) == DW_EH_PE_pcrel ? here : 0;
            VECTOR_PUSH(found, function);
        }
    }
    map_free(&encodings);
}

static void read_unnamed(struct object *object)
{
    function_table *table = &object->unnamed;
    read_eh_frame(object, table);
    for (size_t i = 0; i < arm_index_count(object); i++)
        VECTOR_PUSH(table, (struct object_function){arm_index_function_start(object, i), 1, NULL});
    ADDRESS_TABLE_SORT(table);

    size_t kept = 0;
    uint64_t free_from = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct object_function function = table->items[i];
        if (function.size == 0 || function.size > UINT32_MAX || function.start < free_from ||
            !object_holds_code(object, function.start) || object_in_plt(object, function.start) ||
            object_function_at(object, function.start))
            continue;
        size_t next = ADDRESS_TABLE_RANK(&object->functions, function.start);
        if (next < object->functions.count &&
            object->functions.items[next].start - function.start < function.size)
            function.size = object->functions.items[next].start - function.start;
        table->items[kept++] = function;
        free_from = function.start + function.size;
    }
    table->count = kept;
    object->unnamed_read = true;
}

const struct object_function *object_unnamed_functions(struct object *object, size_t *count)
{
    if (!object->unnamed_read)
        read_unnamed(object);
    *count = object->unnamed.count;
    return object->unnamed.items;
}

const struct object_function *object_unnamed_function_at(struct object *object, uint64_t address)
{
    if (!object->unnamed_read)
        read_unnamed(object);
    return function_table_find(&object->unnamed, address);
}
