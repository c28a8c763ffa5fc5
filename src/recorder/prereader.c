#include "recorder/prereader.h"

#include "base/clock.h"
#include "base/memory.h"
#include "symbols/lines.h"

#include <pthread.h>
#include <sys/param.h>

enum {
    WORKERS = 2,
    BATCH_ADDRESSES = 64,
    NEARBY_BYTES = 256,
    SHORTEST_NAP_MS = 2,
    LONGEST_NAP_MS = 500,
    SHORT_RUN_MS = 6
};

struct read_file {
    struct object *object;
    bool busy, prepared;
    uint64_t last_address;
    VECTOR(uint64_t) unread;
};

struct read_object {
    struct read_file *file; /* NULL if there is nothing to read */
    uint64_t load_bias;
};

struct prereader {
    const struct session *session;
    bool inlines;
    uint64_t start_at; /* of the workers; UINT64_MAX once they are started */

    pthread_mutex_t mutex; /* guards all below */
    pthread_cond_t changed;
    bool paused;
    unsigned busy_files;
    VECTOR(struct read_file *) files;
    VECTOR(struct read_object) objects;
    uint32_t blocks_seen;
};

void prereader_forget_threads(struct prereader *reader)
{
    pthread_mutex_init(&reader->mutex, NULL);
    pthread_cond_init(&reader->changed, NULL);
    reader->start_at = clock_now() + SHORT_RUN_MS * MILLISECOND;
}

struct prereader *prereader_create(const struct session *session, bool inlines)
{
    struct prereader *reader = memory_zeroed(1, sizeof *reader);
    *reader = (struct prereader){.session = session, .inlines = inlines, .paused = true};
    prereader_forget_threads(reader);
    return reader;
}

/* The collector may be writing the newest blocks. A wrong address costs only time. */
static void queue_new_blocks(struct prereader *reader)
{
    const struct recording_session *shared = reader->session->shared;
    uint32_t count = MIN(shared->count.blocks, reader->session->settings.room.blocks);
    for (; reader->blocks_seen < count; reader->blocks_seen++) {
        struct recording_block block = shared->blocks[reader->blocks_seen];
        if (block.object >= reader->objects.count || !reader->objects.items[block.object].file)
            continue;
        struct read_object object = reader->objects.items[block.object];
        uint64_t address = block.address - object.load_bias;
        if (address - object.file->last_address >= NEARBY_BYTES) {
            object.file->last_address = address;
            VECTOR_PUSH(&object.file->unread, address);
        }
    }
}

static struct read_file *find_work(struct prereader *reader)
{
    if (reader->paused || !reader->session->shared->instrumenting)
        return NULL;
    queue_new_blocks(reader);
    for (size_t i = 0; i < reader->files.count; i++) {
        struct read_file *file = reader->files.items[i];
        if (!file->busy && (file->unread.count || !file->prepared))
            return file;
    }
    return NULL;
}

static void read_batch(struct prereader *reader, struct read_file *file)
{
    uint64_t addresses[BATCH_ADDRESSES];
    size_t count = 0;
    while (count < BATCH_ADDRESSES && file->unread.count)
        addresses[count++] = file->unread.items[--file->unread.count];
    file->busy = file->prepared = true;
    reader->busy_files++;
    pthread_mutex_unlock(&reader->mutex);
    lines_prepare(file->object);
    for (size_t done = 0; done < count; done++) {
        lines_find(file->object, addresses[done]);
        if (reader->inlines)
            lines_find_inlined(file->object, addresses[done]);
    }
    pthread_mutex_lock(&reader->mutex);
    file->busy = false;
    if (!--reader->busy_files && reader->paused)
        pthread_cond_broadcast(&reader->changed);
}

static void *work(void *argument)
{
    struct prereader *reader = argument;
    /* Waking up must not take the core from the program. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    pthread_mutex_lock(&reader->mutex);
    for (uint64_t nap_ms = SHORTEST_NAP_MS;; nap_ms = MIN(2 * nap_ms, LONGEST_NAP_MS)) {
        for (struct read_file *file; (file = find_work(reader)); nap_ms = SHORTEST_NAP_MS)
            read_batch(reader, file);
        struct timespec until = clock_deadline(nap_ms * MILLISECOND);
        pthread_cond_clockwait(&reader->changed, &reader->mutex, CLOCK_MONOTONIC, &until);
    }
    return NULL;
}

static struct read_file *file_of(struct prereader *reader, struct object *object)
{
    for (size_t i = 0; i < reader->files.count; i++)
        if (reader->files.items[i]->object == object)
            return reader->files.items[i];
    struct read_file *file = memory_zeroed(1, sizeof *file);
    file->object = object;
    VECTOR_PUSH(&reader->files, file);
    return file;
}

void prereader_add(struct prereader *reader, uint32_t index, struct object *object,
                   uint64_t load_bias)
{
    bool has_lines = object_info(object)->has_debug_info;
    pthread_mutex_lock(&reader->mutex);
    while (reader->objects.count <= index)
        VECTOR_PUSH(&reader->objects, (struct read_object){0});
    reader->objects.items[index] =
        (struct read_object){has_lines ? file_of(reader, object) : NULL, load_bias};
    pthread_mutex_unlock(&reader->mutex);
    if (has_lines && !object_info(object)->was_cached && reader->start_at != UINT64_MAX)
        reader->start_at = 0;
    if (has_lines)
        pthread_cond_signal(&reader->changed);
}

/* Without threads, all is read when it is needed. */
double prereader_run(struct prereader *reader)
{
    pthread_mutex_lock(&reader->mutex);
    reader->paused = false;
    pthread_mutex_unlock(&reader->mutex);
    if (reader->start_at <= clock_now()) {
        reader->start_at = UINT64_MAX;
        for (int i = 0; i < WORKERS; i++)
            pthread_create(&(pthread_t){0}, NULL, work, reader);
    }
    return (double)reader->start_at / SECOND;
}

void prereader_pause(struct prereader *reader)
{
    pthread_mutex_lock(&reader->mutex);
    reader->paused = true;
    while (reader->busy_files)
        pthread_cond_wait(&reader->changed, &reader->mutex);
    pthread_mutex_unlock(&reader->mutex);
}

void prereader_forget_blocks(struct prereader *reader)
{
    reader->blocks_seen = 0;
}
