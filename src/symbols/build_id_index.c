#include "symbols/build_id_index.h"

#include "base/arena.h"
#include "base/memory.h"
#include "symbols/elf_file.h"

#include <dirent.h>
#include <pthread.h>
#include <string.h>

/* Folders are read breadth first, so a --debug-dir that is far too wide still finds what lies near
 * its top, in about a second. */
enum {
    ENTRY_LIMIT = 50000
};

struct indexed_file {
    const char *build_id, *path;
};

struct build_id_index {
    struct arena arena;
    VECTOR(struct indexed_file) files;
};

typedef VECTOR(char *) path_queue;

static void index_file(struct build_id_index *index, const char *path)
{
    struct elf_file *file = elf_file_open(path, NULL);
    if (file && *file->build_id) {
        struct indexed_file indexed = {
            arena_copy_text(&index->arena, file->build_id, strlen(file->build_id)),
            arena_copy_text(&index->arena, path, strlen(path))};
        VECTOR_PUSH(&index->files, indexed);
    }
    elf_file_close(file);
}

static void visit(struct build_id_index *index, const char *path, path_queue *queue)
{
    DIR *folder = opendir(path);
    if (!folder) {
        index_file(index, path);
        return;
    }
    for (struct dirent *entry; queue->count < ENTRY_LIMIT && (entry = readdir(folder));) {
        /* A .build-id folder is looked into by name, and a link may lead in a circle. */
        bool wanted = entry->d_name[0] != '.' || strcmp(entry->d_name, ".debug") == 0 ||
                      strcmp(entry->d_name, ".dwz") == 0 || strcmp(entry->d_name, ".libs") == 0;
        char *child = memory_format("%s/%s", path, entry->d_name);
        if (wanted && entry->d_type == DT_LNK)
            index_file(index, child);
        if (wanted && entry->d_type != DT_LNK)
            VECTOR_PUSH(queue, child);
        else
            free(child);
    }
    closedir(folder);
}

static struct build_id_index *read_folders(const struct object_search *search)
{
    struct build_id_index *index = memory_zeroed(1, sizeof *index);
    path_queue queue = {0};
    for (size_t i = 0; i < search->debug_dirs.count; i++)
        VECTOR_PUSH(&queue, memory_copy_text(search->debug_dirs.items[i]));
    for (size_t i = 0; i < queue.count; i++) {
        visit(index, queue.items[i], &queue);
        free(queue.items[i]);
    }
    VECTOR_FREE(&queue);
    return index;
}

const char *build_id_index_next(struct object_search *search, const char *build_id,
                                size_t *position)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (search->debug_dirs.count == 0)
        return NULL;
    pthread_mutex_lock(&lock);
    if (!search->index)
        search->index = read_folders(search);
    pthread_mutex_unlock(&lock);
    while (*position < search->index->files.count) {
        const struct indexed_file *file = &search->index->files.items[(*position)++];
        if (strcmp(file->build_id, build_id) == 0)
            return file->path;
    }
    return NULL;
}

void object_search_free(struct object_search *search)
{
    if (search->index) {
        arena_free(&search->index->arena);
        VECTOR_FREE(&search->index->files);
        free(search->index);
        search->index = NULL;
    }
    VECTOR_FREE(&search->sysroots);
    VECTOR_FREE(&search->debug_dirs);
}
