/* Threads add to counters with exclusive loads and stores, in plain and odd sequences, under a
 * timer's signals. */
#include "../guest.h"

void plain(void *), stolen(void *), in_bytes(void *), of_pairs(void *), by_comparing(void *),
    stores_elsewhere(void *), changes_base(void *);
long without_load(void *);
ASSEMBLY(
    "plain: ldaxr x1, [x0]; add x1, x1, 1; stlxr w2, x1, [x0]; cbnz w2, plain; ret\n"
    "stolen: mov x18, x0; mov x16, 1\n"
    "1: ldxr x14, [x18]; add x17, x14, x16; stxr w15, x17, [x18]; cbnz w15, 1b; ret\n"
    "in_bytes: ldxrh w16, [x0]; add w16, w16, 1; stxrh w17, w16, [x0]; cbnz w17, in_bytes; ret\n"
    "of_pairs: ldxp x1, x15, [x0]; add x1, x1, 1; sub x15, x15, 1; tbz x1, 0, 1f\n"
    "1: stxp w2, x1, x15, [x0]; cbnz w2, of_pairs; ret\n"
    "by_comparing: ldr x16, [x0]; add x17, x16, 1\n"
    "1: ldxr x1, [x0]; cmp x1, x16; b.ne by_comparing; stxr w15, x17, [x0]; cbnz w15, 1b; ret\n"
    "stores_elsewhere: ldxr x16, [x0]; add x1, x16, 1; tbz x16, 0, 1f\n"
    "  stxr w2, x1, [x0]; cbnz w2, stores_elsewhere; ret\n"
    "1: stxr w15, x1, [x0]; cbnz w15, stores_elsewhere; ret\n"
    "changes_base: mov x1, x0; ldxr x1, [x1]; add x1, x1, 1; b 1f\n"
    "1: stxr w2, x1, [x0]; cbnz w2, changes_base; ret\n"
    "without_load: ldxr x1, [x0]; clrex; stxr w2, xzr, [x0]; mov w0, w2; ret");

static void (*const adders[])(void *) = {plain,        stolen,           in_bytes,    of_pairs,
                                         by_comparing, stores_elsewhere, changes_base};

enum {
    THREADS = 3,
    ROUNDS = 20000,
    ADDERS = sizeof adders / sizeof *adders
};

static _Alignas(16) long counters[ADDERS][2];

static void *add(void *unused)
{
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < ADDERS; i++)
            adders[i](counters[i]);
    return NULL;
}

static void handler(int number, siginfo_t *info, void *context)
{
}

int main(void)
{
    pthread_t threads[THREADS];
    on_signal(SIGALRM, handler, SA_RESTART);
    tick_every(5000);
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(add, NULL);
    for (int i = 0; i < THREADS; i++)
        join_thread(threads[i]);
    CHECK_EQUAL(without_load(counters), 1);
    for (int i = 0; i < ADDERS; i++) {
        CHECK_EQUAL(counters[i][0], THREADS * ROUNDS);
        CHECK_EQUAL(counters[i][1], adders[i] == of_pairs ? -THREADS * ROUNDS : 0);
    }
}
