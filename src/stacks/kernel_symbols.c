#include "stacks/kernel_symbols.h"

#include "base/arena.h"
#include "base/memory.h"
#include "base/vector.h"
#include "symbols/address_table.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

struct kernel_symbol {
    uint64_t address;
    const char *name; /* NULL where it is not known */
    bool in_module;
} __attribute__((aligned(8)));

struct kernel_symbols {
    char *path;
    pthread_t reader;
    bool reading;
    struct arena names;
    VECTOR(struct kernel_symbol) sorted;
};

/* A line is "ADDRESS TYPE NAME", perhaps with a tab and a module's name. */
static void *read_symbols(void *argument)
{
    struct kernel_symbols *symbols = argument;
    FILE *file = fopen(symbols->path, "re");
    if (!file)
        return NULL;
    for (char line[1024]; fgets(line, sizeof line, file);) {
        char *rest;
        uint64_t address = strtoull(line, &rest, 16);
        if (address == 0 || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
            continue;
        const char *name = arena_copy_text(&symbols->names, rest + 3, strcspn(rest + 3, "\t\n"));
        VECTOR_PUSH(&symbols->sorted,
                    (struct kernel_symbol){address, name, strchr(rest, '\t') != NULL});
    }
    fclose(file);
    ADDRESS_TABLE_SORT(&symbols->sorted);
    return NULL;
}

struct kernel_symbols *kernel_symbols_open(const char *path)
{
    struct kernel_symbols *symbols = memory_zeroed(1, sizeof *symbols);
    if (!path)
        return symbols;
    symbols->path = memory_copy_text(path);
    symbols->reading = pthread_create(&symbols->reader, NULL, read_symbols, symbols) == 0;
    if (!symbols->reading)
        read_symbols(symbols);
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
    arena_free(&symbols->names);
    VECTOR_FREE(&symbols->sorted);
    free(symbols->path);
    free(symbols);
}

bool kernel_symbols_align(struct kernel_symbols *symbols, const char *name, uint64_t address,
                          bool may_move)
{
    wait_for_reader(symbols);
    size_t known = 0;
    while (known < symbols->sorted.count && strcmp(symbols->sorted.items[known].name, name) != 0)
        known++;
    if (known == symbols->sorted.count)
        return false;
    uint64_t shift = address - symbols->sorted.items[known].address;
    if (shift && !may_move)
        return false;
    for (size_t i = 0; shift && i < symbols->sorted.count; i++) {
        struct kernel_symbol *symbol = &symbols->sorted.items[i];
        symbol->address += shift;
        if (symbol->in_module || i + 1 == symbols->sorted.count)
            symbol->name = NULL;
    }
    return true;
}

const char *kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address)
{
    wait_for_reader(symbols);
    size_t rank = ADDRESS_TABLE_RANK(&symbols->sorted, address);
    return rank ? symbols->sorted.items[rank - 1].name : NULL;
}
