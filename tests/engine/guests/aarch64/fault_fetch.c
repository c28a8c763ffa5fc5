/* Running or jumping into what cannot be executed faults there, after all that came before. */
#include "../guest.h"

static char *code;
static sigjmp_buf escape;
static volatile long fault_code, fault_pc, fault_result;

static void handler(int number, siginfo_t *info, void *context)
{
    CHECK_EQUAL(info->si_addr, PC(context));
    fault_code = number * 100 + info->si_code;
    fault_pc = PC(context);
    fault_result = (long)MACHINE(context).regs[0];
    siglongjmp(escape, 1);
}

static void check(char *start, char *end, int number, int reason)
{
    if (!sigsetjmp(escape, 1))
        CHECK(call_code(start) && false);
    CHECK_EQUAL(fault_code, number * 100 + reason);
    CHECK_EQUAL(fault_pc, end);
}

int main(void)
{
    code = map_pages(3, READ_WRITE);
    write_function(code + PAGE - 8, 7);
    mprotect(code, PAGE, READ_EXECUTE);
    munmap(code + 2 * PAGE, PAGE);
    on_signal(SIGSEGV, handler, 0);
    on_signal(SIGBUS, handler, 0);
    for (int round = 0; round < 3; round++) {
        check(code + PAGE - 8, code + PAGE, SIGSEGV, SEGV_ACCERR);
        CHECK_EQUAL(fault_result, 7);
        check(NULL, NULL, SIGSEGV, SEGV_MAPERR);
        check(code + 2, code + 2, SIGBUS, BUS_ADRALN);
    }
}
