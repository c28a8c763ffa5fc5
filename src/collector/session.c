#include "collector/session.h"

#include "base/kernel.h"
#include "collector/format.h"
#include "collector/pages.h"
#include "protocol/segment.h"
#include "protocol/stop_request.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <time.h>

enum {
    MESSAGE_BYTES = 1024,
    LOCK_SPINS = 200,
    PATIENCE_NANOSECONDS = 100000000, /* between looks at whether the recorder lives */
    LARGEST_BATCH = 64,
    STATUS_FAILED = 1
};

struct recording_session *session;
struct recording_settings settings;
uint32_t session_owner;

static int own_segment;
static struct recording_area **areas;

/* Areas come in batches, because a system has only a few thousand segments. */
static struct {
    char *next;
    uint32_t count;
} spare;

bool session_attach(int segment)
{
    if (!(session = segment_attach_session(&(struct segment){.id = segment}, NULL)))
        return false;
    /* It comes from pass_on_loss, and had to outlast the exec. */
    if (session->has_reported_loss)
        segment_remove(segment);
    own_segment = segment;
    settings = session->settings;
    struct shmid_ds status = {0};
    KERNEL(SYS_shmctl, segment, IPC_STAT, &status);
    session_owner = status.shm_perm.cuid;
    areas = pages_allocate(RECORDING_AREA_LIMIT * sizeof(struct recording_area *));
    return true;
}

bool session_is_reachable(void)
{
    struct shmid_ds status = {0};
    long result = KERNEL(SYS_shmctl, own_segment, IPC_STAT, &status);
    return result ? result != -EINVAL : status.shm_segsz == settings.session.bytes;
}

bool session_lacks_recorder(void)
{
    return session->recorder_alive.word & FUTEX_OWNER_DIED;
}

static bool wait_while(_Atomic uint32_t *word, uint32_t value, long nanoseconds)
{
    struct timespec patience = {.tv_nsec = nanoseconds};
    return KERNEL(SYS_futex, word, FUTEX_WAIT, value, &patience) != -ETIMEDOUT;
}

bool session_wait_while(_Atomic uint32_t *word, uint32_t value)
{
    return wait_while(word, value, PATIENCE_NANOSECONDS);
}

static void break_lock_of_dead_recorder(void)
{
    if (!session_lacks_recorder() || !session_change_lock(session, LOCK_OF_RECORDER, LOCK_AWAITED))
        return;
    for (uint32_t i = 0; i < session->count.areas; i++)
        if (areas[i]->state == AREA_ASKING_TO_STOP)
            areas[i]->state = AREA_ASKED_TO_STOP;
    session_unlock();
}

bool session_is_orphan(void)
{
    return session_lacks_recorder() && KERNEL(SYS_getpid) != session->pid &&
           KERNEL(SYS_getppid) != session->pid;
}

void session_lock(void)
{
    for (int spin = 0; spin < LOCK_SPINS; spin++) {
        if (atomic_load_explicit(&session->lock, memory_order_relaxed) == LOCK_FREE &&
            session_change_lock(session, LOCK_FREE, LOCK_HELD))
            return;
        spin_gently();
    }
    while (!session_change_lock(session, LOCK_FREE, LOCK_AWAITED)) {
        if (session->lock == LOCK_OF_RECORDER) {
            break_lock_of_dead_recorder();
            session_wait_while(&session->lock, LOCK_OF_RECORDER);
        } else {
            session_change_lock(session, LOCK_HELD, LOCK_AWAITED);
            if (!session_wait_while(&session->lock, LOCK_AWAITED) && session_is_orphan())
                return;
        }
    }
}

void session_unlock(void)
{
    if (atomic_exchange(&session->lock, LOCK_FREE) == LOCK_AWAITED)
        KERNEL(SYS_futex, &session->lock, FUTEX_WAKE, 1);
}

void session_add_text(const char *bytes, size_t length)
{
    size_t room = RECORDING_TEXT_BYTES - 1 - session->request.text_bytes;
    length = length < room ? length : room;
    memcpy(session->text + session->request.text_bytes, bytes, length);
    session->request.text_bytes += (uint32_t)length;
}

void session_wake_recorder(void)
{
    session->request.doorbell++;
    KERNEL(SYS_futex, &session->request.doorbell, FUTEX_WAKE, 1);
}

void session_ask(enum recording_request_kind kind, uint64_t a, uint64_t b, uint64_t c)
{
    struct recording_request *request = &session->request;
    session->text[request->text_bytes] = '\0';
    request->kind = kind;
    request->a = a;
    request->b = b;
    request->c = c;
    request->asked++;
    session_wake_recorder();
}

int64_t session_await_reply(void)
{
    struct recording_request *request = &session->request;
    uint32_t asked = request->asked;
    while (request->answered != asked && !session_lacks_recorder())
        session_wait_while(&request->answered, asked - 1);
    request->text_bytes = 0;
    return request->answered == asked ? request->reply : -1;
}

int64_t session_request(enum recording_request_kind kind, uint64_t a, uint64_t b, uint64_t c)
{
    session_ask(kind, a, b, c);
    return session_await_reply();
}

void session_ask_for_pages(uint32_t area)
{
    session->growing_area = area + 1;
    session_wake_recorder();
}

void session_warn(const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    session_add_text(message, format_list(message, sizeof message, format, arguments));
    va_end(arguments);
    session_request(REQUEST_MESSAGE, MESSAGE_WARNING, 0, 0);
}

/* The caller may or may not hold the lock, so this asks nothing of the recorder, which writes the
 * profile when it sees the process gone. */
static char failure[MESSAGE_BYTES];

void session_repeat_failure(void)
{
    KERNEL(SYS_write, 2, failure, strlen(failure));
    if (session)
        session->failed = true;
    for (;;)
        KERNEL(SYS_exit_group, STATUS_FAILED);
}

void session_fail(const char *format, ...)
{
    char cause[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    format_list(cause, sizeof cause, format, arguments);
    va_end(arguments);
    format_text(failure, sizeof failure, "finegrind: %s\n", cause);
    session_repeat_failure();
}

/* The program is to see the real machine, as it would without a collector. */
static int pass_on_loss(void)
{
    static struct recording_settings plain = {.host_cpu = true};
    plain.scarcity = settings.scarcity;
    plain.main_stack_bytes = settings.is_under_qemu ? settings.main_stack_bytes : 0;
    plain.is_under_qemu = settings.is_under_qemu;
    memcpy(plain.emulator, settings.emulator, sizeof plain.emulator);
    recording_derive_settings(&plain);
    struct segment segment;
    struct recording_session *next = segment_create_lasting_session(&segment, &plain);
    if (!next)
        return -1;
    memcpy(next->collector_path, session->collector_path, sizeof next->collector_path);
    next->recorder_alive.word = FUTEX_OWNER_DIED;
    next->has_reported_loss = true;
    segment_detach_session(next);
    return segment.id;
}

int session_announce_exec(uint32_t area, bool can_follow, bool is_foreign, uint64_t seed)
{
    int next = (int)session_request(REQUEST_EXEC, area, can_follow, seed);
    bool is_lost = next < 0 && !is_foreign && session_report_lost_profile();
    return is_lost && can_follow ? pass_on_loss() : next;
}

void session_retract_exec(uint32_t area, int next)
{
    if (session_request(REQUEST_EXEC_FAILED, area, (uint64_t)next, 0) < 0 && next >= 0)
        segment_remove(next);
}

bool session_report_lost_profile(void)
{
    static const char message[] =
        "finegrind: the recorder has died, so the profile is lost; if it ran out of memory, lower "
        "--stack-nodes\n";
    if (!session_lacks_recorder() || session->has_no_recorder)
        return false;
    if (atomic_exchange(&session->has_reported_loss, true))
        return true;
    KERNEL(SYS_write, 2, message, sizeof message - 1);
    KERNEL(SYS_unlinkat, AT_FDCWD, session->leftovers.older_path, 0);
    KERNEL(SYS_unlinkat, AT_FDCWD, session->leftovers.temporary_path, 0);
    return true;
}

uint32_t session_claim(uint32_t *count, uint32_t limit, const char *what)
{
    if (*count >= limit)
        session_fail("the program has more than %u %s; %s", (uint64_t)limit, what,
                     session_room(limit) < limit
                         ? recording_memory_cure(&settings)
                         : "record a shorter run, or use `finegrind sample`");
    return (*count)++;
}

static void move_mapping(void *from, size_t bytes, void *to)
{
    if (kernel_failed(KERNEL(SYS_mremap, from, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, to)))
        session_fail("cannot move the profiler's shared memory; raise vm.max_map_count");
}

int session_add_area(void *place)
{
    uint32_t index = session->count.areas;
    if (!spare.count) {
        uint32_t count = index / 4 + 1 < LARGEST_BATCH ? index / 4 + 1 : LARGEST_BATCH;
        struct segment segment;
        if (index + count > RECORDING_AREA_LIMIT ||
            !(spare.next = segment_create(&segment, count * settings.area.bytes)))
            return -1;
        spare.count = count;
        if (session_is_reachable())
            session_request(REQUEST_AREAS, (uint64_t)segment.id, index, count);
        else
            session_warn(
                "the cost of some threads will be missing: they start in another IPC namespace");
    }
    move_mapping(spare.next, settings.area.bytes, place);
    spare.next += settings.area.bytes;
    spare.count--;
    areas[index] = place;
    return (int)session->count.areas++;
}

void session_replace(struct recording_session *copy, int segment, struct recording_area *area,
                     struct recording_area *place)
{
    own_segment = segment;
    for (uint32_t i = 0; areas[i]; i++) {
        if (areas[i] != place)
            pages_free(areas[i], settings.area.bytes);
        areas[i] = NULL;
    }
    if (spare.count)
        pages_free(spare.next, spare.count * settings.area.bytes);
    spare.count = 0;
    /* Generated code and private tables point into both. */
    size_t copy_bytes = copy->mapped_bytes - RECORDING_OWN_BYTES;
    move_mapping(&copy->lock, settings.session.bytes, &session->lock);
    pages_free((char *)&copy->lock + settings.session.bytes, copy_bytes - settings.session.bytes);
    pages_free(copy, RECORDING_OWN_BYTES);
    move_mapping(area, settings.area.bytes, areas[0] = place);
}

struct recording_area *session_area(uint32_t index)
{
    return areas[index];
}

void session_enter(struct recording_area *area)
{
    atomic_store_explicit(&area->state, AREA_RUNNING, memory_order_relaxed);
}

void session_leave(struct recording_area *area)
{
    uint32_t state = AREA_RUNNING;
    if (atomic_compare_exchange_strong(&area->state, &state, AREA_OUTSIDE) || state == AREA_OUTSIDE)
        return;
    for (state = AREA_ASKED_TO_STOP;
         !atomic_compare_exchange_strong(&area->state, &state, AREA_OUTSIDE);
         state = AREA_ASKED_TO_STOP) {
        break_lock_of_dead_recorder();
        KERNEL(SYS_sched_yield);
    }
    /* The stop request has been sent, so it arrives no later than the end of this call. */
    KERNEL(SYS_futex, &area->state, FUTEX_WAKE, 1);
}

/* A vfork child can be killed while it runs. */
static enum recording_area_state send_stop_request(uint32_t pid, uint32_t tid,
                                                   const siginfo_t *info)
{
    return kernel_failed(KERNEL(SYS_rt_tgsigqueueinfo, pid, tid, STOP_REQUEST_SIGNAL, info))
               ? AREA_OUTSIDE
               : AREA_ASKED_TO_STOP;
}

void session_stop_threads(void)
{
    for (uint32_t i = 0; i < session->count.areas; i++)
        request_stop(areas[i], areas[i]->pid, areas[i]->tid, send_stop_request);
    for (uint32_t i = 0; i < session->count.areas; i++) {
        while (areas[i]->state != AREA_OUTSIDE) {
            wait_while(&areas[i]->state, AREA_ASKED_TO_STOP, 1000000);
            request_stop(areas[i], areas[i]->pid, areas[i]->tid, send_stop_request);
        }
    }
}
