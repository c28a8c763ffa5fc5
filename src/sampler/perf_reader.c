#include "sampler/perf_reader.h"

#define NO_EVENT_YET (MAP_ABSENT - 1)

static bool is_followed(const struct perf_reader *reader, pid_t process)
{
    return reader->samples->options->children || targets_hold(&reader->samples->targets, process);
}

static bool is_duplicate(struct perf_reader *reader, const struct perf_sample *sample,
                         size_t processor)
{
    if (!(reader->attributes.sample_type & PERF_SAMPLE_ID))
        return false;
    uint32_t *event = map_slot(&reader->event_of_thread, (uint64_t)sample->task.thread, processor);
    uint32_t id = (uint32_t)sample->event_id & INT32_MAX;
    if (*event == MAP_ABSENT || *event == NO_EVENT_YET)
        *event = id;
    return *event != id;
}

static void take_sample(struct perf_reader *reader, const struct perf_event_header *record,
                        size_t processor)
{
    struct samples *samples = reader->samples;
    struct perf_sample sample;
    if (!samples_is_active(samples) || !perf_sample_parse(&reader->attributes, record, &sample) ||
        !is_followed(reader, sample.task.process) || is_duplicate(reader, &sample, processor))
        return;
    if (sample.mode == PERF_RECORD_MISC_KERNEL)
        modules_kernel_symbols(&samples->stacks.modules);
    samples_count_running(samples, sample.task, perf_sample_add(&samples->stacks, &sample, 0),
                          (struct sample_counts){1, reader->is_clock ? 0 : (int64_t)sample.period});
}

static void take_new_thread(struct perf_reader *reader, const struct perf_task_record *record)
{
    /* The id may have been another thread's. */
    for (size_t processor = 0; processor < reader->processor_count; processor++)
        if (map_get(&reader->event_of_thread, record->thread, processor) != MAP_ABSENT)
            *map_slot(&reader->event_of_thread, record->thread, processor) = NO_EVENT_YET;
    struct task task = {(pid_t)record->process, (pid_t)record->thread};
    if (reader->samples->options->wall && is_followed(reader, task.process))
        samples_watch(reader->samples, task);
}

void perf_reader_take(struct perf_reader *reader, const struct perf_event_header *record,
                      size_t processor)
{
    struct samples *samples = reader->samples;
    struct perf_mapping mapping;
    perf_record_follow(&samples->stacks, record);
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        take_sample(reader, record, processor);
        break;
    case PERF_RECORD_MMAP2:
        /* Up to the new program's first mapping, an exec is busy tearing down the old one. */
        samples->awaits_exec &= !reader->saw_exec;
        if (perf_mapping_parse(record, &mapping))
            perf_mapping_add(&samples->stacks, &mapping);
        break;
    case PERF_RECORD_FORK:
        take_new_thread(reader, (const void *)record);
        break;
    case PERF_RECORD_EXIT:
        samples_unwatch(samples, (pid_t)((const struct perf_task_record *)record)->thread);
        break;
    case PERF_RECORD_COMM:
        reader->saw_exec |= (record->misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
        break;
    case PERF_RECORD_LOST:
        samples->awaits_exec = false;
        break;
    default:
        break;
    }
}
