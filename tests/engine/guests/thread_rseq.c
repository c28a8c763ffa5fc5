/* Restartable sequences are either refused or work: a signal inside one must abort it. */
#include "guest.h"

#include <sys/rseq.h>

static void handler(int number, siginfo_t *info, void *context)
{
}

int main(void)
{
    CHECK(sched_getcpu() >= 0);
    if (__rseq_size == 0)
        return 0;
    static struct rseq_cs section;
    struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
    on_signal(SIGALRM, handler, 0);
    tick_every(1000);
#ifdef __x86_64__
    __asm__ volatile("lea 1f(%%rip), %%rax; mov %%rax, 8(%1); movq $2, 16(%1);"
                     "lea 2f(%%rip), %%rax; mov %%rax, 24(%1); mov %1, %0;"
                     "1: jmp 1b; .long %c2; 2:"
                     : "=m"(area->rseq_cs)
                     : "r"(&section), "i"(RSEQ_SIG)
                     : "rax", "memory");
#else
    __asm__ volatile("adr x0, 1f; mov x1, 4; stp x0, x1, [%1, 8]; adr x0, 2f; str x0, [%1, 24];"
                     "str %1, %0; 1: b 1b; .inst %c2; 2:"
                     : "=m"(area->rseq_cs)
                     : "r"(&section), "i"(RSEQ_SIG)
                     : "x0", "x1", "memory");
#endif
}
