/* Code in a writable, executable page is rewritten between calls, beside data that changes. */
#include "guest.h"

int main(void)
{
    char *code = map_pages(1, READ_WRITE_EXECUTE);
    volatile int *data = (int *)(code + 2048);
    for (int i = 0; i < 2000; i++) {
        write_function(code, i);
        CHECK_EQUAL(call_code(code), i);
        ++*data;
        CHECK_EQUAL(call_code(code), i);
    }
    CHECK_EQUAL(*data, 2000);
}
