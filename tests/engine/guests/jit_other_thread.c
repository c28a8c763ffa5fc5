/* One thread patches the loop in which another spins. */
#include "guest.h"

static void *spin(void *code)
{
    return (void *)(long)call_code(code);
}

int main(void)
{
    volatile char *code = map_pages(1, READ_WRITE_EXECUTE);
    /* 1: jmp 1b, whose displacement then becomes 0 */
    code[0] = (char)0xeb, code[1] = -2;
    write_function((char *)code + 2, 42);
    pthread_t thread = start_thread(spin, (char *)code);
    usleep(20000);
    code[1] = 0;
    CHECK_EQUAL(join_thread(thread), 42);
}
