/* Generated code stores through registers, mostly to data and now and then into its own next
 * instructions. Its flags must survive, also where only the changed code reads them. */
#include "../guest.h"

typedef long storer(void *place, long value);

static char *code;

static storer *load(const char *bytes, size_t count)
{
    code = memcpy(map_pages(1, READ_WRITE_EXECUTE), bytes, count);
    return (storer *)(uintptr_t)code;
}

#define LOAD(text) load(text, sizeof(text))

/* The code stores 4 bytes of its value at its place, and returns the constant at `constant_at`. */
static void check_store(storer *run, size_t constant_at)
{
    long data[4] = {0}, constant = 0;
    for (long round = 1; round <= 30; round++) {
        bool hits = round % 10 == 0;
        constant = hits ? round : constant;
        CHECK_EQUAL(run(hits ? code + constant_at : (char *)&data[2], round), constant);
    }
    CHECK_EQUAL(data[2], 29);
}

#define RETURN_CONSTANT "\xb8\x00\x00\x00\x00\xc3"

/* A private page of a file still shows what is stored through a shared one. */
static void check_store_through_file(void)
{
    static const char bytes[PAGE] = "\x89\x37" RETURN_CONSTANT;
    int file = memfd_create("code", 0);
    CHECK_EQUAL(write(file, bytes, sizeof bytes), PAGE);
    code = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, file, 0);
    check_store((storer *)(uintptr_t)mmap(NULL, PAGE, READ_WRITE_EXECUTE, MAP_PRIVATE, file, 0), 3);
}

int main(void)
{
    check_store_through_file();
    /* mov %esi, (%rdi) */
    check_store(LOAD("\x89\x37" RETURN_CONSTANT), 3);
    /* mov %rdi, %rax; mov %esi, (%rax) */
    check_store(LOAD("\x48\x89\xf8\x89\x30" RETURN_CONSTANT), 6);
    /* lea -8(%rdi), %rax; jmp 1f; 1: mov %esi, 8(%rax) */
    check_store(LOAD("\x48\x8d\x47\xf8\xeb\x00\x89\x70\x08" RETURN_CONSTANT), 10);
    /* lea 8(%rdi), %r11; jmp 1f; 1: mov %esi, -8(%r11) */
    check_store(LOAD("\x4c\x8d\x5f\x08\xeb\x00\x41\x89\x73\xf8" RETURN_CONSTANT), 11);
    /* mov %esi, 64(%rdi) is the second store of its base, after orl $0, (%rdi) */
    storer *run = LOAD("\x83\x0f\x00\x89\x77\x40" RETURN_CONSTANT);
    memcpy(code + 128, code, 16);
    CHECK_EQUAL(((storer *)(uintptr_t)(code + 128))(code + 128 + 7 - 64, 5), 5);
    CHECK_EQUAL(run(code + 512, 6), 0);

    /* mov %rsp, %rdx; mov %rdi, %rsp; jmp 1f; 1: pop %rax; push %rsi; movabs $0, %rax;
     * mov %rdx, %rsp; ret */
    run = LOAD("\x48\x89\xe2\x48\x89\xfc\xeb\x00\x58\x56\x48\xb8\0\0\0\0\0\0\0\0\x48\x89\xd4\xc3");
    CHECK_EQUAL(run(code + 2048, 7), 0);
    CHECK_EQUAL(run(code + 12, 8), 8);

    /* mov $0, %eax; cmp $3, %rsi; jmp 1f; 1: xor %eax, %eax; nop; ret. Then `sete %al` is at 1. */
    run = LOAD("\xb8\0\0\0\0\x48\x83\xfe\x03\xeb\x00\x31\xc0\x90\xc3");
    for (int round = 0; round < 3; round++)
        CHECK_EQUAL(run(NULL, 3), 0);
    memcpy(code + 11, "\x0f\x94\xc0", sizeof "\x0f\x94\xc0" - 1);
    CHECK_EQUAL(run(NULL, 3), 1);
    CHECK_EQUAL(run(NULL, 4), 0);
}
