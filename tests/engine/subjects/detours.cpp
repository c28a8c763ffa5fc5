/* Runs so many call paths that a small tree is renewed again and again, and does so in the midst of
 * exceptions, longjmp, coroutines or signal handlers, as its argument says. */
#include "subject.h"

extern "C" {

SPENDER(work);
SPENDER(afterwards);

enum {
    ROUNDS = 6,
    COROUTINES = 1000,
    STACK_BYTES = 1 << 15
};

/* Each instance is a function of its own, so no path is folded. */
extern "C++" template <int depth> NOINLINE void branch()
{
    if constexpr (depth) {
        branch<depth - 1>();
        branch<depth - 1>();
    }
}

NOINLINE void fill_tree()
{
    branch<15>();
}

struct Cleanup {
    ~Cleanup()
    {
        fill_tree();
    }
};

NOINLINE void thrower(int depth)
{
    if (depth) {
        thrower(depth - 1);
        abort();
    }
    Cleanup cleanup;
    fill_tree();
    throw depth;
}

NOINLINE void catcher()
{
    try {
        thrower(3);
    } catch (int) {
        work(100);
    }
}

static sigjmp_buf place;

NOINLINE void jumper(int)
{
    fill_tree();
    siglongjmp(place, 1);
}

NOINLINE void jump_setter()
{
    if (!sigsetjmp(place, 1))
        jumper(0);
    work(100);
}

NOINLINE void handler(int number)
{
    if (number == SIGUSR1)
        raise(SIGUSR2);
    fill_tree();
}

NOINLINE void raiser()
{
    raise(SIGUSR1);
    if (!sigsetjmp(place, 1))
        raise(SIGURG);
    work(100);
}

static ucontext_t scheduler, coroutines[COROUTINES];

NOINLINE void handle(int self)
{
    if (self == COROUTINES / 2)
        fill_tree();
    swapcontext(&coroutines[self], &scheduler);
    work(100);
}

NOINLINE void connection(int self)
{
    for (int round = 1; round < ROUNDS; round++)
        handle(self);
}

NOINLINE void schedule()
{
    for (int i = 0; i < COROUTINES; i++) {
        ucontext_t *context = &coroutines[i];
        if (!context->uc_link) {
            getcontext(context);
            context->uc_stack = {map_pages(STACK_BYTES / PAGE, READ_WRITE), 0, STACK_BYTES};
            context->uc_link = &scheduler;
            makecontext(context, (void (*)())connection, 1, i);
        }
        swapcontext(&scheduler, context);
    }
}
}

int main(int argc, char **argv)
{
    CHECK_EQUAL(argc, 2);
    use_alternate_stack(map_pages(64, READ_WRITE), 64 * PAGE, 0);
    signal(SIGUSR1, handler);
    on_signal(SIGUSR2, (void (*)(int, siginfo_t *, void *))handler, SA_ONSTACK);
    signal(SIGURG, jumper);
    void (*detour)() = strcmp(argv[1], "catcher") == 0       ? catcher
                       : strcmp(argv[1], "jump_setter") == 0 ? jump_setter
                       : strcmp(argv[1], "raiser") == 0      ? raiser
                                                             : schedule;
    for (int round = 0; round < ROUNDS; round++) {
        detour();
        afterwards(5);
    }
}
