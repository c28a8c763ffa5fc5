/* Functions that are entered and left in other ways than by a call and its return. The argument
 * names the way. Prints the path of the perf map that names the generated code. */
#include "../subject.h"

SPENDER(work);
SPENDER(afterwards);

#define FUNCTION(name, code)                                                                       \
    ASSEMBLY(".type " #name ", @function;" #name ":" code ";.size " #name ", . - " #name)

void through_retpoline(long rounds, void (*function)(long));
FUNCTION(through_retpoline, "call 2f; 1: pause; jmp 1b; 2: mov %rsi, (%rsp); ret");

/* As in V8, the callee pops its arguments: the depth, and a word that keeps the stack aligned. */
#define POPPER(name, callee, finish, leave)                                                        \
    FUNCTION(name, "push %rbp; mov 16(%rsp), %rax; dec %rax; js 1f; push %rax; push %rax;"         \
                   "call " #callee "; 1: mov $7, %edi; call " #finish "; pop %rbp;" leave)
POPPER(ping, pong, work, "ret $16");
POPPER(pong, ping, afterwards, "ret $16");
/* V8's builtins and SBCL move the return address instead. */
POPPER(tick, tock, work, "pop %rcx; add $16, %rsp; push %rcx; ret");
POPPER(tock, tick, afterwards,
       "pop %rcx; lea 16(%rsp), %rax; push %rcx; mov %rcx, -8(%rax);"
       "sub $8, %rax; mov %rax, %rsp; ret");
void start_popping(long depth, void (*first)(void)), ping(void), tick(void);
FUNCTION(start_popping, "push %rbp; push %rdi; push %rdi; call *%rsi; mov $100, %edi; call work;"
                        "pop %rbp; ret");

/* A virtual machine, which runs from a copy. It works through r12, and afterwards through r13. */
extern const char interpreter[], method[], thrower[], catcher[], machine_end[];
ASSEMBLY("interpreter: push %r12; push %r13; push %r14; push %rbx; push %rbx; mov %rdi, %r12; mov "
         "%rsi, %r13;"
         "  mov $10, %r14d;"
         "1: lea 2f(%rip), %rax; push %rax; lea method(%rip), %rax; jmp *%rax;"
         "2: call catcher; call 3f; mov $7, %edi; call *%r13; dec %r14; jnz 1b;"
         "  pop %rbx; pop %rbx; pop %r14; pop %r13; pop %r12; ret;"
         /* As in Guile, a call's return address is kept off the stack. */
         "3: pop %rbx; mov $9, %edi; call *%r13; lea 4f(%rip), %rax; jmp *%rax;"
         "4: push %rbx; ret;"
         /* Entered by a jump, it returns to an address that no call has left. */
         "method: mov $100, %edi; call *%r12; ret;"
         /* It drops its own frame, and jumps to its caller's handler. */
         "thrower: mov $200, %edi; call *%r12; pop %rax; inc %rax; jmp *%rax;"
         "catcher: call thrower; int3; mov $300, %edi; call *%r12; ret;"
         "machine_end:");

static void run_machine(void)
{
    const char *starts[] = {interpreter, method, thrower, catcher, machine_end};
    const char *names[] = {"Interpreter", "Method", "Thrower", "Catcher"};
    char *code = map_pages(1, READ_WRITE_EXECUTE), path[64];
    memcpy(code, interpreter, (size_t)(machine_end - interpreter));
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    for (int i = 0; i < 4; i++)
        fprintf(map, "%lx %lx %s\n", (long)code + (starts[i] - interpreter),
                starts[i + 1] - starts[i], names[i]);
    fclose(map);
    puts(path);
    ((void (*)(void (*)(long), void (*)(long)))code)(work, afterwards);
}

/* As in Go, a function on the system's stack copies the goroutine's to a new place. */
enum {
    STACK_BYTES = 1 << 16
};

char *system_stack, *goroutine_stack, *goroutine_pointer;
void start_goroutine(void (*function)(void), char *top), more_stack(void);
FUNCTION(start_goroutine, "push %rbx; mov %rsp, system_stack(%rip); mov %rsi, %rsp; call *%rdi;"
                          "mov system_stack(%rip), %rsp; pop %rbx; ret");
FUNCTION(more_stack, "mov %rsp, goroutine_pointer(%rip); mov system_stack(%rip), %rsp;"
                     "call move_stack; mov goroutine_pointer(%rip), %rsp; pop %rax; jmp *%rax");

void move_stack(void)
{
    char *new_stack = map_pages(STACK_BYTES / PAGE, READ_WRITE);
    memcpy(new_stack, goroutine_stack, STACK_BYTES);
    goroutine_pointer += new_stack - goroutine_stack;
    goroutine_stack = new_stack;
}

static NOINLINE void grow(int depth)
{
    if (depth % 5 == 0)
        more_stack();
    depth ? grow(depth - 1) : work(100);
    afterwards(7);
}

static NOINLINE void goroutine(void)
{
    grow(20);
    work(200);
}

int main(int argc, char **argv)
{
    CHECK_EQUAL(argc, 2);
    if (strcmp(argv[1], "machine") == 0)
        run_machine();
    for (int i = 0; i < 10 && strcmp(argv[1], "retpoline") == 0; i++)
        through_retpoline(100, work);
    for (int i = 0; i < 10 && strcmp(argv[1], "popping") == 0; i++)
        start_popping(8, ping);
    for (int i = 0; i < 10 && strcmp(argv[1], "moving") == 0; i++)
        start_popping(8, tick);
    if (strcmp(argv[1], "moved") == 0) {
        goroutine_stack = map_pages(STACK_BYTES / PAGE, READ_WRITE);
        start_goroutine(goroutine, goroutine_stack + STACK_BYTES);
    }
    afterwards(5);
}
