#include "symbols/variables.h"

#include "symbols/address_table.h"
#include "symbols/object_private.h"

#include <string.h>

static void add_variable(void *data, const GElf_Sym *symbol, const char *name)
{
    struct object *object = data;
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    uint64_t start = symbol->st_value + (type == STT_TLS ? OBJECT_THREAD_LOCAL : 0);
    if ((type == STT_OBJECT || type == STT_TLS) && symbol->st_size && symbol->st_shndx != SHN_ABS)
        VECTOR_PUSH(&object->variables, (struct object_variable){start, symbol->st_size, name});
}

const struct object_variable *object_variables(struct object *object, size_t *count)
{
    if (!object->variables_read) {
        object->variables_read = true;
        symbol_table_visit(object, add_variable, object);
        ADDRESS_TABLE_SORT(&object->variables);
        struct object_variable *items = object->variables.items;
        size_t kept = 0;
        for (size_t i = 0; i < object->variables.count; i++) {
            struct object_variable *last = kept ? &items[kept - 1] : NULL;
            if (!last || items[i].start - last->start >= last->size)
                items[kept++] = items[i];
            else if (items[i].start == last->start &&
                     symbol_table_prefers(items[i].raw_name, last->raw_name))
                last->raw_name = items[i].raw_name;
        }
        object->variables.count = kept;
    }
    *count = object->variables.count;
    return object->variables.items;
}

struct alias_visit {
    object_alias_visitor *visit;
    void *data;
};

static void pass_alias(void *data, const GElf_Sym *symbol, const char *name)
{
    const struct alias_visit *aliases = data;
    if (GELF_ST_TYPE(symbol->st_info) == STT_FUNC)
        aliases->visit(aliases->data, name, symbol->st_value);
}

void object_visit_aliases(struct object *object, object_alias_visitor *visit, void *data)
{
    symbol_table_visit(object, pass_alias, &(struct alias_visit){visit, data});
}
