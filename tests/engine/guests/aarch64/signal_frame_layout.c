/* A frame has its records, a frame record for unwinders, and the return that they know. */
#include "../guest.h"

static char *page;

static void *find_record(void *context, uint32_t magic)
{
    struct _aarch64_ctx *head = (void *)MACHINE(context).__reserved;
    while (head->magic && head->magic != magic)
        head = (void *)((char *)head + head->size);
    CHECK_EQUAL(head->magic, magic);
    return head;
}

static void handler(int number, siginfo_t *info, void *context)
{
    const uint32_t *restorer = __builtin_return_address(0);
    const uint64_t *frame_record = *(uint64_t **)__builtin_frame_address(0);
    struct fpsimd_context *vectors = find_record(context, FPSIMD_MAGIC);
    CHECK_EQUAL((char *)context - (char *)info, sizeof *info);
    CHECK(restorer[0] == 0xd2801168 && restorer[1] == 0xd4000001);
    CHECK(frame_record[0] == MACHINE(context).regs[29] &&
          frame_record[1] == MACHINE(context).regs[30]);
    CHECK_EQUAL(vectors->vregs[20], 5);
    vectors->vregs[20] = 6;
    vectors->fpcr |= 1 << 22;
    mprotect(page, PAGE, READ_WRITE);
}

int main(void)
{
    uint64_t value, control;
    page = map_pages(1, PROT_READ);
    on_signal(SIGSEGV, handler, 0);
    __asm__ volatile("mov %0, 5; fmov d20, %0; str %0, [%2]; fmov %0, d20; mrs %1, fpcr"
                     : "=&r"(value), "=r"(control)
                     : "r"(page)
                     : "v20", "memory");
    CHECK_EQUAL(value, 6);
    CHECK_EQUAL(control, 1 << 22);
}
