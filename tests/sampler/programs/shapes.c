/* Stacks that are hard to unwind, each for 0.15 s of CPU time: `shapes MODE`. "briefly" takes
 * 0.5 ms. */
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noipa))

static volatile long sink;
static clock_t end;

static int goes_on(void)
{
    return clock() < end;
}

OWN_FRAME static void burn(void)
{
    while (goes_on())
        for (int i = 0; i < 100000; i++)
            sink++;
}

OWN_FRAME static void handler(int number)
{
    burn();
    sink += number;
}

OWN_FRAME static void variable_frame(size_t bytes)
{
    /* The kernel's copy of a stack ends at the first page that was never touched. */
    explicit_bzero(alloca(bytes), bytes);
    burn();
    sink++;
}

OWN_FRAME static void fixed_frame(void)
{
    char buffer[40000];
    explicit_bzero(buffer, sizeof buffer);
    burn();
    sink++;
}

/* Keeps no frame pointer in any build. */
OWN_FRAME __attribute__((optimize("omit-frame-pointer"))) static void bare_frame(void)
{
    variable_frame(200000);
    sink++;
}

OWN_FRAME static void hidden_frame(void)
{
    bare_frame();
    sink++;
}

OWN_FRAME static long fibonacci(int n) /* NOLINT(misc-no-recursion) */
{
    long sum = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    sink = sum;
    return sum;
}

OWN_FRAME static void call_library(const char *path)
{
    void (*run)(void (*)(void)) =
        (void (*)(void (*)(void)))dlsym(dlopen(path, RTLD_NOW), "in_library");
    run(burn);
    sink++;
}

static const char *unpack(const char *library)
{
    static char path[64];
    int memory = memfd_create("unpacked", 0);
    sendfile(memory, open(library, O_RDONLY), NULL, 1 << 24);
    snprintf(path, sizeof path, "/proc/self/fd/%d", memory);
    return path;
}

/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const char framed_code[16] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
/* sub $8, %rsp; call *%rdi; add $8, %rsp; ret */
static const char trampoline_code[16] = "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3";

/* The return address then follows a call of this function, not of that code. */
OWN_FRAME static void jump_to(void *code)
{
    ((void (*)(void (*)(void)))code)(burn);
}

/* From a file in memory, as JIT compilers run code that they write through another mapping. */
OWN_FRAME static void call_generated_code(const char *code, int from_file)
{
    int file = from_file ? memfd_create("code", 0) : -1;
    sink += ftruncate(file, 4096);
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                      from_file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, file, 0);
    memcpy(page, code, sizeof framed_code);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 100 replaced\n%lx 8 JS:*compiled a.js:1\n", (long)page, (long)page);
    fclose(map);
    puts(path);
    jump_to(page);
    sink++;
}

OWN_FRAME static void touch_pages(void)
{
    char *pages =
        mmap(NULL, 2000 * 4096UL, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, 2000 * 4096UL, MADV_NOHUGEPAGE);
    for (long i = 0; i < 2000; i++)
        pages[i * 4096] = 1;
}

OWN_FRAME static void format_numbers(void)
{
    char text[64];
    while (goes_on())
        for (long i = 0; i < 20000; i++)
            sink += snprintf(text, sizeof text, "%ld %lx", i, i);
}

/* Each nap is a switch to another thread, and each child ends long before its first sample. */
OWN_FRAME static void work_in_bursts(int in_children)
{
    for (int i = 0; in_children ? i < 1500 : goes_on(); i++) {
        if (in_children && fork() == 0) {
            end = CLOCKS_PER_SEC / 5000;
            burn();
            _exit(0);
        }
        sink += in_children ? wait(NULL) : usleep(1);
    }
}

int main(int argc, char **argv)
{
    end = clock() + CLOCKS_PER_SEC * 15 / 100;
    if (strcmp(argv[1], "briefly") == 0) {
        end = clock() + CLOCKS_PER_SEC / 2000;
        burn();
    } else if (strcmp(argv[1], "signal") == 0) {
        signal(SIGUSR1, handler);
        raise(SIGUSR1);
    } else if (strcmp(argv[1], "alloca") == 0) {
        variable_frame(strtoul(argv[2], NULL, 10));
    } else if (strcmp(argv[1], "library") == 0) {
        call_library(argv[argc - 1]);
    } else if (strcmp(argv[1], "generated") == 0) {
        call_generated_code(framed_code, argc > 2);
    } else if (strcmp(argv[1], "trampoline") == 0) {
        call_generated_code(trampoline_code, 0);
    } else if (strcmp(argv[1], "unpacked") == 0) {
        call_library(unpack(argv[argc - 1]));
    } else if (strcmp(argv[1], "array") == 0) {
        fixed_frame();
    } else if (strcmp(argv[1], "bursts") == 0) {
        work_in_bursts(argc > 2);
    } else if (strcmp(argv[1], "mixed") == 0) {
        hidden_frame();
    } else if (strcmp(argv[1], "faults") == 0) {
        touch_pages();
    } else if (strcmp(argv[1], "formatting") == 0) {
        format_numbers();
    }
    while (strcmp(argv[1], "recursion") == 0 && goes_on())
        fibonacci(33);
    return 0;
}
