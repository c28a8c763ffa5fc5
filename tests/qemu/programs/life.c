/* Threads, signals, children and bad ends; the first argument picks one. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa))

static volatile int sink, ticks;
static sigjmp_buf landing;
static ucontext_t main_context, coroutine_context;

FUNCTION void unit(void)
{
    sink = 0;
}

FUNCTION void work(long count)
{
    while (count--)
        unit();
    sink = 0;
}

FUNCTION void *worker(void *count)
{
    work((long)count);
    return NULL;
}

FUNCTION void on_tick(int number)
{
    ticks += number != 0;
}

FUNCTION void escape(int number)
{
    siglongjmp(landing, number);
}

FUNCTION void threads(void)
{
    pthread_t ids[4];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 4; i++)
            pthread_create(&ids[i], NULL, worker, (void *)50000);
        for (int i = 0; i < 4; i++)
            pthread_join(ids[i], NULL);
    }
}

FUNCTION void *spinner(void *count)
{
    work((long)count);
    __atomic_fetch_add(&ticks, 1, __ATOMIC_SEQ_CST);
    while (ticks)
        continue;
    return NULL;
}

/* Forks beside two threads that make no system call, and then leaves them running. */
FUNCTION void crowd(void)
{
    pthread_t id;
    for (int i = 0; i < 2; i++)
        pthread_create(&id, NULL, spinner, (void *)1000);
    for (int i = 0; i < 3; i++) {
        if (!fork())
            _exit(0);
        wait(NULL);
    }
    while (ticks < 2)
        continue;
}

/* The handler is also called as a plain function, through a pointer. */
FUNCTION void timer(void)
{
    void (*volatile function)(int) = on_tick;
    signal(SIGALRM, on_tick);
    for (int i = 0; i < 5; i++)
        function(0);
    function = (void (*)(int))unit;
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    long rounds = 0;
    for (; ticks < 200; rounds++)
        function(0);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%ld\n", rounds);
}

FUNCTION void escapes(void)
{
    signal(SIGSEGV, escape);
    for (volatile int i = 0; i < 100; i++) {
        if (!sigsetjmp(landing, 1))
            *(volatile int *)(long)sink = 1;
        work(1);
    }
}

FUNCTION void coroutine(void)
{
    for (;;) {
        work(2);
        swapcontext(&coroutine_context, &main_context);
    }
}

FUNCTION void coroutines(void)
{
    static char stack[1 << 16];
    getcontext(&coroutine_context);
    coroutine_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&coroutine_context, coroutine, 0);
    for (int i = 0; i < 50; i++) {
        swapcontext(&main_context, &coroutine_context);
        work(1);
    }
}

FUNCTION int family(char *self)
{
    int status;
    work(10);
    if (!fork()) {
        work(20);
        execl("/no/such/program", "none", NULL);
        execl(self, "renamed", "status", NULL);
        _exit(1);
    }
    wait(&status);
    return WEXITSTATUS(status) != 7 || system("exit 3") >> 8 != 3;
}

FUNCTION void descend(long depth)
{
    if (depth)
        descend(depth - 1);
    sink = 0;
}

int main(int count, char **words)
{
    const char *mode = count > 1 ? words[1] : "";
    if (!strcmp(mode, "threads"))
        threads();
    if (!strcmp(mode, "crowd"))
        crowd();
    if (!strcmp(mode, "timer"))
        timer();
    if (!strcmp(mode, "escapes"))
        escapes();
    if (!strcmp(mode, "coroutines"))
        coroutines();
    if (!strcmp(mode, "deep"))
        descend(100000);
    if (!strcmp(mode, "family"))
        return family(words[0]);
    if (!strcmp(mode, "status")) {
        work(30);
        printf("%s %s\n", words[0], getenv("LD_PRELOAD") ? "preloaded" : "clean");
        return 7;
    }
    if (!strcmp(mode, "crash")) {
        work(40);
        *(volatile int *)(long)sink = 1;
    }
    if (!strcmp(mode, "serve")) {
        for (int character; puts("ready"), fflush(stdout), (character = getchar()) != EOF;)
            work(character);
    }
    return 0;
}
