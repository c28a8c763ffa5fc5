/* The string functions that the engine and its compiler call. libc's would change the program's
 * vector registers. Hidden visibility keeps libc and Zydis on their own. */
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)
void *memcpy(void *to, const void *from, size_t bytes);
void *memmove(void *to, const void *from, size_t bytes);
void *memset(void *to, int byte, size_t bytes);
int memcmp(const void *left, const void *right, size_t bytes);
size_t strlen(const char *text);
int strcmp(const char *left, const char *right);
#pragma GCC visibility pop

#if defined(__x86_64__)

void *memcpy(void *to, const void *from, size_t bytes)
{
    void *next = to;
    __asm__ volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(bytes) : : "memory");
    return to;
}

void *memset(void *to, int byte, size_t bytes)
{
    void *next = to;
    __asm__ volatile("rep stosb" : "+D"(next), "+c"(bytes) : "a"(byte) : "memory");
    return to;
}

#else

typedef volatile unsigned __int128 __attribute__((aligned(1), may_alias)) chunk;

void *memcpy(void *to, const void *from, size_t bytes)
{
    char *next = to;
    const char *source = from;
    for (; bytes >= sizeof(chunk); bytes -= sizeof(chunk)) {
        *(chunk *)next = *(const chunk *)source;
        next += sizeof(chunk);
        source += sizeof(chunk);
    }
    while (bytes--)
        *(volatile char *)next++ = *source++;
    return to;
}

void *memset(void *to, int byte, size_t bytes)
{
    char *next = to;
    uint64_t word = (uint8_t)byte * (UINT64_MAX / UINT8_MAX);
    for (; bytes >= sizeof(chunk); bytes -= sizeof(chunk), next += sizeof(chunk))
        *(chunk *)next = (unsigned __int128)word << 64 | word;
    while (bytes--)
        *(volatile char *)next++ = (char)byte;
    return to;
}

#endif

void *memmove(void *to, const void *from, size_t bytes)
{
    if ((uintptr_t)to - (uintptr_t)from >= bytes)
        return memcpy(to, from, bytes);
    /* Volatile, or the compiler makes these loops a call of this function. */
    volatile char *end = (char *)to + bytes;
    const char *from_end = (const char *)from + bytes;
    for (; bytes >= sizeof(uint64_t); bytes -= sizeof(uint64_t)) {
        uint64_t word;
        __builtin_memcpy(&word, from_end -= sizeof word, sizeof word);
        *(volatile uint64_t *)(end -= sizeof word) = word;
    }
    while (bytes--)
        *--end = *--from_end;
    return to;
}

int memcmp(const void *left, const void *right, size_t bytes)
{
    const unsigned char *a = left;
    const unsigned char *b = right;
    for (size_t i = 0; i < bytes; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

size_t strlen(const char *text)
{
    const volatile char *end = text;
    while (*end)
        end++;
    return (size_t)(end - text);
}

int strcmp(const char *left, const char *right)
{
    return memcmp(left, right, strlen(left) + 1);
}
