/* The frame lies below the red zone, aligned as the ABI says, with a marked xsave area. The
 * direction flag is clear in the handler and back afterwards. */
#include "../guest.h"

static void handler(int number, siginfo_t *info, void *context)
{
    char *state = (char *)((ucontext_t *)context)->uc_mcontext.fpregs;
    const struct _fpx_sw_bytes *marks = (void *)(state + 464);
    CHECK_EQUAL(__builtin_ia32_readeflags_u64() & DIRECTION_FLAG, 0);
    CHECK(REGISTER(context, EFL) & DIRECTION_FLAG);
    CHECK_EQUAL((uintptr_t)context % 16, 0);
    CHECK_EQUAL(((void **)context)[-1], __builtin_return_address(0));
    CHECK_EQUAL((char *)info - (char *)context, 304);
    CHECK_EQUAL((uintptr_t)state % 64, 0);
    CHECK_EQUAL(marks->magic1, FP_XSTATE_MAGIC1);
    CHECK_EQUAL(*(uint32_t *)(state + marks->xstate_size), FP_XSTATE_MAGIC2);
    CHECK((long)state + marks->extended_size <= REGISTER(context, RSP) - 128);
    CHECK_EQUAL(REGISTER(context, CSGSFS) & 0xffff, 0x33);
    REGISTER(context, RIP) += 2;
}

int main(void)
{
    long flags;
    on_signal(SIGILL, handler, 0);
    __asm__ volatile("std; ud2; pushf; pop %0; cld" : "=r"(flags));
    CHECK(flags & DIRECTION_FLAG);
}
