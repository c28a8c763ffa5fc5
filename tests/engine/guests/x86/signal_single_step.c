/* With the trap flag set, SIGTRAP comes after every instruction and names the next. */
#include "../guest.h"

void stepped(void);
extern const char first_step[], after_jump[], in_loop[], callee[], after_call[], last_step[];

ASSEMBLY(".type stepped, @function; stepped:"
         "mov $2, %ecx; pushf; orl $0x100, (%rsp); popf;"
         "jmp first_step; ud2;"
         "first_step: mov $0x12345678, %eax; jmp after_jump; ud2;"
         "after_jump: nop;"
         "in_loop: dec %ecx; jnz in_loop;"
         "call callee;"
         "after_call: pushf; andl $~0x100, (%rsp); popf;"
         "last_step: ret; .size stepped, . - stepped;"
         ".type callee, @function; callee: ret; .size callee, . - callee");

static const char *volatile steps[32];
static volatile size_t step_count;

static void on_step(int number, siginfo_t *info, void *context)
{
    CHECK_EQUAL(info->si_code, TRAP_TRACE);
    CHECK(step_count < 32);
    steps[step_count++] = (const char *)PC(context);
}

static void count_step(int number, siginfo_t *info, void *context)
{
    step_count++;
}

/* Each round of a `rep` is a step. */
static void step_through_rounds(size_t rounds)
{
    static char bytes[1000];
    char *next = bytes;
    size_t left = rounds;
    on_signal(SIGTRAP, count_step, 0);
    step_count = 0;
    __asm__ volatile("add $-128, %%rsp; pushf; orl $0x100, (%%rsp); popf; nop; rep stosb;"
                     "pushf; andl $~0x100, (%%rsp); popf; sub $-128, %%rsp"
                     : "+D"(next), "+c"(left)
                     :
                     : "memory", "cc");
    CHECK_EQUAL(step_count, rounds + 4);
}

int main(void)
{
    const char *const expected[] = {first_step,  first_step + 5, after_jump,     in_loop,
                                    in_loop + 2, in_loop,        in_loop + 2,    in_loop + 4,
                                    callee,      after_call,     after_call + 1, last_step - 1,
                                    last_step};
    on_signal(SIGTRAP, on_step, 0);
    for (int round = 0; round < 3; round++) {
        step_count = 0;
        stepped();
        CHECK_EQUAL(step_count, sizeof expected / sizeof *expected);
        for (size_t i = 0; i < step_count; i++)
            CHECK_EQUAL(steps[i], expected[i]);
    }
    step_through_rounds(1);
    step_through_rounds(200);
    step_through_rounds(1000);
    return 0;
}
