/* An instruction rewrites the very next one. */
#include "../guest.h"

int main(void)
{
    /* incl 1(%rip); mov $0, %eax; ret */
    static const char counter[] = "\xff\x05\x01\x00\x00\x00\xb8\x00\x00\x00\x00\xc3";
    char *code = map_pages(1, READ_WRITE_EXECUTE);
    memcpy(code, counter, sizeof counter);
    for (int i = 1; i <= 100; i++)
        CHECK_EQUAL(call_code(code), i);
}
