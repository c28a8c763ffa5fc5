#include "protocol/segment.h"

#include "base/kernel.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/shm.h>

static void *fail(struct segment *segment, long result)
{
    segment->failure = (int)-result;
    return NULL;
}

/* Around the segment lie zeros, from `before` bytes below it up to `reach` bytes above its start.
 * They cannot be written, so no mode of overcommit charges for them. */
static char *attach(struct segment *segment, size_t bytes, size_t before, size_t reach)
{
    struct shmid_ds status = {0};
    long result = KERNEL(SYS_shmctl, segment->id, IPC_STAT, &status);
    if (result || status.shm_segsz < bytes)
        return fail(segment, result ? result : -EINVAL);
    reach = roundup(MAX(reach, status.shm_segsz), LARGEST_PAGE_BYTES);
    size_t room_bytes = before + reach + HUGE_PAGE_BYTES;
    long room = KERNEL(SYS_mmap, 0, room_bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (kernel_failed(room))
        return fail(segment, room);
    size_t start = roundup(room + before, HUGE_PAGE_BYTES);
    result = KERNEL(SYS_shmat, segment->id, start, SHM_REMAP);
    /* gVisor wants the place free. Should another thread take it first, this fails too. */
    if (result == -ENOMEM) {
        KERNEL(SYS_munmap, start, status.shm_segsz);
        result = KERNEL(SYS_shmat, segment->id, start, 0);
    }
    if (result != (long)start) {
        KERNEL(SYS_munmap, room, room_bytes);
        return fail(segment, kernel_failed(result) ? result : -ENOMEM);
    }
    KERNEL(SYS_munmap, room, start - before - room);
    KERNEL(SYS_munmap, start + reach, room + room_bytes - (start + reach));
    KERNEL(SYS_madvise, start, reach, MADV_DONTDUMP);
    return (char *)start;
}

static bool create(struct segment *segment, size_t bytes)
{
    long id = KERNEL(SYS_shmget, IPC_PRIVATE, bytes, IPC_CREAT | SHM_NORESERVE | 0600);
    *segment = (struct segment){(int)id, kernel_failed(id) ? (int)-id : 0};
    return !segment->failure;
}

void segment_remove(int id)
{
    KERNEL(SYS_shmctl, id, IPC_RMID, 0);
}

void *segment_attach(struct segment *segment, size_t bytes)
{
    return attach(segment, bytes, 0, 0);
}

void *segment_create(struct segment *segment, size_t bytes)
{
    if (!create(segment, bytes))
        return NULL;
    void *memory = segment_attach(segment, bytes);
    segment_remove(segment->id);
    return memory;
}

struct recording_session *segment_attach_session(struct segment *segment,
                                                 const struct recording_settings *settings)
{
    char *shared = settings ? attach(segment, settings->session.bytes, RECORDING_OWN_BYTES,
                                     settings->session.reach)
                            : attach(segment, 0, RECORDING_OWN_BYTES, 0);
    if (!shared)
        return NULL;
    struct recording_session *session = (void *)(shared - RECORDING_OWN_BYTES);
    const struct recording_settings *chosen = settings ? settings : &session->settings;
    size_t mapped_bytes =
        RECORDING_OWN_BYTES + (settings ? chosen->session.reach : chosen->session.bytes);
    long result = KERNEL(SYS_mprotect, session, RECORDING_OWN_BYTES, PROT_READ | PROT_WRITE);
    if (result) {
        KERNEL(SYS_munmap, session, mapped_bytes);
        return fail(segment, result);
    }
    session->mapped_bytes = mapped_bytes;
    session->memory = (void *)(shared + chosen->session.memory);
#define X(table, ...) session->table = (void *)(shared + chosen->session.table);
    RECORDING_TABLES(X)
#undef X
    return session;
}

struct recording_session *segment_create_lasting_session(struct segment *segment,
                                                         const struct recording_settings *settings)
{
    if (!create(segment, settings->session.bytes))
        return NULL;
    struct recording_session *session = segment_attach_session(segment, settings);
    if (!session) {
        segment_remove(segment->id);
        return NULL;
    }
    session->settings = *settings;
    session->count = (struct recording_counts){
        .objects = 1, .functions = 1, .contexts = 1, .arcs = 1, .blocks = 1, .exits = 1};
    return session;
}

struct recording_session *segment_create_session(struct segment *segment,
                                                 const struct recording_settings *settings)
{
    struct recording_session *session = segment_create_lasting_session(segment, settings);
    if (session)
        segment_remove(segment->id);
    return session;
}

void segment_detach_session(struct recording_session *session)
{
    if (session)
        KERNEL(SYS_munmap, session, session->mapped_bytes);
}
