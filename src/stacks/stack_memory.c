#include "stacks/stack_memory.h"

#include <string.h>
#include <sys/uio.h>

static bool holds(const struct stack_memory *memory, uint64_t address)
{
    return memory->size >= memory->word_bytes &&
           address - memory->start <= memory->size - memory->word_bytes;
}

static void move_window(struct stack_memory *memory, uint64_t address)
{
    /* A frame's saved registers lie just below its return address. The kernel promises a partial
     * read only in whole pieces, and the stack may end after the first half. */
    const size_t half = STACK_WINDOW_BYTES / 2;
    memory->start = address / half * half;
    struct iovec local = {memory->window, STACK_WINDOW_BYTES};
    struct iovec remote[] = {{(void *)(uintptr_t)memory->start, half},
                             {(void *)(uintptr_t)(memory->start + half), half}};
    ssize_t size = process_vm_readv(memory->live_thread, &local, 1, remote, 2, 0);
    memory->bytes = memory->window;
    memory->size = size > 0 ? (size_t)size : 0;
}

bool stack_memory_read(struct stack_memory *memory, uint64_t address, uint64_t *word)
{
    if (!holds(memory, address) && memory->live_thread)
        move_window(memory, address);
    if (!holds(memory, address))
        return false;
    const uint8_t *bytes = memory->bytes + (address - memory->start);
    *word = 0;
    if (memory->word_bytes == sizeof *word)
        memcpy(word, bytes, sizeof *word);
    else
        memcpy(word, bytes, sizeof(uint32_t));
    return true;
}
