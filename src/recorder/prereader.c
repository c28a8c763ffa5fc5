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
    SHORTEST_NAP_MS = 4,
    LONGEST_NAP_MS = 500,
    SHORT_RUN_MS = 15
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

enum reader_state {
    READER_PAUSED,
    READER_RUNNING,
    READER_FINISHING
};

struct prereader {
    const struct session *session;
    bool inlines;
    pthread_t workers[WORKERS];
    size_t worker_count;
    uint64_t start_at; /* of the workers, while it runs without them */

    pthread_mutex_t mutex; /* guards all below */
    pthread_cond_t changed;
    enum reader_state state;
    VECTOR(struct read_file *) files;
    VECTOR(struct read_object) objects;
    uint32_t blocks_seen;
};

struct prereader *prereader_create(const struct session *session, bool inlines)
{
    struct prereader *reader = memory_zeroed(1, sizeof *reader);
    reader->session = session;
    reader->inlines = inlines;
    pthread_mutex_init(&reader->mutex, NULL);
    pthread_cond_init(&reader->changed, NULL);
    return reader;
}

/* The collector may be writing the newest blocks. A wrong address costs only time. */
static void queue_new_blocks(struct prereader *reader)
{
    const struct recording_session *shared = reader->session->shared;
    uint32_t count = MIN(shared->count.blocks, RECORDING_BLOCK_LIMIT);
    if (!shared->instrumenting && reader->state == READER_RUNNING)
        return;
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

static struct read_file *find_work(const struct prereader *reader)
{
    bool speculate = reader->state == READER_RUNNING && reader->session->shared->instrumenting;
    for (size_t i = 0; i < reader->files.count; i++) {
        struct read_file *file = reader->files.items[i];
        if (!file->busy && (file->unread.count || (speculate && !file->prepared)))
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
    pthread_mutex_unlock(&reader->mutex);
    lines_prepare(file->object);
    for (size_t done = 0; done < count; done++) {
        lines_find(file->object, addresses[done]);
        if (reader->inlines)
            lines_find_inlined(file->object, addresses[done]);
    }
    pthread_mutex_lock(&reader->mutex);
    file->busy = false;
}

static void nap(struct prereader *reader, long milliseconds)
{
    struct timespec until = clock_deadline((uint64_t)milliseconds * MILLISECOND);
    pthread_cond_clockwait(&reader->changed, &reader->mutex, CLOCK_MONOTONIC, &until);
}

static void *work(void *argument)
{
    struct prereader *reader = argument;
    /* Waking up must not take the core from the program. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    long nap_ms = SHORTEST_NAP_MS;
    pthread_mutex_lock(&reader->mutex);
    while (reader->state != READER_PAUSED) {
        queue_new_blocks(reader);
        struct read_file *file = find_work(reader);
        if (file) {
            read_batch(reader, file);
            nap_ms = SHORTEST_NAP_MS;
        } else if (reader->state == READER_FINISHING) {
            break;
        } else {
            nap(reader, nap_ms);
            nap_ms = MIN(2 * nap_ms, LONGEST_NAP_MS);
        }
    }
    pthread_mutex_unlock(&reader->mutex);
    return NULL;
}

/* Without threads, all is read when it is needed. */
static void start_workers(struct prereader *reader)
{
    reader->start_at = UINT64_MAX;
    while (reader->state == READER_RUNNING && reader->worker_count < WORKERS &&
           pthread_create(&reader->workers[reader->worker_count], NULL, work, reader) == 0)
        reader->worker_count++;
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
    size_t known_files = reader->files.count;
    pthread_mutex_lock(&reader->mutex);
    while (reader->objects.count <= index)
        VECTOR_PUSH(&reader->objects, (struct read_object){0});
    reader->objects.items[index] =
        (struct read_object){has_lines ? file_of(reader, object) : NULL, load_bias};
    pthread_mutex_unlock(&reader->mutex);
    if (has_lines && !object_info(object)->was_cached && reader->files.count > known_files)
        start_workers(reader);
    if (has_lines)
        pthread_cond_signal(&reader->changed);
}

void prereader_resume(struct prereader *reader)
{
    if (reader->worker_count)
        return;
    reader->state = READER_RUNNING;
    reader->start_at = clock_now() + SHORT_RUN_MS * MILLISECOND;
}

double prereader_update(struct prereader *reader)
{
    if (reader->start_at <= clock_now())
        start_workers(reader);
    return (double)reader->start_at / SECOND;
}

static void end_workers(struct prereader *reader, enum reader_state state)
{
    pthread_mutex_lock(&reader->mutex);
    reader->state = state;
    pthread_cond_broadcast(&reader->changed);
    pthread_mutex_unlock(&reader->mutex);
    while (reader->worker_count)
        pthread_join(reader->workers[--reader->worker_count], NULL);
}

void prereader_pause(struct prereader *reader)
{
    end_workers(reader, READER_PAUSED);
}

void prereader_finish(struct prereader *reader)
{
    end_workers(reader, READER_FINISHING);
}

void prereader_forget_blocks(struct prereader *reader)
{
    reader->blocks_seen = 0;
}
