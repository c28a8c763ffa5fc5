/* A handler starts with clean floating-point state, reads the program's and may edit it. */
#include "../guest.h"

#include <xmmintrin.h>

enum {
    DEFAULT_MXCSR = 0x1f80,
    ROUND_UP_MXCSR = 0x5f80
};

static void handler(int number, siginfo_t *info, void *context)
{
    fpregset_t saved = ((ucontext_t *)context)->uc_mcontext.fpregs;
    CHECK_EQUAL(_mm_getcsr(), DEFAULT_MXCSR);
    CHECK_EQUAL(saved->mxcsr, ROUND_UP_MXCSR);
    CHECK_EQUAL(saved->_xmm[9].element[0], 1);
    CHECK_EQUAL(saved->_st[0].exponent, 0x3fff);
    saved->_xmm[9].element[1] = 20;
    __asm__ volatile("vzeroall; fninit");
    REGISTER(context, RIP) += 2;
}

int main(void)
{
    int lanes[8] = {1, 2, 3, 4, 5, 6, 7, 8}, one;
    require(cpu_has(" avx "));
    on_signal(SIGILL, handler, 0);
    _mm_setcsr(ROUND_UP_MXCSR);
    __asm__ volatile("vmovdqu %0, %%ymm9; fld1; ud2; fistpl %1; vmovdqu %%ymm9, %0"
                     : "+m"(lanes), "=m"(one)::"xmm9");
    CHECK_EQUAL(lanes[1], 20);
    CHECK_EQUAL(lanes[7], 8);
    CHECK_EQUAL(one, 1);
    CHECK_EQUAL(_mm_getcsr(), ROUND_UP_MXCSR);
}
