/* Code is written through a second mapping of the same memory, or through its descriptor. */
#include "guest.h"

int main(void)
{
    int file = memfd_create("code", 0);
    CHECK_EQUAL(ftruncate(file, PAGE), 0);
    char *code = mmap(NULL, PAGE, READ_EXECUTE, MAP_SHARED, file, 0);
    for (int value = 7; value <= 8; value++) {
        char fresh[FUNCTION_BYTES];
        write_function(fresh, value);
        CHECK_EQUAL(pwrite(file, fresh, sizeof fresh, 0), sizeof fresh);
        announce_code(code, sizeof fresh);
        CHECK_EQUAL(call_code(code), value);
    }
    char *view = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, file, 0);
    for (int i = 0; i < 300; i++) {
        write_function(view, i);
        CHECK_EQUAL(call_code(code), i);
    }
}
