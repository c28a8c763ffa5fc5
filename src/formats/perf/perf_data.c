#include "formats/perf/perf_data.h"

#include "base/memory.h"
#include "formats/perf/record_queue.h"
#include "formats/perf/record_stream.h"
#include "formats/perf/replayed_profile.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "PERFILE2"
#define BIG_ENDIAN_MAGIC "2ELIFREP"
#define FIRST_MAGIC "PERFFILE"

enum {
    MAGIC_BYTES = 8,
    PIPE_HEADER_BYTES = 16,
    RECORDS_BETWEEN_FLUSHES = 256
};

struct reader {
    struct loader *loader;
    const char *name;
    struct replay replay;
    struct record_queue queue;
    uint64_t latest_time, latest_of_last_round;
    size_t kept_at_last_flush;
};

/* One of the files that hold the records. */
struct source {
    struct input input;
    struct record_stream stream;
    char *path;
    uint64_t time; /* of its last record */
};

static bool starts_with_magic(const struct input *input, const char *magic)
{
    return input->bytes.count >= MAGIC_BYTES && memcmp(input->bytes.items, magic, MAGIC_BYTES) == 0;
}

bool perf_data_detect(const struct input *input)
{
    return starts_with_magic(input, MAGIC) || starts_with_magic(input, BIG_ENDIAN_MAGIC) ||
           starts_with_magic(input, FIRST_MAGIC);
}

char *perf_data_in_folder(const char *path)
{
    char *file = memory_format("%s/data", path);
    if (access(file, F_OK) == 0)
        return file;
    free(file);
    return NULL;
}

/* Sorting again and again what cannot leave yet would take quadratic time. */
static void flush(struct reader *reader, uint64_t time)
{
    if (reader->queue.records.count < 2 * reader->kept_at_last_flush + RECORDS_BETWEEN_FLUSHES)
        return;
    record_queue_flush(&reader->queue, time);
    reader->kept_at_last_flush = reader->queue.records.count;
}

/* Returns the record's time, or 0. What has none, such as the records that perf makes up at the
 * start, counts at once. */
static uint64_t take_record(struct reader *reader, const struct perf_event_header *record)
{
    struct replay *replay = &reader->replay;
    if (record->type >= RECORD_EVENT) {
        replay->damaged_records += !recording_take(&replay->recording, record);
        return 0;
    }
    uint32_t event = recording_event_of(&replay->recording, record);
    if (event == MAP_ABSENT || record->size % sizeof(uint64_t)) {
        replay->damaged_records++;
        return 0;
    }
    size_t offset =
        perf_record_time_offset(&replay->recording.events.items[event].attributes, *record);
    uint64_t time = offset ? *(const uint64_t *)((const char *)record + offset) : 0;
    if (time == 0 || time == UINT64_MAX) {
        replay_take(replay, record, event);
        return 0;
    }
    record_queue_add(&reader->queue, time, record, event);
    reader->latest_time = time > reader->latest_time ? time : reader->latest_time;
    return time;
}

/* In each round perf empties every buffer, so nothing to come is older than the round before. */
static void read_rounds(struct reader *reader, struct record_stream *stream)
{
    for (const struct perf_event_header *record; (record = record_stream_next(stream));) {
        take_record(reader, record);
        if (record->type == RECORD_END_OF_ROUND) {
            flush(reader, reader->latest_of_last_round);
            reader->latest_of_last_round = reader->latest_time;
        }
    }
}

/* Reports how a stream ended, and frees it. */
static bool close_stream(struct reader *reader, struct record_stream *stream, const char *name)
{
    if (stream->state == STREAM_CUT)
        profile_warn(reader->loader->profile,
                     "%s: the file is cut short, so later samples are missing; was perf killed or "
                     "the disk full?",
                     name);
    else if (stream->state == STREAM_DAMAGED)
        profile_warn(reader->loader->profile,
                     "%s: the file is damaged, and only the samples before the damage are read; "
                     "copy it again",
                     name);
    record_stream_free(stream);
    return stream->state != STREAM_FAILED;
}

/* Each file holds one buffer's records, in order. The one that lags is always read next. */
static void merge_sources(struct reader *reader, struct source *sources, size_t count)
{
    for (;;) {
        struct source *lagging = NULL;
        for (struct source *source = sources; source < sources + count; source++)
            if (source->stream.state == STREAM_OPEN && (!lagging || source->time < lagging->time))
                lagging = source;
        if (!lagging)
            return;
        flush(reader, lagging->time);
        const struct perf_event_header *record = record_stream_next(&lagging->stream);
        uint64_t time = record ? take_record(reader, record) : 0;
        lagging->time = time ? time : lagging->time;
    }
}

static bool read_other_files(struct reader *reader)
{
    struct error *error = reader->loader->error;
    VECTOR(struct source) sources = {0};
    char *path;
    while (access(path = memory_format("%s.%zu", reader->name, sources.count), F_OK) == 0)
        VECTOR_PUSH(&sources, (struct source){.path = path});
    bool succeeded =
        sources.count > 0 || error_set(error,
                                       "%s has its samples in %s and the files after it, which are "
                                       "missing; name perf's whole folder",
                                       reader->name, path);
    free(path);
    for (size_t i = 0; i < sources.count && succeeded; i++) {
        struct source *source = &sources.items[i];
        succeeded = input_open(&source->input, source->path, error);
        source->stream = (struct record_stream){&source->input, error, .left = STREAM_TO_THE_END};
    }
    if (succeeded)
        merge_sources(reader, sources.items, sources.count);
    for (size_t i = 0; i < sources.count; i++) {
        succeeded &= close_stream(reader, &sources.items[i].stream, sources.items[i].path);
        input_close(&sources.items[i].input);
        free(sources.items[i].path);
    }
    VECTOR_FREE(&sources);
    return succeeded;
}

static bool read_pipe(struct reader *reader, struct input *input)
{
    struct record_stream stream = {input, reader->loader->error, PIPE_HEADER_BYTES,
                                   .left = STREAM_TO_THE_END};
    read_rounds(reader, &stream);
    return close_stream(reader, &stream, reader->name);
}

/* The build ids are needed first and come last, so what cannot be sought in is copied to a file. */
static bool read_file(struct reader *reader, struct input *input)
{
    struct error *error = reader->loader->error;
    struct file_section data;
    if (!input_make_seekable(input, error) ||
        !recording_read_file(&reader->replay.recording, input->descriptor, reader->name, &data,
                             error) ||
        !input_seek(input, data.offset, error))
        return false;
    struct record_stream stream = {input, error,
                                   .left = data.bytes ? data.bytes : STREAM_TO_THE_END};
    read_rounds(reader, &stream);
    const struct recording *recording = &reader->replay.recording;
    if (stream.state == STREAM_ENDED && !data.bytes)
        stream.state = STREAM_CUT;
    else if (stream.state == STREAM_ENDED && !recording->machine)
        profile_warn(reader->loader->profile,
                     "%s: the end of the file, with its build ids, is missing; copy it again",
                     reader->name);
    return close_stream(reader, &stream, reader->name) &&
           (!recording->has_more_files || read_other_files(reader));
}

bool perf_data_read(struct loader *loader, struct input *input)
{
    if (!starts_with_magic(input, MAGIC))
        return error_set(loader->error,
                         "%s is a file of perf's from %s; give finegrind the text that `perf "
                         "script` makes of it",
                         input->name,
                         starts_with_magic(input, FIRST_MAGIC) ? "before Linux 3.4"
                                                               : "a big-endian machine");
    uint64_t header_bytes = 0;
    if (input->bytes.count >= PIPE_HEADER_BYTES)
        memcpy(&header_bytes, input->bytes.items + MAGIC_BYTES, sizeof header_bytes);
    struct stat status;
    bool is_dated = fstat(input->descriptor, &status) == 0 && S_ISREG(status.st_mode);
    struct reader reader = {loader, input->name,
                            .queue = {.take = replay_take, .context = &reader.replay}};
    replay_init(&reader.replay,
                (struct stacks_options){.processor = processor_of_host(),
                                        .search = loader->options->search,
                                        .recorded = true,
                                        .separate_threads = loader->options->separate_threads});
    reader.replay.stacks.modules.recorded_by = is_dated ? status.st_mtime : 0;
    bool succeeded = (header_bytes == PIPE_HEADER_BYTES ? read_pipe : read_file)(&reader, input);
    record_queue_finish(&reader.queue);
    if (succeeded && reader.replay.recording.events.count == 0)
        succeeded =
            error_set(loader->error,
                      "%s: perf's output ends before it names its events; did `perf record` fail?",
                      input->name);
    succeeded = succeeded && replayed_profile_add(loader, &reader.replay, input->name);
    replay_free(&reader.replay);
    return succeeded;
}
