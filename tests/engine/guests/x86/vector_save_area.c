/* Whatever the mask asks for, xsave and xrstor keep to the size that CPUID gives, and to the parts
 * that xgetbv names. The dynamic linker relies on that. */
#include "../guest.h"

#include <cpuid.h>

enum {
    X87_POINTER_AT = 8,
    XMM0_AT = 160,
    PARTS_AT = 512
};

static const uint64_t all_parts = 0x12345678ffffffff;
static _Alignas(64) __thread char in_thread[4 * PAGE];
static _Alignas(64) char in_data[4 * PAGE];
static char *volatile read_only;

/* Saves with the carry set, clears xmm0, and restores. `setup` may take the area from %rdi. */
#define ROUND_TRIP(area, setup, save, restore)                                                     \
    do {                                                                                           \
        uint64_t rax = all_parts, rdx = all_parts, value = 0x2a00 + __LINE__;                      \
        bool carry;                                                                                \
        __asm__ volatile("movq %[value], %%xmm0;" setup "; stc;" save                              \
                         "; pxor %%xmm0, %%xmm0;" restore "; movq %%xmm0, %[value]"                \
                         : "+a"(rax), "+d"(rdx), [value] "+S"(value), "=@ccc"(carry)               \
                         : "D"(area), "m"(in_data)                                                 \
                         : "rcx", "r10", "r11", "xmm0", "memory");                                 \
        CHECK(rax == all_parts && rdx == all_parts && carry);                                      \
        check_area(area, value, 0x2a00 + __LINE__);                                                \
    } while (0)

static uint64_t word_at(const char *place)
{
    uint64_t word;
    memcpy(&word, place, sizeof word);
    return word;
}

static void check_area(const char *area, uint64_t restored, uint64_t saved)
{
    uint32_t parts, high;
    __asm__("xgetbv" : "=a"(parts), "=d"(high) : "c"(0));
    CHECK_EQUAL(restored, saved);
    CHECK_EQUAL(word_at(area + XMM0_AT), saved);
    CHECK_EQUAL(word_at(area + PARTS_AT) & ~(uint64_t)parts, 0);
}

static void allow_writing(int number, siginfo_t *info, void *context)
{
    CHECK_EQUAL(REGISTER(context, RAX), all_parts);
    CHECK(REGISTER(context, EFL) & 1);
    CHECK_EQUAL(mprotect(read_only, 4UL * PAGE, READ_WRITE), 0);
    read_only = NULL;
}

/* The wide form keeps all of the address of the latest x87 instruction. AMD's processors move that
 * only while an exception is pending. */
static void check_wide_form(char *area)
{
    const uint64_t pending_exception = 0x0081037e, address = 0xffff923456789abc;
    memcpy(area, &pending_exception, sizeof pending_exception);
    memcpy(area + X87_POINTER_AT, &address, sizeof address);
    area[PARTS_AT] |= 1;
    __asm__ volatile("xrstor64 (%0); movq $0, 8(%0); xsave64 (%0); fninit"
                     :
                     : "r"(area), "a"(1), "d"(0)
                     : "memory");
    CHECK_EQUAL(word_at(area + X87_POINTER_AT), address);
}

int main(void)
{
    unsigned size, ignored;
    __cpuid_count(0xd, 0, ignored, size, ignored, ignored);
    char *pages = map_pages(5, READ_WRITE);
    CHECK_EQUAL(mprotect(pages + 4L * PAGE, PAGE, PROT_NONE), 0);
    char *tight = pages + ((4 * PAGE - size) & ~63U);
    if (cpu_has(" avx512f "))
        __asm__ volatile("vpternlogd $255, %zmm31, %zmm31, %zmm31");

    ROUND_TRIP(tight, "", "xsave (%%rdi)", "xrstor (%%rdi)");
    ROUND_TRIP(tight, "mov %%rdi, %%rcx; sub %%rax, %%rcx", "xsave64 (%%rcx,%%rax)",
               "xrstor64 (%%rcx,%%rdx)");
    ROUND_TRIP(tight, "lea -80(%%rdi), %%r10; mov $2, %%r11", "xsave 64(%%r10,%%r11,8)",
               "xrstor 80(%%r10)");
    ROUND_TRIP(in_data, "", "xsave in_data(%%rip)", "xrstor in_data(%%rip)");
    ROUND_TRIP(in_thread, "mov %%rdi, %%rcx; sub %%fs:0, %%rcx", "xsave %%fs:(%%rcx)",
               "xrstor %%fs:(%%rcx)");
    check_wide_form(tight);

    read_only = map_pages(4, PROT_READ);
    on_signal(SIGSEGV, allow_writing, 0);
    char *area = read_only;
    ROUND_TRIP(area, "", "xsave (%%rdi)", "xrstor (%%rdi)");
    CHECK(!read_only);
}
