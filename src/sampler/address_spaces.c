#include "sampler/address_spaces.h"

#include "base/clock.h"
#include "process/mappings.h"
#include "symbols/address_table.h"

#include <stdio.h>
#include <string.h>

/* A library may be replaced at the same address, which no miss would reveal. */
#define LONGEST_UNPOLLED (250 * MILLISECOND)

typedef VECTOR(struct mapped_code) code_list;

struct address_space {
    code_list mappings; /* sorted and disjoint */
    bool known;
    uint64_t read_at;
    uint64_t patience; /* before a miss reads /proc again; grows while that does not help */
};

/* The pointer lasts until the next process is added. */
static struct address_space *space_of(struct address_spaces *spaces, pid_t process)
{
    uint32_t *index = map_slot(&spaces->space_of_process, (uint64_t)process, 0);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)spaces->spaces.count;
        VECTOR_PUSH(&spaces->spaces, (struct address_space){0});
    }
    return &spaces->spaces.items[*index];
}

static void clear(struct address_space *space, bool known)
{
    VECTOR_FREE(&space->mappings);
    *space = (struct address_space){.known = known};
}

void address_spaces_forget_all(struct address_spaces *spaces)
{
    for (size_t i = 0; i < spaces->spaces.count; i++)
        clear(&spaces->spaces.items[i], false);
}

void address_spaces_free(struct address_spaces *spaces)
{
    address_spaces_forget_all(spaces);
    VECTOR_FREE(&spaces->spaces);
    map_free(&spaces->space_of_process);
}

static void read_mappings(struct address_spaces *spaces, struct address_space *space,
                          struct task task)
{
    space->known = true;
    space->read_at = clock_now();
    FILE *file = mappings_open(task.thread);
    if (!file)
        return;
    code_list mappings = {0};
    char *line = NULL;
    size_t capacity = 0;
    for (struct mapping mapping; mappings_next(file, &line, &capacity, &mapping);)
        if (mapping.executable)
            VECTOR_PUSH(&mappings,
                        (struct mapped_code){mapping.start, mapping.end, mapping.file_offset,
                                             modules_add_mapped(spaces->modules, task.process,
                                                                mapping.path, mapping.inode, 0)});
    free(line);
    fclose(file);
    /* A process that has just ended shows none, while its last samples may still be on their way.
     */
    if (mappings.count > 0) {
        VECTOR_FREE(&space->mappings);
        space->mappings = mappings;
    }
}

static struct address_space *known_space(struct address_spaces *spaces, struct task task)
{
    struct address_space *space = space_of(spaces, task.process);
    if (!space->known)
        read_mappings(spaces, space, task);
    return space;
}

void address_spaces_map(struct address_spaces *spaces, struct task task, struct mapped_code mapping)
{
    code_list *list = &known_space(spaces, task)->mappings;
    size_t first = ADDRESS_TABLE_RANK(list, mapping.start);
    first -= first > 0 && list->items[first - 1].end > mapping.start;
    size_t after = ADDRESS_TABLE_RANK(list, mapping.end - 1);

    /* The mappings from `first` to before `after` give way, but for what sticks out at each end. */
    struct mapped_code pieces[3];
    size_t count = 0;
    if (first < after && list->items[first].start < mapping.start) {
        pieces[count] = list->items[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < after && list->items[after - 1].end > mapping.end) {
        struct mapped_code last = list->items[after - 1];
        pieces[count++] = (struct mapped_code){
            mapping.end, last.end, last.file_offset + (mapping.end - last.start), last.module};
    }
    VECTOR_RESERVE(list, count);
    memmove(list->items + first + count, list->items + after,
            (list->count - after) * sizeof *list->items);
    memcpy(list->items + first, pieces, count * sizeof *pieces);
    list->count += count - (after - first);
}

void address_spaces_fork(struct address_spaces *spaces, pid_t parent, pid_t child)
{
    code_list inherited = known_space(spaces, (struct task){parent, parent})->mappings;
    struct address_space *space = space_of(spaces, child);
    clear(space, inherited.count > 0);
    for (size_t i = 0; i < inherited.count; i++)
        VECTOR_PUSH(&space->mappings, inherited.items[i]);
}

void address_spaces_exec(struct address_spaces *spaces, pid_t process)
{
    clear(space_of(spaces, process), !spaces->polled);
}

void address_spaces_forget(struct address_spaces *spaces, pid_t process)
{
    clear(space_of(spaces, process), false);
}

static const struct mapped_code *find(const struct address_space *space, uint64_t address)
{
    size_t rank = ADDRESS_TABLE_RANK(&space->mappings, address);
    const struct mapped_code *mapping = rank ? &space->mappings.items[rank - 1] : NULL;
    return mapping && address < mapping->end ? mapping : NULL;
}

static const struct mapped_code *find_by_polling(struct address_spaces *spaces, struct task task,
                                                 uint64_t address, enum address_trust trust)
{
    struct address_space *space = known_space(spaces, task);
    const struct mapped_code *mapping = find(space, address);
    if (!spaces->polled || trust == ADDRESS_GUESSED || (mapping && trust == ADDRESS_UNWOUND))
        return mapping;
    uint64_t patience = mapping                     ? LONGEST_UNPOLLED
                        : trust == ADDRESS_EXECUTED ? 0
                                                    : space->patience;
    if (clock_now() - space->read_at < patience)
        return mapping;
    read_mappings(spaces, space, task);
    mapping = find(space, address);
    if (trust == ADDRESS_UNWOUND)
        space->patience = mapping ? 0 : 2 * space->patience + MILLISECOND;
    return mapping;
}

bool address_spaces_locate(struct address_spaces *spaces, struct task task, uint64_t address,
                           enum address_trust trust, struct code_location *location)
{
    const struct mapped_code *mapping = find_by_polling(spaces, task, address, trust);
    if (!mapping)
        return false;
    struct module *module =
        modules_open(spaces->modules, mapping->module, task, mapping->start, mapping->end);
    uint64_t bias = module->path ? mapping->start - mapping->file_offset : 0;
    if (module->object)
        object_load_bias(module->object, address, 1,
                         address - mapping->start + mapping->file_offset, &bias);
    module->load_bias = module->load_bias ? module->load_bias : bias;
    *location = (struct code_location){address - bias, mapping->module};
    return true;
}
