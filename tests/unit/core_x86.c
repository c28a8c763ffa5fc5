/* How x86 instructions are described to the model of cycles, and the code generated for it. */
#include "collector/cycles_code.h"
#include "engine/x86/operation.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

enum {
    F = CORE_FLAGS,
    AX = CORE_FIRST_REGISTER,
    CX,
    DX,
    BX,
    X0 = AX + 16,
    X1,
    X2
};

#define BYTES(text) text, sizeof(text) - 1

static const struct {
    const char *text, *bytes;
    size_t length;
    struct core_operation expected;
} instructions[] = {
    // clang-format off
    {"add rax, rbx", BYTES("\x48\x01\xd8"),
     {CLASS_integer, .sources = {AX, BX}, .results = {AX, F}, .is_fusible = true}},
    {"xor eax, eax", BYTES("\x31\xc0"), {CLASS_move, .results = {AX, F}}},
    {"mov al, bl", BYTES("\x88\xd8"), {CLASS_move, .sources = {AX, BX}, .results = {AX}}},
    {"cmove eax, ebx", BYTES("\x0f\x44\xc3"), {CLASS_shift, .sources = {AX, BX, F}, .results = {AX}}},
    {"cmp eax, [rbx + rcx]", BYTES("\x3b\x04\x0b"),
     {CLASS_integer, .sources = {AX}, .results = {F}, .address = {BX, CX}, .loads = true,
      .is_fusible = true}},
    {"movsxd rax, [rbx]", BYTES("\x48\x63\x03"),
     {CLASS_move, .results = {AX}, .address = {BX}, .loads = true}},
    {"inc dword [rax]", BYTES("\xff\x00"),
     {CLASS_integer, .results = {F}, .address = {AX}, .loads = true, .stores = true}},
    {"lock inc dword [rax]", BYTES("\xf0\xff\x00"),
     {CLASS_atomic, .results = {F}, .address = {AX}, .loads = true, .stores = true}},
    {"lea rax, [rbx + rcx + 1]", BYTES("\x48\x8d\x44\x0b\x01"),
     {CLASS_address, .sources = {BX, CX}, .results = {AX}}},
    {"push rbx", BYTES("\x53"), {CLASS_move, .sources = {BX}, .stores = true}},
    {"div rbx", BYTES("\x48\xf7\xf3"),
     {CLASS_divide_64, .sources = {BX, AX, DX}, .results = {AX, DX, F}}},
    {"nop [rax]", BYTES("\x0f\x1f\x00"), {.class = CLASS_move}},
    {"prefetcht0 [rax]", BYTES("\x0f\x18\x08"),
     {CLASS_move, .address = {AX}, .loads = true, .prefetches = true}},
    {"cvtsi2sd xmm0, eax", BYTES("\xf2\x0f\x2a\xc0"),
     {CLASS_convert, .sources = {X0, AX}, .results = {X0}, .vector_bytes = 8}},
    {"movsd xmm0, [rax]", BYTES("\xf2\x0f\x10\x00"),
     {CLASS_move, .results = {X0}, .address = {AX}, .vector_bytes = 16, .loads = true}},
    {"movd eax, xmm0", BYTES("\x66\x0f\x7e\xc0"),
     {CLASS_transfer, .sources = {X0}, .results = {AX}, .vector_bytes = 8}},
    {"vfmadd231pd ymm0, ymm1, ymm2", BYTES("\xc4\xe2\xf5\xb8\xc2"),
     {CLASS_float_fused, .sources = {X0, X1, X2}, .results = {X0}, .vector_bytes = 32}},
    {"vpxor ymm0, ymm1, ymm1", BYTES("\xc5\xf5\xef\xc1"),
     {CLASS_move, .results = {X0}, .vector_bytes = 32}},
    {"rep movsq", BYTES("\xf3\x48\xa5"),
     {CLASS_string_byte, CONTROL_ROUND, .loads = true, .stores = true}},
    {"rep ret", BYTES("\xf3\xc3"), {CLASS_move, .control = CONTROL_CALL}},
    {"call [rax]", BYTES("\xff\x10"), {CLASS_move, CONTROL_INDIRECT, .address = {AX}, .loads = true}},
    {"jne", BYTES("\x75\x00"), {CLASS_move, CONTROL_CONDITIONAL, .sources = {F}}},
    // clang-format on
};

enum {
    INSTRUCTION_COUNT = sizeof instructions / sizeof *instructions,
    CONTROL_COUNT = 4, /* the last ones */
};

static void describes_instructions(void **state)
{
    (void)state;
    int faults = 0;
    for (size_t i = 0; i < INSTRUCTION_COUNT; i++) {
        struct core_operation found =
            operation_analyse((const uint8_t *)instructions[i].bytes, instructions[i].length);
        for (size_t at = 0; at < sizeof found; at++) {
            uint8_t byte = ((uint8_t *)&found)[at];
            if (byte != ((const uint8_t *)&instructions[i].expected)[at])
                faults += printf("%s: byte %zu is %u\n", instructions[i].text, at, byte) > 0;
        }
    }
    assert_int_equal(faults, 0);
}

enum {
    PATHS = 300,
    LONGEST = 40,
    WORDS = 4,
    MOST_STEPS = 10 * LONGEST
};

static uint64_t seed = 1;

static uint32_t draw(uint32_t limit)
{
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(seed >> 33) % limit;
}

static struct core_path *draw_path(const struct core_model *model)
{
    struct core_item items[LONGEST];
    struct core_access accesses[LONGEST][2];
    uint64_t address = ((uint64_t)draw(2) << 40) + 0x400000 + draw(1 << 17);
    uint8_t count = (uint8_t)(1 + draw(draw(8) ? 8 : LONGEST));
    for (uint8_t i = 0; i < count; i++) {
        size_t choice = i + 1 == count ? INSTRUCTION_COUNT - 1 - draw(CONTROL_COUNT)
                        : draw(6)      ? draw(INSTRUCTION_COUNT - CONTROL_COUNT)
                                       : INSTRUCTION_COUNT - 1;
        const struct core_operation *operation = &instructions[choice].expected;
        for (int j = 0; j < 2; j++)
            accesses[i][j] = (struct core_access){(uint8_t)draw(WORDS), (uint8_t)(4 << draw(2)),
                                                  j || !operation->loads, 8 * (int)draw(3)};
        items[i] = (struct core_item){operation, accesses[i], operation->loads + operation->stores,
                                      i, address + 4 * i};
    }
    struct core_route route = {address, 4U * count, items, count, draw(2)};
    struct core_path *path = malloc(core_path_room(&route));
    core_path_plan(path, &route, model);
    return path;
}

struct side {
    struct core *core;
    uint64_t charges; /* a hash of all so far */
    uint64_t waits[MOST_STEPS];
};

static void charge(void *side, unsigned instruction, enum core_cause cause, uint64_t ticks)
{
    uint64_t *charges = &((struct side *)side)->charges;
    *charges = core_hash(*charges + 1) + (ticks << 16 | instruction << 8 | cause);
}

static void generated_code_gives_the_model_s_times(void **state)
{
    (void)state;
    struct core_model model;
    core_model_named(&model, 0);
    static struct side sides[2];
    size_t bytes = (core_bytes(&model) + 63) / 64 * 64;
    for (int i = 0; i < 2; i++) {
        sides[i].core = memset(aligned_alloc(64, bytes), 0, bytes);
        core_init(sides[i].core, &model, charge, &sides[i]);
    }
    void *memory = mmap(NULL, CYCLES_CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(memory != MAP_FAILED);
    cycles_code_init(memory);
    struct core_path *paths[PATHS];
    core_runner *code[PATHS];
    for (int i = 0; i < PATHS; i++) {
        paths[i] = draw_path(&model);
        code[i] = cycles_code_make(sides[0].core, paths[i]);
        assert_true(code[i] != core_run);
    }
    for (uint32_t round = 0, at = 0; round < 200000; round++) {
        at = draw(50) ? at / 6 * 6 + (at + 1) % 6 : draw(PATHS);
        uint64_t record[WORDS] = {0, 0x7ffc0000 + 4 * draw(8), 0x1000000 + 16 * round,
                                  0x20000000 + 8 * draw(draw(20) ? 1000 : 1 << 22)};
        uint64_t target = draw(10) ? at : round;
        for (int i = 0; i < 2; i++) {
            sides[i].core->target = core_target(target);
            (i ? code[at] : core_run)(sides[i].core, record, sides[i].waits, paths[at]);
        }
        assert_int_equal(sides[0].core->retirement, sides[1].core->retirement);
    }
    assert_int_equal(sides[0].charges, sides[1].charges);
    assert_memory_equal(sides[0].waits, sides[1].waits, sizeof sides[0].waits);
    for (int i = 0; i < PATHS; i++)
        free(paths[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(describes_instructions),
#ifdef __x86_64__
        cmocka_unit_test(generated_code_gives_the_model_s_times),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
