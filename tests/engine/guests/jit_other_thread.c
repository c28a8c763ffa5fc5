/* One thread patches the loop in which another spins. */
#include "guest.h"

static void *spin(void *code)
{
    return (void *)(long)call_code(code);
}

int main(void)
{
    /* A jump to itself, whose distance is then changed to reach the next instruction. */
    const char jump[] = BY_PROCESSOR("\xeb\xfe", "\0\0\0\x14");
    volatile char *code = memcpy(map_pages(1, READ_WRITE_EXECUTE), jump, sizeof jump);
    write_function((char *)code + sizeof jump - 1, 42);
    pthread_t thread = start_thread(spin, (char *)code);
    usleep(20000);
    BY_PROCESSOR(code[1] = 0, code[0] = 1);
    announce_code(code, sizeof jump);
    CHECK_EQUAL(join_thread(thread), 42);
}
