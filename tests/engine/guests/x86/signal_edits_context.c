/* Returning from a handler loads the registers, flags and pc that it left in the frame. */
#include "../guest.h"

static void handler(int number, siginfo_t *info, void *context)
{
    REGISTER(context, RIP) += 2;
    REGISTER(context, RAX) = 11;
    REGISTER(context, RBX) *= 2;
    REGISTER(context, RCX) = 33;
    REGISTER(context, EFL) |= 1;
    sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGUSR2);
}

int main(void)
{
    long rax = 0, rbx = 11, rcx = 0;
    bool carry;
    on_signal(SIGILL, handler, 0);
    __asm__ volatile("clc; ud2" : "+a"(rax), "+b"(rbx), "+c"(rcx), "=@ccc"(carry));
    CHECK_EQUAL(rax, 11);
    CHECK_EQUAL(rbx, 22);
    CHECK_EQUAL(rcx, 33);
    CHECK(carry);
    CHECK(is_blocked(SIGUSR2));
}
