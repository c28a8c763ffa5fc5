#include "sampler/perf_source.h"

#include "base/clock.h"
#include "base/memory.h"
#include "sampler/perf_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    KIB = 1024,
    FREE_RING_BYTES = 512 * KIB, /* for each processor; more counts against RLIMIT_MEMLOCK */
    LARGEST_RING_BYTES = 8192 * KIB,
    ALL_RINGS_BYTES = 64 * KIB * KIB,
    MACHINE_FACTOR = 4, /* a whole machine has more programs to open, and its dumps take longer */
    LONGEST_RECORD_BYTES = 64 * KIB
};

struct ring {
    struct perf_event_mmap_page *control; /* NULL until an event opens on this processor */
    const uint8_t *data;
    size_t bytes;
    int descriptor;
    uint64_t head, tail;
    uint64_t next_time; /* of the record at `tail`, or UINT64_MAX */
};

struct perf_source {
    struct perf_reader reader;
    struct ring *rings;
    size_t ring_count, ring_bytes;
    VECTOR(int) events;
    int poller;
    uint64_t taken_count;
    uint64_t wrapped_record[LONGEST_RECORD_BYTES / sizeof(uint64_t)];
};

static size_t affordable_ring_bytes(size_t processors, size_t factor)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    rlim_t most = factor * ALL_RINGS_BYTES;
    rlim_t budget = geteuid() == 0 || limit.rlim_cur > most ? most : limit.rlim_cur;
    size_t bytes = factor * LARGEST_RING_BYTES;
    while (bytes > FREE_RING_BYTES && (bytes - FREE_RING_BYTES) * processors > budget)
        bytes /= 2;
    return bytes;
}

static struct perf_event_attr attributes_for(const struct samples *samples,
                                             const struct sample_event *event, size_t ring_bytes)
{
    const struct sample_options *options = samples->options;
    /* Every sample takes its full size in the ring, however short the stack is. */
    uint32_t default_stack = ring_bytes >= LARGEST_RING_BYTES ? SAMPLE_LARGEST_STACK_COPY
                             : ring_bytes > FREE_RING_BYTES   ? 32 * KIB
                                                              : 16 * KIB;
    struct perf_event_attr attributes = {
        .type = event->type,
        .size = sizeof attributes,
        .config = event->config,
        .sample_period = event->is_clock ? samples->period : options->period,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
                       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
                       (options->pids.count ? PERF_SAMPLE_ID : 0),
        .sample_regs_user = processor_perf_mask(processor_of_host()),
        .sample_stack_user =
            options->stack_bytes ? (uint32_t)(options->stack_bytes + 7) & ~7U : default_stack,
        .disabled = 1,
        .inherit = !samples_processors(options),
        .exclude_kernel = !options->kernel,
        .exclude_callchain_kernel = !options->kernel,
        .exclude_hv = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        /* The program pays for waking us, each time that this much has been written. The clock's
         * samples come at a known rate, so a timer of our own serves for them. */
        .wakeup_watermark = (uint32_t)(event->is_clock ? ring_bytes : ring_bytes / 4),
    };
    /* With a fixed period, asking for it would make a software event fire every time. */
    if (attributes.sample_period == 0) {
        attributes.sample_type |= PERF_SAMPLE_PERIOD;
        attributes.freq = 1;
        attributes.sample_freq = options->frequency;
    }
    return attributes;
}

static bool map_ring(struct ring *ring, int descriptor, size_t bytes)
{
    /* This user's other perf sessions draw on the same allowance. */
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (; bytes >= 2 * LONGEST_RECORD_BYTES; bytes /= 2) {
        uint8_t *memory =
            mmap(NULL, page + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
        if (memory != MAP_FAILED) {
            *ring = (struct ring){.control = (void *)memory,
                                  .data = memory + page,
                                  .bytes = bytes,
                                  .descriptor = descriptor};
            return true;
        }
    }
    errno = ENOMEM;
    return false;
}

/* The subject is a thread, the descriptor of a control group, or -1 for everything. */
static bool open_event(struct perf_source *source, int subject, size_t processor)
{
    unsigned long flags =
        PERF_FLAG_FD_CLOEXEC | (source->reader.samples->targets.cgroup ? PERF_FLAG_PID_CGROUP : 0);
    int descriptor = (int)syscall(SYS_perf_event_open, &source->reader.attributes, subject,
                                  (int)processor, -1, flags);
    if (descriptor < 0)
        return false;
    VECTOR_PUSH(&source->events, descriptor);
    /* An event whose thread has ended reports a hang-up for ever, so only edges may count. */
    epoll_ctl(source->poller, EPOLL_CTL_ADD, descriptor,
              &(struct epoll_event){EPOLLIN | EPOLLET, {0}});
    struct ring *ring = &source->rings[processor];
    return ring->control ? ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor) == 0
                         : map_ring(ring, descriptor, source->ring_bytes);
}

static bool is_denial(int cause)
{
    return cause == EACCES || cause == EPERM;
}

static bool open_subject(struct perf_source *source, int subject, bool needs_kernel)
{
    size_t opened = 0;
    for (size_t processor = 0; processor < source->ring_count; processor++) {
        bool succeeded = open_event(source, subject, processor);
        if (!succeeded && is_denial(errno) && source->events.count == 0 && !needs_kernel) {
            source->reader.attributes.exclude_kernel =
                source->reader.attributes.exclude_callchain_kernel = 1;
            succeeded = open_event(source, subject, processor);
        }
        /* A processor may be offline, or of a kind that lacks the event. */
        if (!succeeded && errno != ENODEV && errno != ENOENT && errno != EINVAL)
            return false;
        opened += succeeded;
    }
    return opened > 0;
}

/* Returns how many threads were new, or -1. */
static int open_new_threads(struct perf_source *source, struct map *seen, bool needs_kernel)
{
    const struct targets *targets = &source->reader.samples->targets;
    task_list tasks = targets_threads(targets, false);
    int added = 0;
    int cause = ESRCH;
    for (size_t i = 0; i < tasks.count && added >= 0; i++) {
        struct task task = tasks.items[i];
        if (map_get(seen, (uint64_t)task.thread, 0) != MAP_ABSENT)
            continue;
        *map_slot(seen, (uint64_t)task.thread, 0) = 0;
        if (open_subject(source, task.thread, needs_kernel)) {
            added++;
        } else if (errno != ESRCH && (targets_hold(targets, task.process) || !is_denial(errno))) {
            cause = errno;
            added = -1;
        }
    }
    VECTOR_FREE(&tasks);
    errno = cause;
    return source->events.count > 0 ? added : -1;
}

static bool open_threads(struct perf_source *source, bool needs_kernel)
{
    enum {
        ROUNDS = 3 /* later threads inherit, so this only narrows a race */
    };
    struct map seen = {0};
    int added = 1;
    for (int round = 0; round < ROUNDS && added > 0; round++)
        added = open_new_threads(source, &seen, needs_kernel);
    map_free(&seen);
    return added >= 0;
}

static bool open_cgroup(struct perf_source *source, const char *folder, bool needs_kernel)
{
    int group = open(folder, O_RDONLY | O_CLOEXEC);
    if (group < 0)
        return false;
    bool opened = open_subject(source, group, needs_kernel);
    close(group);
    return opened;
}

struct perf_source *perf_source_open(struct samples *samples, const struct sample_event *event)
{
    struct perf_source *source = memory_zeroed(1, sizeof *source);
    source->ring_count = (size_t)sysconf(_SC_NPROCESSORS_CONF);
    source->rings = memory_zeroed(source->ring_count, sizeof *source->rings);
    source->ring_bytes = affordable_ring_bytes(
        source->ring_count, samples_processors(samples->options) ? MACHINE_FACTOR : 1);
    source->reader =
        (struct perf_reader){.samples = samples,
                             .attributes = attributes_for(samples, event, source->ring_bytes),
                             .is_clock = event->is_clock,
                             .processor_count = source->ring_count};
    source->poller = epoll_create1(EPOLL_CLOEXEC);
    const char *cgroup = samples->targets.cgroup;
    if (samples->options->all ? open_subject(source, -1, event->kernel_only)
        : cgroup              ? open_cgroup(source, cgroup, event->kernel_only)
                              : open_threads(source, event->kernel_only))
        return source;
    int cause = errno;
    perf_source_close(source);
    errno = cause;
    return NULL;
}

void perf_source_close(struct perf_source *source)
{
    if (!source)
        return;
    for (const struct ring *ring = source->rings; ring < source->rings + source->ring_count; ring++)
        if (ring->control)
            munmap(ring->control, (size_t)(ring->data - (uint8_t *)ring->control) + ring->bytes);
    for (size_t i = 0; i < source->events.count; i++)
        close(source->events.items[i]);
    close(source->poller);
    VECTOR_FREE(&source->events);
    map_free(&source->reader.event_of_thread);
    free(source->rings);
    free(source);
}

int perf_source_descriptor(const struct perf_source *source)
{
    return source->poller;
}

uint64_t perf_source_patience(const struct perf_source *source)
{
    enum {
        BYTES_BESIDE_STACK = 512
    };
    size_t bytes = source->ring_bytes;
    for (const struct ring *ring = source->rings; ring < source->rings + source->ring_count; ring++)
        bytes = ring->control && ring->bytes < bytes ? ring->bytes : bytes;
    return source->reader.samples->period * (bytes / 4) /
           (source->reader.attributes.sample_stack_user + BYTES_BESIDE_STACK);
}

void perf_source_enable(struct perf_source *source, bool enabled)
{
    for (size_t i = 0; i < source->events.count; i++)
        ioctl(source->events.items[i], enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    /* Disabled events do not report the exec. */
    source->reader.samples->awaits_exec &= enabled;
}

bool perf_source_sees_kernel(const struct perf_source *source)
{
    return !source->reader.attributes.exclude_kernel;
}

uint64_t perf_source_take_count(struct perf_source *source)
{
    uint64_t total = 0;
    for (size_t i = 0; i < source->events.count; i++) {
        uint64_t count;
        total += read(source->events.items[i], &count, sizeof count) == sizeof count ? count : 0;
    }
    uint64_t fresh = total - source->taken_count;
    source->taken_count = total;
    return fresh;
}

/* No aligned word wraps around the end of the ring. */
static const void *ring_at(const struct ring *ring, uint64_t position)
{
    return ring->data + (position & (ring->bytes - 1));
}

static void peek(const struct perf_source *source, struct ring *ring)
{
    ring->next_time = UINT64_MAX;
    if (ring->tail < ring->head) {
        const struct perf_event_header *header = ring_at(ring, ring->tail);
        ring->next_time = *(const uint64_t *)ring_at(
            ring, ring->tail + perf_record_time_offset(&source->reader.attributes, *header));
    }
}

static void consume(struct perf_source *source, struct ring *ring)
{
    const struct perf_event_header *record = ring_at(ring, ring->tail);
    size_t size = record->size;
    size_t before_end = ring->bytes - (size_t)(ring->tail & (ring->bytes - 1));
    if (size > before_end) {
        memcpy(source->wrapped_record, record, before_end);
        memcpy((char *)source->wrapped_record + before_end, ring->data, size - before_end);
        record = (const void *)source->wrapped_record;
    }
    perf_reader_take(&source->reader, record, (size_t)(ring - source->rings));
    ring->tail += size;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
    peek(source, ring);
}

void perf_source_drain(struct perf_source *source)
{
    struct epoll_event ready[64];
    while (epoll_wait(source->poller, ready, COUNT_OF(ready), 0) == COUNT_OF(ready))
        continue;
    /* Whatever led to a record older than `now`, such as the mapping of its code, was written
     * before that, and so lies below one of the heads. */
    uint64_t now = clock_now();
    struct ring *end = source->rings + source->ring_count;
    for (struct ring *ring = source->rings; ring < end; ring++) {
        if (ring->control)
            ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        peek(source, ring);
    }
    for (;;) {
        struct ring *oldest = source->rings;
        for (struct ring *ring = oldest + 1; ring < end; ring++)
            oldest = ring->next_time < oldest->next_time ? ring : oldest;
        if (oldest->next_time > now)
            return;
        consume(source, oldest);
    }
}
