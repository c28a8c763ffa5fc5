/* Reading and writing the program's memory, at addresses that may be bad. Needs no lock. */
#ifndef FINEGRIND_ENGINE_LINUX_GUEST_MEMORY_H
#define FINEGRIND_ENGINE_LINUX_GUEST_MEMORY_H

#include "base/kernel.h"
#include "engine/arch.h"

#include <errno.h>

static inline bool guest_read(void *to, uint64_t from, size_t bytes)
{
    return arch_copy(to, (const void *)from, bytes) == 0;
}

static inline bool guest_write(uint64_t to, const void *from, size_t bytes)
{
    return arch_copy((void *)to, from, bytes) == 0;
}

/* Fills in a system call's optional output, and returns its result, or -EFAULT. */
static inline long guest_reply(uint64_t to, const void *from, size_t bytes, long result)
{
    return to && !guest_write(to, from, bytes) ? -EFAULT : result;
}

/* Returns how many of the bytes could be read. */
static inline size_t guest_read_some(void *to, uint64_t from, size_t bytes)
{
    size_t done = 0;
    while (done < bytes) {
        size_t in_page = PAGE_BYTES - (from + done) % PAGE_BYTES;
        size_t piece = bytes - done < in_page ? bytes - done : in_page;
        if (!guest_read((char *)to + done, from + done, piece))
            break;
        done += piece;
    }
    return done;
}

/* Copies a C string, cut to fit or where it cannot be read. Returns its length. */
static inline size_t guest_read_text(char *to, uint64_t from, size_t capacity)
{
    enum {
        STEP = 128
    };
    size_t length = 0;
    for (size_t readable = 0; length == readable && length + 1 < capacity;) {
        size_t room = capacity - 1 - length;
        size_t got = guest_read_some(to + length, from + length, room < STEP ? room : STEP);
        if (!got)
            break;
        for (readable += got; length < readable && to[length];)
            length++;
    }
    to[length] = '\0';
    return length;
}

#endif
