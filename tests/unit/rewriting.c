/* The x86 decoder and rewriter on instructions that this processor need not have. An instruction
 * and its rewritten form are both decoded by Zydis and run on a model, and must do the same. */
#include "base/memory.h"
#include "engine/x86/rewrite.h"

#include <Zydis/Zydis.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

struct code_cache code_cache;
struct recording_session *session;
struct recording_settings settings;

static uint8_t code[256];
static uint64_t seed;

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U + 1;
    return hash ^ hash >> 29;
}

static uint64_t any(void)
{
    return mix(mix(0, ++seed), 0);
}

#define ONE_OF(...) ((const uint8_t[]){__VA_ARGS__}[any() % sizeof((const uint8_t[]){__VA_ARGS__})])

/* Moves and `lea` have their real meaning. Any other instruction gives a hash of its operation and
 * inputs, which also goes into `effects`. */
struct machine {
    uint64_t registers[REGISTER_COUNT];
    uint64_t effects;
    struct cpu cpu;
    bool is_host; /* then GS leads to THREAD_BYTES past `cpu` */
};

struct step {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    uint64_t pc;
};

static bool decode_step(const uint8_t *bytes, size_t length, uint64_t pc, struct step *step)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    step->pc = pc;
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, bytes, length, &step->instruction, step->operands));
}

static uint64_t *general(struct machine *machine, ZydisRegister name)
{
    name = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    bool is_general = name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15;
    return is_general ? &machine->registers[name - ZYDIS_REGISTER_RAX] : NULL;
}

static uint64_t register_value(struct machine *machine, const struct step *step, ZydisRegister name)
{
    if (name == ZYDIS_REGISTER_RIP || name == ZYDIS_REGISTER_EIP)
        return step->pc + step->instruction.length;
    return general(machine, name) ? *general(machine, name) : name ? mix(0, name) : 0;
}

static uint64_t address_of(struct machine *machine, const struct step *step,
                           const ZydisDecodedOperand *operand)
{
    /* Zydis 4.0 misreads a SIB that has no base, under a 32-bit address and REX.B. */
    const ZydisDecodedInstructionRaw *raw = &step->instruction.raw;
    bool lacks_base = operand->mem.base == ZYDIS_REGISTER_R13D && raw->modrm.mod == 0;
    int64_t displacement = lacks_base ? raw->disp.value : operand->mem.disp.value;
    uint64_t address = (lacks_base ? 0 : register_value(machine, step, operand->mem.base)) +
                       register_value(machine, step, operand->mem.index) * operand->mem.scale +
                       (uint64_t)displacement;
    bool is_stack = operand->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT &&
                    operand->mem.segment == ZYDIS_REGISTER_SS;
    if (step->instruction.address_width == 32 && !is_stack)
        address = (uint32_t)address;
    /* No prefix moves the destination of this one, though Zydis says so. */
    bool is_flat = step->instruction.mnemonic == ZYDIS_MNEMONIC_MOVDIR64B &&
                   operand->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT;
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN || is_flat)
        return address;
    if (operand->mem.segment == ZYDIS_REGISTER_GS)
        return address +
               (machine->is_host ? (uint64_t)&machine->cpu + THREAD_BYTES : machine->cpu.gs_base);
    return address + (operand->mem.segment == ZYDIS_REGISTER_FS ? machine->cpu.fs_base : 0);
}

static uint64_t *state_word(struct machine *machine, uint64_t address)
{
    return address - (uint64_t)&machine->cpu < sizeof machine->cpu ? (uint64_t *)address : NULL;
}

static uint64_t value_of(struct machine *machine, const struct step *step,
                         const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return register_value(machine, step, operand->reg.value);
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
        return operand->imm.value.u;
    uint64_t address = address_of(machine, step, operand);
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
        return address;
    return state_word(machine, address) ? *state_word(machine, address) : mix(1, address);
}

static bool run_move(struct machine *machine, const struct step *step)
{
    const ZydisDecodedOperand *to = &step->operands[0];
    ZydisMnemonic mnemonic = step->instruction.mnemonic;
    if ((mnemonic != ZYDIS_MNEMONIC_MOV && mnemonic != ZYDIS_MNEMONIC_LEA) || to->size < 32)
        return false;
    uint64_t *place = to->type == ZYDIS_OPERAND_TYPE_REGISTER
                          ? general(machine, to->reg.value)
                          : state_word(machine, address_of(machine, step, to));
    uint64_t value = value_of(machine, step, &step->operands[1]);
    if (place)
        *place = to->size == 32 ? (uint32_t)value : value;
    return place;
}

static void run_step(struct machine *machine, const struct step *step)
{
    const ZydisDecodedInstruction *instruction = &step->instruction;
    if (instruction->mnemonic == ZYDIS_MNEMONIC_NOP || run_move(machine, step))
        return;
    uint64_t hash = mix(instruction->mnemonic, instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK);
    hash = mix(mix(hash, instruction->avx.mask.mode), instruction->avx.broadcast.mode);
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const ZydisDecodedOperand *operand = &step->operands[i];
        bool is_register = operand->type == ZYDIS_OPERAND_TYPE_REGISTER;
        if (is_register && ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_IP)
            continue;
        bool is_output = is_register && general(machine, operand->reg.value) &&
                         operand->actions == ZYDIS_OPERAND_ACTION_WRITE && operand->size >= 32;
        bool is_lea = instruction->mnemonic == ZYDIS_MNEMONIC_LEA;
        unsigned size = is_lea ? instruction->operand_width : operand->size;
        hash = mix(mix(hash, size), is_output ? 0 : value_of(machine, step, operand));
    }
    machine->effects = mix(machine->effects, hash);
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const ZydisDecodedOperand *operand = &step->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && general(machine, operand->reg.value) &&
            operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            *general(machine, operand->reg.value) = mix(hash, i);
    }
}

static void require(bool holds, const char *what, const struct instruction *instruction)
{
    char text[3 * LONGEST_INSTRUCTION + 1];
    for (size_t i = 0; !holds && i < instruction->form->length; i++)
        snprintf(text + 3 * i, 4, " %02x", instruction->bytes[i]);
    if (!holds)
        fail_msg("%s:%s (%s) at %#lx", what, text, instruction->form->mnemonic, instruction->pc);
}

/* Runs what `rewrite` emits, from the guest's state. Returns the guest's state after it, and the
 * real r11. */
static struct machine run_rewritten(void (*rewrite)(struct builder *, const struct instruction *),
                                    const struct instruction *instruction, struct machine host,
                                    uint64_t *r11)
{
    bool logs = any() % 2;
    settings.site_counters = logs;
    struct emitter emitter = {code};
    struct builder builder = {.e = &emitter, .held = ONE_OF(0, logs ? R9 : 0, R10, R11)};
    uint64_t tally = any(), cursor = any();
    host.is_host = true;
    memcpy(host.cpu.registers, host.registers, sizeof host.registers);
    host.registers[R11] = builder.held == 0 ? any() : host.registers[builder.held];
    host.registers[R10] = tally;
    if (logs)
        host.registers[R9] = cursor;
    rewrite(&builder, instruction);

    struct step step;
    for (const uint8_t *at = code; at < emitter.at; at += step.instruction.length) {
        require(decode_step(at, (size_t)(emitter.at - at), (uint64_t)at, &step), "invalid code",
                instruction);
        run_step(&host, &step);
    }
    *r11 = host.registers[R11];
    require(host.registers[R10] == tally, "the tally is lost", instruction);
    require(!logs || host.registers[R9] == cursor, "the log is lost", instruction);
    require(builder.held == 0 || *r11 == host.cpu.registers[builder.held],
            "r11 is not the copy that it is said to be", instruction);
    for (int taken = logs ? R9 : R10; taken <= R11; taken++)
        host.registers[taken] = host.cpu.registers[taken];
    return host;
}

static bool same(const struct machine *a, const struct machine *b)
{
    return a->effects == b->effects && !memcmp(a->registers, b->registers, sizeof a->registers);
}

static void check_at(const struct instruction *instruction)
{
    const struct form *form = instruction->form;
    struct machine before = {.cpu = {.fs_base = any(), .gs_base = any()}};
    for (int i = 0; i < REGISTER_COUNT; i++)
        before.registers[i] = any();
    struct step step;
    require(decode_step(instruction->bytes, form->length, instruction->pc, &step),
            "the length is wrong", instruction);

    uint64_t r11;
    if (form->kind == FORM_PLAIN) {
        struct machine found = run_rewritten(rewrite_instruction, instruction, before, &r11);
        struct machine expected = before;
        run_step(&expected, &step);
        require(same(&found, &expected), "the copy does something else", instruction);
    } else {
        struct machine found = run_rewritten(rewrite_target, instruction, before, &r11);
        require(same(&found, &before) && r11 == value_of(&before, &step, &step.operands[0]),
                "the target is wrong", instruction);
    }
    for (unsigned i = 0; i < step.instruction.operand_count_visible && form->use; i++) {
        const ZydisDecodedOperand *operand = &step.operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.type != ZYDIS_MEMOP_TYPE_MEM)
            continue;
        struct machine found = run_rewritten(rewrite_address, instruction, before, &r11);
        require(same(&found, &before) && r11 == address_of(&before, &step, operand),
                "the address is wrong", instruction);
    }
}

/* As code in the low 2 GB, near the cache, and far from both. */
static void check(const struct form *form, const uint8_t *bytes)
{
    const uint64_t places[] = {0x401000, (uint64_t)code + 0x10000, (uint64_t)code ^ 1ULL << 44};
    for (size_t i = 0; i < (form->base == RIP ? 3U : 1U); i++)
        check_at(&(struct instruction){form, bytes, places[i]});
}

/* Favours the fields that name r9, r10, r11 and rip. */
static void random_bytes(uint8_t bytes[64])
{
    for (int i = 0; i < 64; i++)
        bytes[i] = (uint8_t)any();
    uint8_t *at = bytes;
    while (any() % 3 == 0 && at < bytes + 8)
        *at++ = ONE_OF(0x65, 0x65, 0x64, 0x67, 0x66, 0xf2, 0xf3, 0xf0, 0x3e, 0x4d);
    uint8_t vvvv = (uint8_t)(ONE_OF(0, 0, 0, 0, 9, 10, 11, any() % 16) << 3 ^ 0x78);
    uint8_t escape = ONE_OF(0, 0, 0x0f, 0x0f, 0xc4, 0xc4, 0xc5, 0x8f, 0x62, 0x62, 0x62);
    if (escape <= 0x0f && any() % 4)
        *at++ = 0x40 | any() % 16;
    if (escape)
        *at++ = escape;
    if (escape == 0x0f && any() % 3 == 0)
        *at++ = ONE_OF(0x38, 0x3a);
    if (escape == 0xc4 || escape == 0x8f || escape == 0x62)
        *at++ = (any() & (escape == 0x62 ? 0xf0 : 0xe0)) |
                (escape == 0x8f ? ONE_OF(8, 9, 10) : ONE_OF(1, 1, 2, 2, 3, 5, 6));
    if (escape > 0x0f)
        *at++ = (any() & 0x87) | vvvv | (escape == 0x62 ? 4 : 0);
    if (escape == 0x62)
        *at++ = ONE_OF(0x08, 0x28, 0x48, 0x49, (uint8_t)any());
    if (escape == 0x62 && (at[-3] & 7) == 2 && any() % 2) {
        /* Gathers and scatters. */
        at[-2] = (at[-2] & 0x80) | 0x7d;
        at[-1] = ONE_OF(0x09, 0x22, 0x43, 0x4f);
        at[0] = ONE_OF(0x90, 0xa0) | any() % 4;
    }
    at[1] = (at[1] & 0xc0) | ONE_OF(1, 2, 3, any() % 8) << 3 | ONE_OF(1, 2, 3, 4, 5, any() % 8);
    if (any() % 5 == 0)
        at[1] = (at[1] & 0x38) | 5;
    at[2] = (at[2] & 0xc0) | ONE_OF(1, 2, 3, any() % 8) << 3 | ONE_OF(1, 2, 3, any() % 8);
}

static void random_instructions(void **state)
{
    (void)state;
    size_t evex = 0, scaled = 0, gathers = 0, relative = 0, through_gs = 0, with_r10 = 0;
    for (int round = 0; round < 400000; round++) {
        uint8_t bytes[64];
        struct form form;
        random_bytes(bytes);
        if (form_analyse(bytes, LONGEST_INSTRUCTION, &form) != FORM_DECODED ||
            (form.kind != FORM_PLAIN && form.kind != FORM_JUMP_INDIRECT &&
             form.kind != FORM_CALL_INDIRECT))
            continue;
        /* A form serves every instruction that starts with the same bytes. */
        for (unsigned i = form.key_bytes; i < form.length; i++)
            bytes[i] = (uint8_t)any();
        check(&form, bytes);
        evex += bytes[form.prefix_bytes] == 0x62;
        scaled += form.displacement_scale > 1;
        gathers += form.index_bytes != 0;
        relative += form.base == RIP;
        through_gs += form.segment == PREFIX_GS;
        with_r10 += form.uses >> R10 & 1;
    }
    assert_true(evex > 2000 && scaled > 500 && gathers > 200);
    assert_true(relative > 5000 && through_gs > 2000 && with_r10 > 5000);
}

/* The encodings are the GNU assembler's. */
static void vector_operands(void **state)
{
    (void)state;
    static const struct {
        uint8_t bytes[64];
        int displacement, use, element_bytes, elements, vector, index_bytes;
    } cases[] = {
        /* vmovdqu64 -128(%r10), %zmm17 */
        {"\x62\xc1\xfe\x48\x6f\x4a\xfe", -128, USE_READ, 64, 0, 0, 0},
        /* vmovdqu8 %ymm20, 96(%r11,%r10,2){%k1} */
        {"\x62\x81\x7f\x29\x7f\x64\x53\x03", 96, USE_WRITE, 32, 0, 0, 0},
        /* vaddps 12(%r10){1to16}, %zmm1, %zmm2 */
        {"\x62\xd1\x74\x58\x58\x52\x03", 12, USE_READ, 4, 0, 0, 0},
        /* vpmovzxbd 48(%rax), %zmm3 */
        {"\x62\xf2\x7d\x48\x31\x58\x03", 48, USE_READ, 16, 0, 0, 0},
        /* vpmovqb %zmm3, 8(%r11) */
        {"\x62\xd2\x7e\x48\x32\x5b\x01", 8, USE_WRITE, 8, 0, 0, 0},
        /* vpcompressq %zmm3, 24(%r10){%k2} */
        {"\x62\xd2\xfd\x4a\x8b\x5a\x03", 24, USE_WRITE, 64, 0, 0, 0},
        /* vpternlogd $1, 65(%rip), %zmm30, %zmm31 */
        {"\x62\x63\x0d\x40\x25\x3d\x41\x00\x00\x00\x01", 65, USE_READ, 64, 0, 0, 0},
        /* vmovaps %gs:8128(%r10), %zmm0 */
        {"\x65\x62\xd1\x7c\x48\x28\x42\x7f", 8128, USE_READ, 64, 0, 0, 0},
        /* kmovq 8(%r10), %k1 */
        {"\xc4\xc1\xf8\x90\x4a\x08", 8, USE_READ, 8, 0, 0, 0},
        /* vpgatherdd 8(%r10,%zmm26,4), %zmm1{%k1} */
        {"\x62\x92\x7d\x41\x90\x4c\x92\x02", 8, USE_GATHER, 4, 16, 26, 4},
        /* vgatherdpd 16(%r11,%ymm10,8), %zmm1{%k1} */
        {"\x62\x92\xfd\x49\x92\x4c\xd3\x02", 16, USE_GATHER, 8, 8, 10, 4},
        /* vpgatherqd (%rax,%zmm2,4), %ymm1{%k1} */
        {"\x62\xf2\x7d\x49\x91\x0c\x90", 0, USE_GATHER, 4, 8, 2, 8},
        /* vpscatterqq %ymm1, -8(%r10,%ymm18,8){%k1} */
        {"\x62\xd2\xfd\x21\xa1\x4c\xd2\xff", -8, USE_SCATTER, 8, 4, 18, 8},
        /* vpgatherdq %xmm3, 8(%r10,%xmm10,8), %xmm1 */
        {"\xc4\x82\xe1\x90\x4c\xd2\x08", 8, USE_GATHER, 8, 2, 10, 4},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct form form;
        assert_int_equal(form_analyse(cases[i].bytes, LONGEST_INSTRUCTION, &form), FORM_DECODED);
        assert_int_equal(form.kind, FORM_PLAIN);
        assert_int_equal(form_displacement(&form, cases[i].bytes), cases[i].displacement);
        assert_int_equal(form.use, cases[i].use);
        assert_int_equal(form.bytes, cases[i].element_bytes);
        assert_int_equal(form.elements, cases[i].elements);
        assert_int_equal(form.vector, cases[i].vector);
        assert_int_equal(form.index_bytes, cases[i].index_bytes);
        check(&form, cases[i].bytes);
        assert_int_equal(form_analyse(cases[i].bytes, form.length - 1U, &form), FORM_CUT_SHORT);
    }
}

/* How the simulation reads a gather's indices. */
static void vector_stores(void **state)
{
    (void)state;
    const struct memory place = {64, NO_REGISTER, NO_REGISTER, .segment = 0x65};
    for (unsigned number = 0; number < 32; number++) {
        for (unsigned bytes = 16; bytes <= 64; bytes *= 2) {
            struct emitter emitter = {code};
            struct step step;
            x86_store_vector(&emitter, place, number, bytes);
            assert_true(decode_step(code, (size_t)(emitter.at - code), 0, &step));
            assert_int_equal(step.instruction.length, emitter.at - code);
            assert_int_equal(step.operands[0].mem.segment, ZYDIS_REGISTER_GS);
            assert_int_equal(step.operands[0].mem.disp.value, 64);
            assert_int_equal(step.operands[0].size, 8 * bytes);
            ZydisRegister from = step.operands[step.instruction.operand_count - 1].reg.value;
            assert_int_equal(ZydisRegisterGetId(from), number);
        }
    }
}

int main(void)
{
    static struct mark mark;
    code_cache.marks = &mark;
    session = memory_zeroed(1, sizeof *session);
    session->blocks = memory_zeroed(1, sizeof *session->blocks);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_operands),
        cmocka_unit_test(vector_stores),
        cmocka_unit_test(random_instructions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
