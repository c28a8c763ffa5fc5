/* One thread patches the loop in which another spins. */
#include "guest.h"

typedef BY_PROCESSOR(uint8_t, uint32_t) code_unit;

static volatile bool has_started;

static void *spin(void *code)
{
    has_started = true;
    return (void *)(long)call_code(code);
}

int main(void)
{
    /* A jump back, which is then changed to reach the next instruction. AArch64 allows that of a
     * whole `b`, and a processor need not see it before an `isb`. */
    const code_unit loop[] = {BY_PROCESSOR(0xeb, 0xd5033fdf), BY_PROCESSOR(0xfe, 0x17ffffff)};
    code_unit *code = memcpy(map_pages(1, READ_WRITE_EXECUTE), loop, sizeof loop);
    announce_code(code, sizeof loop);
    write_function((char *)code + sizeof loop, 42);
    pthread_t thread = start_thread(spin, code);
    /* QEMU before 8.1 can lose a store to code that another processor is just translating. */
    while (!has_started)
        usleep(1000);
    usleep(20000);
    __atomic_store_n(&code[1], BY_PROCESSOR(0, 0x14000001), __ATOMIC_RELAXED);
    announce_code(code, sizeof loop);
    CHECK_EQUAL(join_thread(thread), 42);
}
