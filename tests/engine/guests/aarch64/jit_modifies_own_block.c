/* Code rewrites an instruction just ahead and announces it, in place or through a second mapping.
 */
#include "../guest.h"

extern char counter[], counter_end[];
ASSEMBLY("counter: adr x1, 1f; ldr w2, [x1, x0]; add w2, w2, 1 << 5; str w2, [x1, x0]\n"
         "  add x1, x1, x0; dc cvau, x1; dsb ish; ic ivau, x1; dsb ish; isb\n"
         "1: mov w0, 0; ret; counter_end:");

static void check(char *code, char *view)
{
    memcpy(view, counter, counter_end - counter);
    announce_code(code, counter_end - counter);
    for (int i = 1; i <= 100; i++)
        CHECK_EQUAL(((int (*)(long))code)(view - code), i);
}

int main(void)
{
    char *code = map_pages(1, READ_WRITE_EXECUTE);
    check(code, code);
    int file = memfd_create("code", 0);
    CHECK_EQUAL(ftruncate(file, PAGE), 0);
    check(mmap(NULL, PAGE, READ_EXECUTE, MAP_SHARED, file, 0),
          mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, file, 0));
}
