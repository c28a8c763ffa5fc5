/* Code is written through a second mapping of the same memory, or through its descriptor. */
#include "guest.h"

int main(void)
{
    int file = memfd_create("code", 0);
    CHECK_EQUAL(ftruncate(file, PAGE), 0);
    char *code = mmap(NULL, PAGE, READ_EXECUTE, MAP_SHARED, file, 0);
    CHECK_EQUAL(pwrite(file, "\xb8\x07\0\0\0\xc3", 6, 0), 6);
    CHECK_EQUAL(call_code(code), 7);
    CHECK_EQUAL(pwrite(file, "\x08", 1, 1), 1);
    CHECK_EQUAL(call_code(code), 8);
    char *view = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, file, 0);
    for (int i = 0; i < 300; i++) {
        write_function(view, i);
        CHECK_EQUAL(call_code(code), i);
    }
}
