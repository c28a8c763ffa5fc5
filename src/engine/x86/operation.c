#include "engine/x86/operation.h"

#include "sim/core/model.h"

#include <Zydis/Zydis.h>

enum {
    FIRST_GENERAL = CORE_FIRST_REGISTER,
    FIRST_VECTOR = FIRST_GENERAL + 16,
    FIRST_MASK = FIRST_VECTOR + 32,
    FIRST_X87 = FIRST_MASK + 8, /* by place on the stack, whose turning is not followed; or MMX */
};

_Static_assert(FIRST_X87 + 8 <= CORE_REGISTER_LIMIT, "all registers have a number");

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    const char *name; /* without the v of AVX */
};

/* The first row that has a pattern for an instruction's name gives its class. Patterns end at a
 * space, and a final `*` stands for any rest. */
struct row {
    enum core_class class;
    const char *patterns;
};

static const struct row general_rows[] = {
    {CLASS_move, "mov movzx movnti movbe push pop leave nop endbr* prefetch* zero* emms"},
    {CLASS_shift, "shl* shr* sar* rol ror* set* cmov* adc* adox sbb bt* bextr bzhi"},
    {CLASS_bit_count, "popcnt lzcnt tzcnt bsf bsr"},
    {CLASS_multiply, "imul crc32 pdep pext"},
    {CLASS_multiply_wide, "mul mulx"},
    {CLASS_divide_32, "div idiv"},
    {CLASS_serializing, "cpuid pause mfence sys* int* iret* rdrand rdseed xsave* xrstor* fxsave* "
                        "fxrstor* clflush* clwb serialize"},
    {CLASS_atomic, "rdtsc* lfence ldmxcsr stmxcsr popf* xgetbv"},
    {CLASS_microcode, "rcl rcr loop* enter pushf* cmpxchg8b cmpxchg16b sfence std"},
    {CLASS_integer, "*"},
};

static const struct row vector_rows[] = {
    {CLASS_transfer, "pmovmskb movmsk* ptest testp* ucomi* comi* pextr* extractps kortest* ktest*"},
    {CLASS_gather, "gather* pgather* scatter* pscatter*"},
    {CLASS_microcode, "pcmpestr* pcmpistr* dpp* maskmov* mpsadbw"},
    {CLASS_shuffle, "movddup movshdup movsldup movh* movl* permil*"},
    {CLASS_move, "mov* lddqu"},
    {CLASS_permute, "perm* insertf* inserti* extract* broadcast* pbroadcast* align* compress* "
                    "pcompress* expand* pexpand* hadd* hsub* phadd* phsub*"},
    {CLASS_shuffle, "shuf* pshuf* unpck* punpck* pack* palignr pmov* pinsr* insertps psll* psrl* "
                    "psra*"},
    {CLASS_vector_multiply, "pmul* pmadd* psadbw pdp*"},
    {CLASS_crypto, "aes* sha* pclmul* gf2p8*"},
    {CLASS_convert, "cvt* round* rndscale* rcp* rsqrt*"},
    {CLASS_float_add, "add* sub* min* max* cmp*"},
    {CLASS_float_multiply, "mul*"},
    {CLASS_float_fused, "fmadd* fmsub* fnmadd* fnmsub*"},
    {CLASS_float_divide_32, "divss divps"},
    {CLASS_float_divide_64, "div* sqrtss sqrtps"},
    {CLASS_square_root, "sqrt*"},
    {CLASS_vector, "*"},
};

static const struct row x87_rows[] = {
    {CLASS_move, "fld fst fstp fxch ffree* fwait fnop"},
    {CLASS_float_divide_64, "fdiv* fidiv*"},
    {CLASS_square_root, "fsqrt"},
    {CLASS_serializing, "fsin* fcos fptan fpatan fyl2x* f2xm1 fnstenv fldenv fnsave frstor fninit"},
    {CLASS_microcode, "fprem* fscale fxtract fldcw fnstsw fbld fbstp"},
    {CLASS_extended_float, "*"},
};

static bool matches(const char *name, const char *patterns)
{
    for (const char *at = patterns; *at; at += *at == ' ') {
        const char *rest = name;
        for (; *rest && *rest == *at; rest++)
            at++;
        if (*at == '*' || (!*rest && (*at == ' ' || !*at)))
            return true;
        while (*at && *at != ' ')
            at++;
    }
    return false;
}

static enum core_class look_up(const struct row *row, const char *name)
{
    while (!matches(name, row->patterns))
        row++;
    return row->class;
}

static uint8_t register_number(ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    switch (ZydisRegisterGetClass(name)) {
    case ZYDIS_REGCLASS_GPR8:
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64:
        return (uint8_t)(FIRST_GENERAL + ZydisRegisterGetId(whole));
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
        return (uint8_t)(FIRST_VECTOR + ZydisRegisterGetId(name));
    case ZYDIS_REGCLASS_MASK:
        return (uint8_t)(FIRST_MASK + ZydisRegisterGetId(name));
    case ZYDIS_REGCLASS_X87:
    case ZYDIS_REGCLASS_MMX:
        return (uint8_t)(FIRST_X87 + ZydisRegisterGetId(name));
    default:
        return CORE_NO_REGISTER;
    }
}

/* Whether the rest of the register stays, so that the result has to wait for its old value. */
static bool merges(const struct decoded *d, const ZydisDecodedOperand *operand, uint8_t number)
{
    if (operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE)
        return true;
    if (number < FIRST_VECTOR)
        return operand->size < 32;
    bool clears_rest =
        matches(d->name, "movd movq") ||
        (matches(d->name, "movss movsd") && d->operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY);
    return number < FIRST_MASK && d->instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
           operand->size < 128 && !clears_rest;
}

/* Processors keep track of the stack pointer's pushes and pops as they decode them. */
static bool is_stack_engine(const struct decoded *d, const ZydisDecodedOperand *operand,
                            ZydisRegister name)
{
    return name == ZYDIS_REGISTER_RSP && operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
           d->instruction.mnemonic != ZYDIS_MNEMONIC_LEAVE;
}

static void note_register(const struct decoded *d, const ZydisDecodedOperand *operand,
                          struct core_operation *operation)
{
    uint8_t number = register_number(operand->reg.value);
    bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    if (!number || is_stack_engine(d, operand, operand->reg.value))
        return;
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ || merges(d, operand, number))
        core_add_source(operation, number);
    if (writes)
        core_add_result(operation, number);
    if (number >= FIRST_VECTOR && operand->size / 8 >= operation->vector_bytes)
        operation->vector_bytes = operand->size < 128 ? 8 : (uint8_t)(operand->size / 8);
}

static void note_memory(const struct decoded *d, const ZydisDecodedOperand *operand,
                        struct core_operation *operation)
{
    bool only_computes = operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN;
    uint8_t *list = only_computes ? operation->sources : operation->address;
    bool on_stack = is_stack_engine(d, operand, operand->mem.base);
    /* The time of a call or return covers its address on the stack. */
    if (on_stack && matches(d->name, "call ret"))
        return;
    if (!on_stack) {
        core_add_register(list, 2, register_number(operand->mem.base));
        core_add_register(list, 2, register_number(operand->mem.index));
    }
    operation->loads |= !only_computes && operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    operation->stores |= !only_computes && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
}

static void note_operands(const struct decoded *d, struct core_operation *operation)
{
    for (unsigned i = 0; i < d->instruction.operand_count; i++) {
        if (d->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER)
            note_register(d, &d->operands[i], operation);
        if (d->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            note_memory(d, &d->operands[i], operation);
    }
    const ZydisAccessedFlags *flags = d->instruction.cpu_flags;
    if (flags && flags->tested & ~ZYDIS_CPUFLAG_DF)
        core_add_source(operation, CORE_FLAGS);
    if (flags && flags->modified | flags->set_0 | flags->set_1 | flags->undefined)
        core_add_result(operation, CORE_FLAGS);
}

/* Such as `xor eax, eax`, whose result does not depend on the register. */
static bool is_constant_idiom(const struct decoded *d, const struct core_operation *operation)
{
    unsigned count = d->instruction.operand_count_visible;
    if (count < 2 || !matches(d->name, "xor* sub pxor* psub* pcmpeq* pcmpgt*"))
        return false;
    const ZydisDecodedOperand *last = &d->operands[count - 1];
    return last[0].type == ZYDIS_OPERAND_TYPE_REGISTER && last[-1].type == last[0].type &&
           last[-1].reg.value == last[0].reg.value && last->size >= 32 && !operation->loads;
}

static bool crosses_register_files(const struct core_operation *operation)
{
    uint8_t source = operation->sources[0];
    uint8_t result = operation->results[0];
    return source && result && (source < FIRST_VECTOR) != (result < FIRST_VECTOR);
}

static enum core_class class_of(const struct decoded *d, const struct core_operation *operation)
{
    const ZydisDecodedInstruction *instruction = &d->instruction;
    bool accesses = operation->loads || operation->stores;
    if (instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK ||
        (instruction->mnemonic == ZYDIS_MNEMONIC_XCHG && accesses))
        return CLASS_atomic;
    if (instruction->meta.isa_ext == ZYDIS_ISA_EXT_X87)
        return look_up(x87_rows, d->name);
    enum core_class class = look_up(operation->vector_bytes ? vector_rows : general_rows, d->name);
    if (class == CLASS_move && crosses_register_files(operation))
        return CLASS_transfer;
    if (class == CLASS_move && operation->vector_bytes && operation->sources[1])
        return CLASS_shuffle;
    if (operation->loads && matches(d->name, "movsx* broadcast* pbroadcast* movddup"))
        return CLASS_move;
    if (class == CLASS_divide_32 && instruction->operand_width == 64)
        return CLASS_divide_64;
    if (instruction->mnemonic == ZYDIS_MNEMONIC_IMUL && instruction->operand_count_visible == 1)
        return CLASS_multiply_wide;
    if (instruction->mnemonic == ZYDIS_MNEMONIC_LEA && d->operands[1].mem.base &&
        d->operands[1].mem.index && instruction->raw.disp.size)
        return CLASS_address;
    return class;
}

static enum core_control control_of(const struct decoded *d)
{
    bool is_direct = d->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    switch (d->instruction.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return d->instruction.operand_count_visible ? CONTROL_CONDITIONAL : CONTROL_NONE;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return is_direct ? CONTROL_JUMP : CONTROL_INDIRECT;
    case ZYDIS_CATEGORY_CALL:
        return is_direct ? CONTROL_CALL : CONTROL_INDIRECT;
    case ZYDIS_CATEGORY_RET:
        return CONTROL_CALL;
    default:
        return CONTROL_NONE;
    }
}

/* Moving and filling go by whole lines, and comparing by one element at a time. */
static struct core_operation string_round(const struct decoded *d,
                                          const struct core_operation *operation)
{
    return (struct core_operation){.class = matches(d->name, "movs* stos*") ? CLASS_string_byte
                                                                            : CLASS_multiply_wide,
                                   .control = CONTROL_ROUND,
                                   .loads = operation->loads,
                                   .stores = operation->stores};
}

struct core_operation operation_analyse(const uint8_t *bytes, size_t available)
{
    ZydisDecoder decoder;
    struct decoded d;
    struct core_operation operation = {.class = CLASS_move};
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&decoder, bytes, available, &d.instruction, d.operands)) ||
        d.instruction.mnemonic == ZYDIS_MNEMONIC_NOP)
        return operation;
    d.name = ZydisMnemonicGetString(d.instruction.mnemonic);
    d.name += d.name[0] == 'v';

    note_operands(&d, &operation);
    if (d.instruction.attributes &
        (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
        return string_round(&d, &operation);
    operation.control = control_of(&d);
    operation.class = operation.control ? CLASS_move : class_of(&d, &operation);
    operation.prefetches = matches(d.name, "prefetch*");
    operation.is_fusible = !operation.stores && matches(d.name, "cmp test add sub and or inc dec");
    if (is_constant_idiom(&d, &operation)) {
        operation.class = CLASS_move;
        for (int i = 0; i < CORE_SOURCES; i++)
            operation.sources[i] = CORE_NO_REGISTER;
    }
    return operation;
}
