/* Addresses and literals are those of the program's own code, near or far from any copy of it. */
#include "../guest.h"

void gather(uint64_t results[8]);
extern uint64_t literal[2], gather_end[];
ASSEMBLY("gather: adr x16, literal; adrp x18, literal; stp x16, x18, [x0]\n"
         "  ldr x15, literal; ldrsw x1, literal; stp x15, x1, [x0, 16]\n"
         "  ldr q16, literal; str q16, [x0, 32]; prfm pldl1keep, literal\n"
         "  ldr w17, literal; ldr s0, literal; fmov w1, s0; stp x17, x1, [x0, 48]; ret\n"
         ".balign 8; literal: .quad 0, 0; gather_end:");

static void check_at(char *place)
{
    char *code = place + (uintptr_t)gather % 8;
    size_t bytes = (char *)gather_end - (char *)gather;
    uint64_t *copy = (uint64_t *)(code + bytes) - 2, results[8];
    memcpy(code, gather, bytes);
    announce_code(code, bytes);
    for (uint64_t value = 0x1122334499887766; value % 4 != 1; value++) {
        copy[0] = value, copy[1] = ~value;
        ((void (*)(uint64_t *))code)(results);
        uint64_t page = ((uintptr_t)code + 4) / 4096 + (uintptr_t)literal / 4096 -
                        ((uintptr_t)gather + 4) / 4096;
        const uint64_t expected[] = {(uintptr_t)copy, page * 4096,    value,
                                     (int32_t)value,  value,          ~value,
                                     (uint32_t)value, (uint32_t)value};
        for (int i = 0; i < 8; i++)
            CHECK_EQUAL(results[i], expected[i]);
    }
}

int main(void)
{
    check_at(map_pages(1, READ_WRITE_EXECUTE));
    check_at(
        mmap((void *)0x1234560000, PAGE, READ_WRITE_EXECUTE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}
