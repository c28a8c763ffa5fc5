#include "sampler/perf_records.h"

#define NO_EVENT_YET (MAP_ABSENT - 1)

/* Records are aligned to 8 bytes; perf_event_open(2) gives these layouts. */

struct sample_record {
    struct perf_event_header header;
    uint32_t process, thread;
    uint64_t time, event_id;
    /* Any period; the kernel chain's length, and the chain; the register width, and registers
     * unless that is 0; the size of the stack copy, and unless that is 0, the copy and how much of
     * it was filled. */
    uint64_t words[];
};

struct mapping_record {
    struct perf_event_header header;
    uint32_t process, thread;
    uint64_t start, bytes, file_offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

struct task_record {
    struct perf_event_header header;
    uint32_t process, parent_process, thread, parent_thread;
};

struct name_record {
    struct perf_event_header header;
    uint32_t process, thread;
};

struct lost_record {
    struct perf_event_header header;
    uint64_t event_id, count;
};

size_t perf_record_time_offset(struct perf_event_header header)
{
    /* Other records end with the ids of process and thread, the time and the event's id. */
    return header.type == PERF_RECORD_SAMPLE ? offsetof(struct sample_record, time)
                                             : header.size - 2 * sizeof(uint64_t);
}

static bool is_followed(const struct perf_reader *reader, uint32_t process)
{
    return reader->samples->options->children || (pid_t)process == reader->process;
}

static bool is_duplicate(struct perf_reader *reader, const struct sample_record *sample,
                         size_t processor)
{
    uint32_t *event = map_slot(&reader->event_of_thread, sample->thread, processor);
    uint32_t id = (uint32_t)sample->event_id & INT32_MAX;
    if (*event == MAP_ABSENT || *event == NO_EVENT_YET)
        *event = id;
    return *event != id;
}

static void add_kernel_frames(struct samples *samples, const uint64_t *chain, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        /* All but the first are return addresses, which may lie just past their function. */
        uint64_t address = chain[i] - (samples->frames.count > 0);
        if (chain[i] < (uint64_t)PERF_CONTEXT_MAX)
            VECTOR_PUSH(&samples->frames, (struct code_location){address, MODULE_KERNEL});
    }
    if (samples->frames.count > 0)
        modules_kernel_symbols(&samples->modules);
}

static void read_sample(struct perf_reader *reader, const struct sample_record *sample,
                        size_t processor)
{
    struct samples *samples = reader->samples;
    if (!samples_is_active(samples) || !is_followed(reader, sample->process) ||
        is_duplicate(reader, sample, processor))
        return;
    const uint64_t *next = sample->words;
    uint64_t events = reader->has_periods ? *next++ : reader->events_per_sample;
    size_t chain_length = (size_t)*next++;
    add_kernel_frames(samples, next, chain_length);
    next += chain_length;
    uint64_t width = *next++;
    struct registers registers = {0};
    if (width == (sizeof(long) == 8 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32))
        registers = registers_from_perf(next);
    next += width == PERF_SAMPLE_REGS_ABI_NONE ? 0 : __builtin_popcountll(PERF_REGISTER_MASK);
    uint64_t copy_bytes = *next++;
    struct stack_memory memory = {.start = registers.values[REGISTER_STACK],
                                  .bytes = (const uint8_t *)next,
                                  .size = copy_bytes ? next[copy_bytes / sizeof *next] : 0};
    /* During exec and exit the registers describe memory that is gone. */
    if (memory.size == 0 && samples->frames.count > 0)
        registers.known = 0;
    struct task task = {(pid_t)sample->process, (pid_t)sample->thread};
    uint32_t node = samples_unwind(samples, task, registers, &memory);
    samples_count_running(samples, task, node, (struct sample_counts){1, (int64_t)events});
}

static void read_mapping(struct samples *samples, const struct mapping_record *record)
{
    struct task task = {(pid_t)record->process, (pid_t)record->thread};
    struct mapped_code mapping = {record->start, record->start + record->bytes, record->file_offset,
                                  modules_add_mapped(&samples->modules, task.process, record->path,
                                                     record->inode, record->generation)};
    address_spaces_map(&samples->spaces, task, mapping);
}

static void read_task(struct perf_reader *reader, const struct task_record *record)
{
    struct samples *samples = reader->samples;
    struct task task = {(pid_t)record->process, (pid_t)record->thread};
    if (record->header.type == PERF_RECORD_EXIT) {
        samples_unwatch(samples, task.thread);
        if (task.thread == task.process && procfs_status_number(task.process, "Threads") <= 1)
            address_spaces_forget(&samples->spaces, task.process);
        return;
    }
    /* The id may have been another thread's. */
    for (size_t processor = 0; processor < reader->processor_count; processor++)
        if (map_get(&reader->event_of_thread, record->thread, processor) != MAP_ABSENT)
            *map_slot(&reader->event_of_thread, record->thread, processor) = NO_EVENT_YET;
    if (record->process != record->parent_process)
        address_spaces_fork(&samples->spaces, (pid_t)record->parent_process, task.process);
    if (samples->options->wall && is_followed(reader, record->process))
        samples_watch(samples, task);
}

void perf_record_read(struct perf_reader *reader, const struct perf_event_header *record,
                      size_t processor)
{
    struct samples *samples = reader->samples;
    const void *body = record;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        read_sample(reader, body, processor);
        break;
    case PERF_RECORD_MMAP2:
        /* Up to the new program's first mapping, an exec is busy tearing down the old one. */
        samples->awaits_exec &= !reader->saw_exec;
        read_mapping(samples, body);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        read_task(reader, body);
        break;
    case PERF_RECORD_COMM:
        if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
            address_spaces_exec(&samples->spaces,
                                (pid_t)((const struct name_record *)body)->process);
            reader->saw_exec = true;
        }
        break;
    case PERF_RECORD_LOST:
        /* Reports of new mappings may be among them. */
        samples->tally.lost += (int64_t)((const struct lost_record *)body)->count;
        samples->spaces.polled = true;
        samples->awaits_exec = false;
        break;
    case PERF_RECORD_THROTTLE:
        samples->tally.throttled++;
        break;
    default:
        break;
    }
}
