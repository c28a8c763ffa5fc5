#include "stacks/kernel_symbols.h"

#include "base/memory.h"
#include "base/vector.h"
#include "process/procfs.h"
#include "symbols/address_table.h"
#include "symbols/table_cache.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum {
    KEY_SYMBOLS,
    KEY_NAMES
};

/* The offset is from the kernel's first function, so a stored table does not tell where that is. */
struct kernel_symbol {
    uint64_t offset, name;
};

struct symbol_list {
    VECTOR(struct kernel_symbol) sorted;
    VECTOR(char) names;
};

struct symbol_view {
    const struct kernel_symbol *items;
    size_t count;
    const char *names;
};

struct kernel_symbols {
    FILE *file; /* until it has been read to its end */
    uint64_t base;
    struct symbol_list own_list, modules; /* the latter come and go, and are never stored */
    struct table_cache *cache;
    struct symbol_view own; /* of its list, or of the cache */
    bool has_moved, reading;
    pthread_t reader;
};

/* A line is "ADDRESS TYPE NAME", perhaps with a tab and a module's name. */
static bool read_next_function(struct kernel_symbols *symbols)
{
    for (char line[1024]; fgets(line, sizeof line, symbols->file);) {
        char *rest;
        uint64_t address = strtoull(line, &rest, 16);
        if (strlen(rest) < 4 || !strchr("tTwW", rest[1]))
            continue;
        symbols->base = symbols->base ? symbols->base : address;
        size_t length = strcspn(rest + 3, "\t\r\n");
        struct symbol_list *list =
            rest[3 + length] == '\t' ? &symbols->modules : &symbols->own_list;
        VECTOR_PUSH(&list->sorted,
                    (struct kernel_symbol){address - symbols->base, list->names.count});
        VECTOR_RESERVE(&list->names, length);
        memcpy(list->names.items + list->names.count, rest + 3, length);
        list->names.count += length;
        VECTOR_PUSH(&list->names, '\0');
        return true;
    }
    return false;
}

static void read_rest(struct kernel_symbols *symbols)
{
    while (read_next_function(symbols))
        continue;
    fclose(symbols->file);
    symbols->file = NULL;
    ADDRESS_TABLE_SORT(&symbols->own_list.sorted);
    ADDRESS_TABLE_SORT(&symbols->modules.sorted);
}

static struct symbol_view view_of(const struct symbol_list *list)
{
    return (struct symbol_view){list->sorted.items, list->sorted.count, list->names.items};
}

static void *prepare(void *argument)
{
    struct kernel_symbols *symbols = argument;
    struct iovec stored = table_cache_find(symbols->cache, KEY_SYMBOLS);
    const char *names = table_cache_find(symbols->cache, KEY_NAMES).iov_base;
    if (stored.iov_base && names) {
        symbols->own = (struct symbol_view){stored.iov_base,
                                            stored.iov_len / sizeof(struct kernel_symbol), names};
        return NULL;
    }
    read_rest(symbols);
    struct symbol_list *list = &symbols->own_list;
    while (list->names.count % sizeof(uint64_t))
        VECTOR_PUSH(&list->names, '\0');
    symbols->own = view_of(list);
    table_cache_add(symbols->cache, KEY_SYMBOLS, list->sorted.items,
                    list->sorted.count * sizeof *list->sorted.items);
    table_cache_add(symbols->cache, KEY_NAMES, list->names.items, list->names.count);
    table_cache_save(symbols->cache);
    return NULL;
}

static struct table_cache *open_cache_of_this_boot(void)
{
    char subject[64] = "kernel-";
    if (!procfs_kernel_text("random/boot_id", subject + strlen(subject),
                            sizeof subject - strlen(subject)))
        return NULL;
    *strchrnul(subject, '\n') = '\0';
    return table_cache_open_for(subject, "/proc/self/exe");
}

struct kernel_symbols *kernel_symbols_open(const char *path)
{
    struct kernel_symbols *symbols = memory_zeroed(1, sizeof *symbols);
    symbols->file = path ? fopen(path, "re") : NULL;
    if (!symbols->file || !read_next_function(symbols) || !symbols->base)
        return symbols;
    if (strcmp(path, KERNEL_SYMBOLS_PATH) == 0)
        symbols->cache = open_cache_of_this_boot();
    symbols->reading = pthread_create(&symbols->reader, NULL, prepare, symbols) == 0;
    if (!symbols->reading)
        prepare(symbols);
    return symbols;
}

static void wait_for_reader(struct kernel_symbols *symbols)
{
    if (symbols->reading)
        pthread_join(symbols->reader, NULL);
    symbols->reading = false;
}

void kernel_symbols_close(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    wait_for_reader(symbols);
    if (symbols->file)
        fclose(symbols->file);
    table_cache_close(symbols->cache);
    VECTOR_FREE(&symbols->own_list.sorted);
    VECTOR_FREE(&symbols->own_list.names);
    VECTOR_FREE(&symbols->modules.sorted);
    VECTOR_FREE(&symbols->modules.names);
    free(symbols);
}

bool kernel_symbols_align(struct kernel_symbols *symbols, const char *name, uint64_t address,
                          bool may_move)
{
    wait_for_reader(symbols);
    struct symbol_view own = symbols->own;
    for (size_t i = 0; i < own.count; i++) {
        if (strcmp(own.names + own.items[i].name, name) != 0)
            continue;
        symbols->has_moved = symbols->base != address - own.items[i].offset;
        symbols->base = address - own.items[i].offset;
        return may_move || !symbols->has_moved;
    }
    return false;
}

const char *kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address)
{
    wait_for_reader(symbols);
    uint64_t offset = address - symbols->base;
    struct symbol_view view = symbols->own;
    /* The kernel's last symbol marks the end of its code. */
    if (view.count > 0 && offset >= view.items[view.count - 1].offset) {
        if (symbols->has_moved)
            return NULL;
        if (symbols->file)
            read_rest(symbols);
        view = view_of(&symbols->modules);
    }
    size_t rank = ADDRESS_TABLE_RANK(&view, offset);
    return rank ? view.names + view.items[rank - 1].name : NULL;
}
