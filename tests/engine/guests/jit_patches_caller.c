/* A callee rewrites the code that it returns to, as a deoptimising runtime does. */
#include "guest.h"

static int next_value;

static void patch(void)
{
    write_function((char *)__builtin_return_address(0) + BY_PROCESSOR(1, 4), next_value);
}

int main(void)
{
    char *code = map_pages(1, READ_WRITE_EXECUTE);
    /* push %rax; call *%rdi; pop %rcx, or str x30, [sp, -16]!; blr x0; ldr x30, [sp], 16 */
    const char call[] =
        BY_PROCESSOR("\x50\xff\xd7\x59", "\xfe\x0f\x1f\xf8\0\0\x3f\xd6\xfe\x07\x41\xf8");
    memcpy(code, call, sizeof call);
    write_function(code + sizeof call - 1, -1);
    for (next_value = 0; next_value < 50; next_value++)
        CHECK_EQUAL(((int (*)(void (*)(void)))code)(patch), next_value);
}
