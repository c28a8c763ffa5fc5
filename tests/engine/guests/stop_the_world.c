/* A process that shares the memory stops every thread with ptrace, wherever it is, and reads its
 * registers, as LeakSanitizer and conservative collectors do. */
#include "guest.h"

#include <elf.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

enum {
    WORKERS = 3,
    ROUNDS = 20,
    KEPT_VALUE = 0x5eed1e55,
    STATUS_DENIED = 77
};

static struct worker {
    long syscall; /* made in every round; or 0 */
    _Atomic pid_t tid;
    uint64_t stack_pointer, rounds;
} workers[WORKERS] = {{0}, {SYS_sched_yield}, {SYS_getppid}};

static volatile int is_over;

static void *work(void *argument)
{
    struct worker *worker = argument;
#ifdef __x86_64__
    __asm__ volatile("   mov %[value], %%r13\n"
                     "   mov %%rsp, %[stack_pointer]\n"
                     "   mov %[tid], %[published]\n"
                     "1: incq %[rounds]\n"
                     "   mov %[number], %%rax\n"
                     "   test %%rax, %%rax\n"
                     "   jz 2f\n"
                     "   syscall\n"
                     "2: cmpl $0, %[is_over]\n"
                     "   je 1b\n"
                     : [stack_pointer] "=m"(worker->stack_pointer), [published] "=m"(worker->tid),
                       [rounds] "+m"(worker->rounds)
                     : [value] "i"(KEPT_VALUE), [tid] "r"(gettid()), [number] "r"(worker->syscall),
                       [is_over] "m"(is_over)
                     : "rax", "rcx", "r11", "r13", "cc", "memory");
#else
    __asm__ volatile("   mov x15, %[value]; mov x0, sp; str x0, %[stack_pointer]\n"
                     "   stlr %w[tid], %[published]\n"
                     "1: ldr x0, %[rounds]; add x0, x0, 1; str x0, %[rounds]\n"
                     "   mov x8, %[number]; cbz x8, 2f; svc 0\n"
                     "2: ldr w0, %[is_over]; cbz w0, 1b\n"
                     : [stack_pointer] "=m"(worker->stack_pointer), [published] "=Q"(worker->tid),
                       [rounds] "+m"(worker->rounds)
                     : [value] "r"((long)KEPT_VALUE), [tid] "r"(gettid()),
                       [number] "r"(worker->syscall), [is_over] "m"(is_over)
                     : "x0", "x8", "x15", "memory");
#endif
    return NULL;
}

static void stop(const struct worker *worker)
{
    require(ptrace(PTRACE_ATTACH, worker->tid, 0, 0) == 0);
    int status = 0;
    CHECK_EQUAL(waitpid(worker->tid, &status, __WALL), worker->tid);
    CHECK_EQUAL(WSTOPSIG(status), SIGSTOP);
}

static void check_registers(const struct worker *worker, bool as_set)
{
    struct user_regs_struct registers;
    struct iovec set = {&registers, sizeof registers};
    CHECK_EQUAL(as_set ? ptrace(PTRACE_GETREGSET, worker->tid, NT_PRSTATUS, &set)
                       : BY_PROCESSOR(ptrace(PTRACE_GETREGS, worker->tid, 0, &registers), -1),
                0);
    CHECK_EQUAL(registers.BY_PROCESSOR(r13, regs[15]), KEPT_VALUE);
    CHECK_EQUAL(registers.BY_PROCESSOR(rsp, sp), worker->stack_pointer);
    CHECK(registers.BY_PROCESSOR(rip, pc) - (uintptr_t)work < PAGE);
}

static int trace(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < WORKERS; i++)
            stop(&workers[i]);
        for (int i = 0; i < WORKERS; i++) {
            uint64_t before = workers[i].rounds;
            check_registers(&workers[i], BY_PROCESSOR(round % 2, true));
            sched_yield();
            CHECK_EQUAL(workers[i].rounds, before);
        }
        for (int i = 0; i < WORKERS; i++)
            CHECK_EQUAL(ptrace(PTRACE_DETACH, workers[i].tid, 0, 0), 0);
        usleep(200);
    }
    return 0;
}

int main(void)
{
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        threads[i] = start_thread(work, &workers[i]);
        while (!workers[i].tid)
            sched_yield();
    }
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    const size_t stack_pages = 64;
    char *stack = map_pages(stack_pages, READ_WRITE) + stack_pages * PAGE;
    int status = wait_for(clone(trace, stack, CLONE_VM | CLONE_FS | CLONE_FILES, NULL));
    require(status != STATUS_DENIED);
    CHECK_EQUAL(status, 0);
    is_over = 1;
    for (int i = 0; i < WORKERS; i++)
        join_thread(threads[i]);
}
