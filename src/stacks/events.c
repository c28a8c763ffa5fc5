#include "stacks/events.h"

#include "base/memory.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#define READ_MISSES(cache)                                                                         \
    (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_READ << 8 |                              \
     PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

static const struct {
    const char *name;
    uint32_t type;
    uint64_t config;
} known_events[] = {
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, READ_MISSES(L1D)},
    {"L1-icache-load-misses", PERF_TYPE_HW_CACHE, READ_MISSES(L1I)},
    {"LLC-load-misses", PERF_TYPE_HW_CACHE, READ_MISSES(LL)},
    {"dTLB-load-misses", PERF_TYPE_HW_CACHE, READ_MISSES(DTLB)},
    {"iTLB-load-misses", PERF_TYPE_HW_CACHE, READ_MISSES(ITLB)},
};

/* "cache-misses" becomes "cacheMisses". */
static struct sample_event describe(const char *name, uint32_t type, uint64_t config)
{
    bool software = type == PERF_TYPE_SOFTWARE;
    struct sample_event event = {
        .type = type,
        .config = config,
        .is_clock =
            software && (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK),
        .kernel_only = software && (config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                    config == PERF_COUNT_SW_CPU_MIGRATIONS),
    };
    char *next = event.column;
    for (size_t i = 0; name[i]; i++)
        if (name[i] != '-')
            *next++ = i > 0 && name[i - 1] == '-' ? (char)toupper(name[i]) : name[i];
    return event;
}

static bool refuse(const char *name, struct error *error)
{
    char names[512];
    char *next = names;
    for (size_t i = 0; i < COUNT_OF(known_events); i++)
        next = stpcpy(stpcpy(next, known_events[i].name), ", ");
    return error_set(error,
                     "unknown event '%.100s'; choose from %sor r and the processor's own "
                     "number in hexadecimal, such as r01c2",
                     name, names);
}

const char *sample_event_name(uint32_t type, uint64_t config)
{
    for (size_t i = 0; i < COUNT_OF(known_events); i++)
        if (known_events[i].type == type && known_events[i].config == config)
            return known_events[i].name;
    return NULL;
}

bool sample_event_find(const char *name, struct sample_event *event, struct error *error)
{
    name = name ? name : known_events[0].name;
    for (size_t i = 0; i < COUNT_OF(known_events); i++) {
        if (strcasecmp(name, known_events[i].name) == 0) {
            *event = describe(known_events[i].name, known_events[i].type, known_events[i].config);
            return true;
        }
    }
    size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    if (digits == 0 || digits > 16 || name[1 + digits])
        return refuse(name, error);
    *event = describe(name, PERF_TYPE_RAW, strtoull(name + 1, NULL, 16));
    return true;
}
