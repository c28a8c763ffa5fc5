/* Generated code may run with the alignment check on, as the JVM's test for a 486 does. */
#include "../guest.h"

enum {
    ALIGNMENT_FLAG = 1 << 18
};

int main(void)
{
    static const char text[] = "\x9c\x81\x0c\x24\x00\x00\x04\x00\x9d" /* set the flag */
                               "\x50\x58\xb9\x01\x00\x00\x00\x90\x90" /* store; go on */
                               "\x9c\x58"                             /* return the flags */
                               "\x9c\x81\x24\x24\xff\xff\xfb\xff\x9d\xc3";
    char *code = map_pages(1, READ_WRITE_EXECUTE);
    for (int offset = 0; offset < 4; offset++) {
        memcpy(code + offset, text, sizeof text);
        CHECK(call_code(code + offset) & ALIGNMENT_FLAG);
    }
}
