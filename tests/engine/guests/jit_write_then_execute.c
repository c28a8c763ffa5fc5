/* A page alternates between writable and executable, and is reached by a direct jump from
 * another that stays as it is. */
#include "guest.h"

int main(void)
{
    char *entry = map_pages(2, READ_WRITE), *code = entry + PAGE;
    memcpy(entry, "\xe9\xfb\x0f\x00\x00", 5);
    mprotect(entry, PAGE, READ_EXECUTE);
    for (int i = 0; i < 300; i++) {
        mprotect(code, PAGE, READ_WRITE);
        write_function(code, i);
        mprotect(code, PAGE, READ_EXECUTE);
        CHECK_EQUAL(call_code(entry), i);
        CHECK_EQUAL(call_code(entry), i);
    }
}
