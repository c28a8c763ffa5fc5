/* A fetch fault belongs to the instruction that reaches the bad page; those before it run. */
#include "../guest.h"

static char *code;
static volatile int faults;

static void handler(int number, siginfo_t *info, void *context)
{
    CHECK_EQUAL(info->si_code, SEGV_ACCERR);
    CHECK_EQUAL(info->si_addr, code + PAGE);
    CHECK_EQUAL(REGISTER(context, RIP), code + PAGE - 2);
    CHECK_EQUAL(REGISTER(context, RAX), 7);
    mprotect(code + PAGE, PAGE, READ_EXECUTE);
    faults++;
}

int main(void)
{
    code = map_pages(2, READ_WRITE);
    write_function(code + PAGE - 7, 7);
    write_function(code + PAGE - 2, 8);
    mprotect(code, PAGE, READ_EXECUTE);
    on_signal(SIGSEGV, handler, 0);
    CHECK_EQUAL(call_code(code + PAGE - 7), 8);
    CHECK_EQUAL(faults, 1);
    mprotect(code + PAGE, PAGE, PROT_NONE);
    CHECK_EQUAL(call_code(code + PAGE - 7), 8);
    CHECK_EQUAL(faults, 2);
}
