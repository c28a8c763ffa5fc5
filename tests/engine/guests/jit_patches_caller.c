/* A callee rewrites the code that it returns to, as a deoptimising runtime does. */
#include "guest.h"

static int next_value;

static void patch(void)
{
    write_function((char *)__builtin_return_address(0) + 1, next_value);
}

int main(void)
{
    char *code = map_pages(1, READ_WRITE_EXECUTE);
    /* push %rax; call *%rdi; pop %rcx */
    memcpy(code, "\x50\xff\xd7\x59", 4);
    write_function(code + 4, -1);
    for (next_value = 0; next_value < 50; next_value++)
        CHECK_EQUAL(((int (*)(void (*)(void)))code)(patch), next_value);
}
