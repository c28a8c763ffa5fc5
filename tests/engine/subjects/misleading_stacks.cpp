/* Stacks, or shadows of them, that hold traces of calls which are no longer open. `work` runs only
 * beneath `right`, and twice as often beneath `other`. */
#include "subject.h"

#include <alloca.h>
#include <pthread.h>

extern "C" {

SPENDER(work);

enum {
    ROUNDS = 50,
    STACK_BYTES = 1 << 15
};

static volatile long sink;
static ucontext_t scheduler, coroutines[2], *running;
static char stack[STACK_BYTES];

NOINLINE void check(long a, long b, long c, long d, long e, long f, long g, long h, long fails)
{
    sink = a + b + c + d + e + f + g + h;
    if (fails)
        throw 1;
}

NOINLINE void try_checking(long fails)
{
    try {
        check(sink, sink, sink, sink, sink, sink, sink, sink, fails);
        sched_yield();
    } catch (int) {
        work(100);
    }
    sink = 0;
}

/* GCC puts the throw and its landing pad into a `.cold` part, neither at its start nor the one
 * after the other. */
NOINLINE void throw_to_itself(long fails)
{
    try {
        if (sink < 0)
            throw 2;
        if (sink < 0)
            throw 3;
        if (fails)
            throw 1;
        if (sink < 0)
            throw 4;
        if (sink < 0)
            throw 5;
    } catch (int) {
        work(100);
    }
    sink = 0;
}

NOINLINE void pause_coroutine()
{
    swapcontext(running, &scheduler);
    sink = 0;
}

NOINLINE void with_buffer(long pauses)
{
    char buffer[256];
    __asm__ volatile("" : : "r"(buffer) : "memory");
    if (pauses) {
        pause_coroutine();
        work(100);
    }
    sink = 0;
}

NOINLINE void with_varying_buffer(long times)
{
    __asm__ volatile("" : : "r"(alloca(16 + rand() % 200)) : "memory");
    pause_coroutine();
    while (times--)
        work(100);
    sink = 0;
}

extern "C++" template <int depth> NOINLINE void nest(long times)
{
    if constexpr (depth) {
        nest<depth - 1>(times);
    } else {
        pause_coroutine();
        while (times--)
            work(100);
    }
    sink = 0;
}

static void (*step)(long);

NOINLINE void right()
{
    step(1);
    sink = 0;
}

NOINLINE void other()
{
    step(2);
    sink = 0;
}

NOINLINE void wrong()
{
    step(0);
    sink = 0;
}

/* Leaves return addresses where `right` will have its buffer. */
NOINLINE void wrong_further_down()
{
    char buffer[128];
    __asm__ volatile("" : : "r"(buffer) : "memory");
    wrong();
    sink = 0;
}

NOINLINE void both()
{
    for (;;) {
        wrong_further_down();
        right();
    }
}

NOINLINE void repeat(int is_other)
{
    for (;;)
        (is_other ? other : right)();
}

static void prepare(ucontext_t *context, void (*body)(), int argument)
{
    getcontext(context);
    context->uc_stack = {stack, 0, sizeof stack};
    makecontext(context, body, 1, argument);
}

NOINLINE void *resume(void *context)
{
    running = static_cast<ucontext_t *>(context);
    swapcontext(&scheduler, running);
    sink = 0;
    return nullptr;
}

NOINLINE void resume_from_elsewhere(ucontext_t *context)
{
    resume(context);
    sink = 0;
}

static void catch_in(void (*catcher)(long))
{
    step = catcher;
    for (int i = 0; i < ROUNDS; i++) {
        wrong();
        right();
    }
}

static void dead()
{
    step = with_buffer;
    prepare(coroutines, both, 0);
    for (int i = 0; i <= ROUNDS; i++)
        i % 2 ? (void)resume(coroutines) : resume_from_elsewhere(coroutines);
}

static void varying()
{
    step = with_varying_buffer;
    prepare(coroutines, both, 0);
    for (int i = 0; i <= 2 * 20 * ROUNDS; i++)
        resume(coroutines);
}

static void copied()
{
    static char saved[2][STACK_BYTES];
    step = nest<6>;
    for (int i = 0; i < 2 * (ROUNDS + 1); i++) {
        memcpy(stack, saved[i % 2], sizeof stack);
        if (i < 2)
            prepare(&coroutines[i], (void (*)())repeat, i);
        resume(&coroutines[i % 2]);
        memcpy(saved[i % 2], stack, sizeof stack);
    }
}

/* The first thread's shadow shows the calls of the coroutine before. */
static void refilled()
{
    step = nest<6>;
    for (int i = 0; i < 2 * ROUNDS; i++) {
        pthread_t thread;
        prepare(coroutines, (void (*)())repeat, i % 2);
        CHECK_EQUAL(pthread_create(&thread, nullptr, resume, coroutines), 0);
        pthread_join(thread, nullptr);
        resume(coroutines);
    }
}
}

int main(int argc, char **argv)
{
    CHECK_EQUAL(argc, 2);
    auto is = [&](const char *way) { return strcmp(argv[1], way) == 0; };
    if (is("pushed") || is("cold"))
        catch_in(is("cold") ? throw_to_itself : try_checking);
    else
        (is("dead") ? dead : is("varying") ? varying : is("copied") ? copied : refilled)();
}
