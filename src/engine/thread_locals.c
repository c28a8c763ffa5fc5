#include "engine/thread_locals.h"

#include "collector/memory/data_places.h"
#include "engine/heap_hooks.h"

static uint64_t bytes, from_pointer;

void thread_locals_describe(const Elf64_Phdr *segment)
{
    uint64_t mask = segment->p_align ? segment->p_align - 1 : 0;
    bytes = settings.data ? segment->p_memsz : 0;
    from_pointer = ARCH_LOCALS_START + ((segment->p_vaddr - ARCH_LOCALS_START) & mask);
    if (!ARCH_LOCALS_START)
        from_pointer = -(bytes + (-(segment->p_vaddr + bytes) & mask));
}

void thread_locals_forget(struct thread *thread)
{
    if (thread->locals)
        heap_hooks_note_place(thread->locals, thread->locals + bytes, thread->place_of_locals);
    thread->locals = 0;
}

void thread_locals_follow(struct thread *thread)
{
    uint64_t pointer = bytes && !thread_is_foreign(thread) ? arch_thread_pointer(&thread->cpu) : 0;
    uint64_t start = pointer + from_pointer;
    if (!pointer || start == thread->locals || start + bytes < start)
        return;
    thread_locals_forget(thread);
    thread->place_of_locals = data_places_at(start);
    /* A raw clone may leave two threads with one pointer. */
    if (thread->place_of_locals == PLACE_THREAD_LOCALS)
        return;
    thread->locals = start;
    heap_hooks_note_place(start, start + bytes, PLACE_THREAD_LOCALS);
}
