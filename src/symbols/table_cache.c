/* A file is a header, the text that says what it was derived from, a sorted list of its tables, and
 * the tables. Each table has its own checksum, so a run pays only for those that it uses. They
 * are copied before they are checked, since a mapped file can change under its reader. */
#include "symbols/table_cache.h"

#include "base/clock.h"
#include "base/hash_index.h"
#include "base/memory.h"
#include "symbols/address_table.h"
#include "symbols/cache_folder.h"

#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>

enum {
    WORTH_KEEPING_BYTES = 100 * 1024, /* of the files; less is read as fast as a cache */
    COARSEST_TIMESTAMP_SECONDS = 2,
    ORIGIN_BYTES = 512
};

struct header {
    char origin[ORIGIN_BYTES];
    uint32_t count;
    uint32_t checksum; /* of the list */
};

struct listed_table {
    uint64_t key, offset;
    uint32_t bytes, checksum;
};

struct held_table {
    uint64_t key;
    struct iovec contents;
    uint32_t checksum;
};

struct table_cache {
    char *name;
    struct header expected;
    struct iovec file;
    struct listed_table *list;
    VECTOR(void *) found;
    VECTOR(struct held_table) added;
};

static void note_origin(struct header *header, const struct stat *status)
{
    size_t length = strlen(header->origin);
    snprintf(header->origin + length, sizeof header->origin - length,
             " %" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64, (uint64_t)status->st_ino,
             (uint64_t)status->st_size, clock_nanoseconds(status->st_mtim),
             clock_nanoseconds(status->st_ctim));
}

/* A file that was just written can be written again with no change to its timestamps. */
static bool can_be_recognized(const struct elf_file *file)
{
    return file->status.st_nlink > 0 &&
           (*file->build_id || time(NULL) - file->status.st_ctime > COARSEST_TIMESTAMP_SECONDS);
}

static struct table_cache *open_cache(struct header *header, const char *subject,
                                      const char *build_id)
{
    struct stat program;
    if (!cache_folder_is_wanted() || stat("/proc/self/exe", &program) != 0)
        return NULL;
    note_origin(header, &program);
    struct table_cache *cache = memory_zeroed(1, sizeof *cache);
    cache->expected = *header;
    cache->name = memory_format("%s-%.40s-%016" PRIx64 CACHE_FOLDER_SUFFIX, subject, build_id,
                                hash_bytes(header->origin, strlen(header->origin)));
    table_cache_renew(cache);
    return cache;
}

struct table_cache *table_cache_open(const char *subject, const struct elf_file *const *files,
                                     size_t count)
{
    struct header header = {0};
    snprintf(header.origin, sizeof header.origin, "%s %.64s %s", subject, files[0]->build_id,
             dwfl_version(NULL));
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (files[i] && !can_be_recognized(files[i]))
            return NULL;
        note_origin(&header, files[i] ? &files[i]->status : &(struct stat){0});
        bytes += files[i] ? files[i]->size : 0;
    }
    return bytes < WORTH_KEEPING_BYTES ? NULL : open_cache(&header, subject, files[0]->build_id);
}

struct table_cache *table_cache_open_for(const char *subject, const char *path)
{
    struct header header = {0};
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    snprintf(header.origin, sizeof header.origin, "%s", subject);
    note_origin(&header, &status);
    return open_cache(&header, subject, "0");
}

/* Returns a copy if its checksum holds, or NULL. */
static void *copy_sound(const void *bytes, size_t length, uint32_t checksum)
{
    void *copy = memcpy(memory_resize(NULL, length, 1), bytes, length);
    if (libdeflate_crc32(0, copy, length) == checksum)
        return copy;
    free(copy);
    return NULL;
}

static void let_go_of_file(struct table_cache *cache)
{
    if (cache->list)
        munmap(cache->file.iov_base, cache->file.iov_len);
    free(cache->list);
}

bool table_cache_renew(struct table_cache *cache)
{
    struct iovec file = cache ? cache_folder_map(cache->name).contents : (struct iovec){0};
    if (!file.iov_base)
        return false;
    struct header header = {0};
    memcpy(&header, file.iov_base, file.iov_len < sizeof header ? 0 : sizeof header);
    bool is_new = memcmp(header.origin, cache->expected.origin, sizeof header.origin) == 0 &&
                  !(cache->list && memcmp(&header, &cache->expected, sizeof header) == 0) &&
                  header.count <= (file.iov_len - sizeof header) / sizeof *cache->list;
    struct listed_table *list = is_new ? copy_sound((struct header *)file.iov_base + 1,
                                                    header.count * sizeof *list, header.checksum)
                                       : NULL;
    if (!list) {
        munmap(file.iov_base, file.iov_len);
        return false;
    }
    let_go_of_file(cache);
    cache->expected = header;
    cache->list = list;
    cache->file = file;
    return true;
}

/* Unchecked; the base is NULL if the file was cut short. */
static struct iovec contents_of(const struct table_cache *cache, const struct listed_table *table)
{
    struct iovec file = cache->file;
    if (table->offset > file.iov_len || table->bytes > file.iov_len - table->offset)
        return (struct iovec){0};
    return (struct iovec){(char *)file.iov_base + table->offset, table->bytes};
}

static uint32_t checksum_of(struct iovec contents)
{
    return libdeflate_crc32(0, contents.iov_base, contents.iov_len);
}

struct iovec table_cache_find(struct table_cache *cache, uint64_t key)
{
    size_t rank =
        cache ? address_table_rank(cache->list, cache->expected.count, sizeof *cache->list, key)
              : 0;
    const struct listed_table *table = rank ? &cache->list[rank - 1] : NULL;
    struct iovec found = table && table->key == key ? contents_of(cache, table) : (struct iovec){0};
    void *copy = found.iov_base ? copy_sound(found.iov_base, found.iov_len, table->checksum) : NULL;
    if (!copy)
        return (struct iovec){0};
    VECTOR_PUSH(&cache->found, copy);
    return (struct iovec){copy, found.iov_len};
}

void table_cache_add(struct table_cache *cache, uint64_t key, const void *table, size_t bytes)
{
    if (!cache || bytes > UINT32_MAX)
        return;
    struct iovec copy = {memory_resize(NULL, bytes, 1), bytes};
    if (bytes > 0)
        memcpy(copy.iov_base, table, bytes);
    VECTOR_PUSH(&cache->added, (struct held_table){key, copy, checksum_of(copy)});
}

/* Of the tables with one key, the last is written. */
static void write_tables(const struct table_cache *cache, struct held_table *tables, size_t count)
{
    address_table_sort(tables, count, sizeof *tables);
    struct header header = cache->expected;
    struct listed_table *list = memory_zeroed(count, sizeof *list);
    struct iovec *pieces = memory_zeroed(count + 2, sizeof *pieces);
    header.count = 0;
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || tables[i].key != tables[i + 1].key)
            tables[header.count++] = tables[i];
    pieces[0] = (struct iovec){&header, sizeof header};
    pieces[1] = (struct iovec){list, header.count * sizeof *list};
    uint64_t offset = pieces[0].iov_len + pieces[1].iov_len;
    for (size_t i = 0; i < header.count; offset += list[i++].bytes) {
        pieces[i + 2] = tables[i].contents;
        list[i] = (struct listed_table){tables[i].key, offset, (uint32_t)tables[i].contents.iov_len,
                                        tables[i].checksum};
    }
    header.checksum = checksum_of(pieces[1]);
    struct cache_draft draft = {0};
    if (cache_draft_begin(&draft, cache->name, offset))
        cache_draft_append(&draft, pieces, header.count + 2);
    cache_draft_end(&draft);
    free(pieces);
    free(list);
}

static void drop_added(struct table_cache *cache)
{
    for (size_t i = 0; i < cache->added.count; i++)
        free(cache->added.items[i].contents.iov_base);
    VECTOR_FREE(&cache->added);
}

void table_cache_save(struct table_cache *cache)
{
    if (!cache || cache->added.count == 0)
        return;
    table_cache_renew(cache);
    VECTOR(struct held_table) tables = {0};
    for (const struct listed_table *old = cache->list;
         old && old < cache->list + cache->expected.count; old++)
        if (contents_of(cache, old).iov_base)
            VECTOR_PUSH(&tables,
                        (struct held_table){old->key, contents_of(cache, old), old->checksum});
    size_t old_count = tables.count;
    for (size_t i = 0; i < cache->added.count; i++) {
        struct held_table added = cache->added.items[i];
        struct iovec old = table_cache_find(cache, added.key);
        if (!old.iov_base || added.contents.iov_len > old.iov_len)
            VECTOR_PUSH(&tables, added);
    }
    if (tables.count > old_count)
        write_tables(cache, tables.items, tables.count);
    VECTOR_FREE(&tables);
    drop_added(cache);
}

void table_cache_close(struct table_cache *cache)
{
    if (!cache)
        return;
    drop_added(cache);
    let_go_of_file(cache);
    for (size_t i = 0; i < cache->found.count; i++)
        free(cache->found.items[i]);
    VECTOR_FREE(&cache->found);
    free(cache->name);
    free(cache);
}
