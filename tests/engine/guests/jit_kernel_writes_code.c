/* read may fill a page that holds code which has run. */
#include "guest.h"

int main(void)
{
    char *code = map_pages(1, READ_WRITE_EXECUTE), fresh[FUNCTION_BYTES];
    int ends[2];
    CHECK_EQUAL(pipe(ends), 0);
    for (int i = 0; i < 10; i++) {
        write_function(fresh, i);
        CHECK_EQUAL(write(ends[1], fresh, sizeof fresh), sizeof fresh);
        CHECK_EQUAL(read(ends[0], code, sizeof fresh), sizeof fresh);
        announce_code(code, sizeof fresh);
        CHECK_EQUAL(call_code(code), i);
    }
}
