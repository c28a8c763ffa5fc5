/* Code runs from a page that cannot be read, which protection keys make real. */
#include "guest.h"

int main(void)
{
    char *code = map_pages(1, READ_WRITE);
    write_function(code, 42);
    CHECK_EQUAL(mprotect(code, PAGE, PROT_EXEC), 0);
    CHECK_EQUAL(call_code(code), 42);
}
