/* A page alternates between writable and executable, and is reached by a direct jump from
 * another that stays as it is. */
#include "guest.h"

int main(void)
{
    char *entry = map_pages(2, READ_WRITE), *code = entry + PAGE;
    const uint64_t jump = BY_PROCESSOR(0xe9 | (PAGE - 5) << 8, 0x14000000 | PAGE / 4);
    memcpy(entry, &jump, sizeof jump);
    mprotect(entry, PAGE, READ_EXECUTE);
    for (int i = 0; i < 300; i++) {
        mprotect(code, PAGE, READ_WRITE);
        write_function(code, i);
        mprotect(code, PAGE, READ_EXECUTE);
        CHECK_EQUAL(call_code(entry), i);
        CHECK_EQUAL(call_code(entry), i);
    }
}
