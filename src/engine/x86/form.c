#include "engine/x86/form.h"

#include "engine/x86/emit.h"

#include <Zydis/Zydis.h>

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static uint8_t general_register(ZydisRegister name)
{
    if (name == ZYDIS_REGISTER_RIP || name == ZYDIS_REGISTER_EIP)
        return RIP;
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    bool general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
    return general ? (uint8_t)(whole - ZYDIS_REGISTER_RAX) : NO_REGISTER;
}

static uint16_t register_bit(uint8_t number)
{
    return number < REGISTER_COUNT ? (uint16_t)(1U << number) : 0;
}

static enum form_kind transfer_kind(const struct decoded *d, enum form_kind direct,
                                    enum form_kind indirect)
{
    if (d->instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
        return FORM_UNSUPPORTED;
    return d->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? direct : indirect;
}

static bool loads_gs_selector(const struct decoded *d)
{
    for (unsigned i = 0; i < d->instruction.operand_count; i++)
        if (d->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            d->operands[i].reg.value == ZYDIS_REGISTER_GS &&
            d->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            return true;
    return false;
}

static enum form_kind kind_of(const struct decoded *d)
{
    const ZydisDecodedInstruction *instruction = &d->instruction;
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return transfer_kind(d, FORM_JUMP, FORM_JUMP_INDIRECT);
    case ZYDIS_MNEMONIC_CALL:
        return transfer_kind(d, FORM_CALL, FORM_CALL_INDIRECT);
    case ZYDIS_MNEMONIC_RET:
        if (instruction->meta.branch_type != ZYDIS_BRANCH_TYPE_FAR)
            return FORM_RETURN;
        return instruction->operand_width == 64 ? FORM_FAR_RETURN : FORM_UNSUPPORTED;
    case ZYDIS_MNEMONIC_LOOP:
    case ZYDIS_MNEMONIC_LOOPE:
    case ZYDIS_MNEMONIC_LOOPNE:
    case ZYDIS_MNEMONIC_JRCXZ:
    case ZYDIS_MNEMONIC_JECXZ:
        return FORM_LOOP;
    case ZYDIS_MNEMONIC_INT:
        return d->operands[0].imm.value.u == 0x80 ? FORM_SYSCALL_32 : FORM_TRAP;
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return FORM_TRAP;
    case ZYDIS_MNEMONIC_SYSCALL:
        return FORM_SYSCALL;
    case ZYDIS_MNEMONIC_CPUID:
        return FORM_CPUID;
    case ZYDIS_MNEMONIC_XGETBV:
        return FORM_XGETBV;
    case ZYDIS_MNEMONIC_RDTSC:
        return FORM_RDTSC;
    case ZYDIS_MNEMONIC_RDTSCP:
        return FORM_RDTSCP;
    case ZYDIS_MNEMONIC_RDRAND:
    case ZYDIS_MNEMONIC_RDSEED:
        return FORM_RANDOM;
    case ZYDIS_MNEMONIC_PAUSE:
        return FORM_PAUSE;
    case ZYDIS_MNEMONIC_RDGSBASE:
        return FORM_READ_GS_BASE;
    case ZYDIS_MNEMONIC_WRGSBASE:
        return FORM_WRITE_GS_BASE;
    case ZYDIS_MNEMONIC_WRFSBASE:
        return FORM_WRITE_FS_BASE;
    case ZYDIS_MNEMONIC_XBEGIN:
        return FORM_XBEGIN;
    case ZYDIS_MNEMONIC_IRETQ:
        return FORM_INTERRUPT_RETURN;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_SYSENTER:
        return FORM_UNSUPPORTED;
    default:
        break;
    }
    if (instruction->meta.category == ZYDIS_CATEGORY_COND_BR && instruction->raw.imm[0].is_relative)
        return FORM_BRANCH;
    ZydisInstructionAttributes repeats =
        ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
    if (instruction->meta.category == ZYDIS_CATEGORY_STRINGOP && instruction->attributes & repeats)
        return FORM_REPEAT;
    return loads_gs_selector(d) ? FORM_UNSUPPORTED : FORM_PLAIN;
}

/* Notes where a prefix keeps the bits that extend ModRM, and returns the place of its vvvv. */
static unsigned find_extension(const ZydisDecodedInstruction *instruction, struct form *form)
{
    unsigned start = instruction->raw.prefix_count;
    if (instruction->attributes & ZYDIS_ATTRIB_HAS_REX) {
        form->extension_at = instruction->raw.rex.offset;
        form->extension_mask = 0x03;
    }
    if (instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
        instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
        return 0;
    if (instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX && instruction->raw.vex.size == 2)
        return start + 1;
    form->extension_at = (uint8_t)(start + 1);
    form->extension_mask = form->extension_plain = 0x60;
    return start + 2;
}

/* Many instructions that Zydis lists as writing leave part or all of the register as it was. */
static bool overwrites_whole(const struct decoded *d, const ZydisDecodedOperand *operand)
{
    ZydisMnemonic mnemonic = d->instruction.mnemonic;
    bool simple = mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA ||
                  mnemonic == ZYDIS_MNEMONIC_MOVZX || mnemonic == ZYDIS_MNEMONIC_MOVSX ||
                  mnemonic == ZYDIS_MNEMONIC_MOVSXD || mnemonic == ZYDIS_MNEMONIC_POP;
    return simple && operand->actions == ZYDIS_OPERAND_ACTION_WRITE && operand->size >= 32;
}

static void note_renaming(struct form *form, uint8_t number, unsigned at, unsigned shift)
{
    if (number == R9 || number == R10)
        form->renaming[at] |= (number ^ R11) << shift;
}

static void note_register(const struct decoded *d, const ZydisDecodedOperand *operand,
                          unsigned vvvv_at, struct form *form)
{
    uint8_t number = general_register(operand->reg.value);
    form->uses |= register_bit(number);
    form->needs |= overwrites_whole(d, operand) ? 0 : register_bit(number);
    form->changes |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? register_bit(number) : 0;
    if (operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_REG)
        note_renaming(form, number, form->modrm_at, 3);
    else if (operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM)
        note_renaming(form, number, form->modrm_at, 0);
    else if (operand->encoding == ZYDIS_OPERAND_ENCODING_OPCODE)
        note_renaming(form, number, form->key_bytes - 1, 0);
    else
        note_renaming(form, number, vvvv_at, 3);
}

static uint8_t use_of(const ZydisDecodedOperand *operand)
{
    bool reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    return reads && writes ? USE_MODIFY : writes ? USE_WRITE : reads ? USE_READ : USE_NONE;
}

static uint8_t bytes_of(const ZydisDecodedOperand *operand)
{
    unsigned bytes = operand->size / 8U;
    return (uint8_t)(bytes > FORM_MOST_BYTES ? FORM_MOST_BYTES : bytes ? bytes : 1);
}

static bool has_scaled_displacement(const ZydisDecodedInstruction *instruction)
{
    return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
           instruction->raw.disp.size == 8;
}

static void note_explicit_memory(const struct decoded *d, const ZydisDecodedOperand *operand,
                                 struct form *form)
{
    const ZydisDecodedInstruction *instruction = &d->instruction;
    form->has_memory = true;
    form->base = general_register(operand->mem.base);
    form->index = general_register(operand->mem.index);
    form->scale_shift = operand->mem.scale ? (uint8_t)__builtin_ctz(operand->mem.scale) : 0;
    form->use = operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? USE_NONE : use_of(operand);
    form->bytes = bytes_of(operand);
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
        form->segment = 0;
    bool has_sib = instruction->attributes & ZYDIS_ATTRIB_HAS_SIB;
    note_renaming(form, form->base, form->modrm_at + has_sib, 0);
    note_renaming(form, form->index, form->modrm_at + 1, 3);
    /* form_analyse decodes with a displacement of 1, so that its value is the scale. */
    if (has_scaled_displacement(instruction))
        form->displacement_scale = (uint8_t)operand->mem.disp.value;
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
        form->use = form->use == USE_READ ? USE_GATHER : USE_SCATTER;
        form->vector = (uint8_t)ZydisRegisterGetId(operand->mem.index);
        form->vector_bytes =
            (uint8_t)(ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->mem.index) / 8);
        form->has_vector_mask = instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX;
        if (form->has_vector_mask)
            form->mask = (uint8_t)ZydisRegisterGetId(d->operands[2].reg.value);
        form->index_bytes = instruction->opcode & 1 ? 8 : 4;
        unsigned widest = form->index_bytes > form->bytes ? form->index_bytes : form->bytes;
        form->elements = (uint8_t)(instruction->avx.vector_length / 8 / widest);
    }
}

static void note_implied_memory(const ZydisDecodedOperand *operand, struct form *form)
{
    struct implied_access access = {use_of(operand), general_register(operand->mem.base),
                                    bytes_of(operand), 0};
    if (access.base == RSP && access.use == USE_WRITE)
        access.offset = (int8_t)-access.bytes;
    if (access.base >= REGISTER_COUNT || form->implied[1].use)
        return;
    /* Reads come first. */
    if (form->implied[0].use == USE_WRITE)
        form->implied[1] = form->implied[0];
    form->implied[form->implied[0].use == USE_READ] = access;
}

static void note_operands(const struct decoded *d, struct form *form)
{
    unsigned vvvv_at = find_extension(&d->instruction, form);
    for (unsigned i = 0; i < d->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &d->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            note_register(d, operand, vvvv_at, form);
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        uint16_t addressing = register_bit(general_register(operand->mem.base)) |
                              register_bit(general_register(operand->mem.index));
        form->uses |= addressing;
        form->needs |= addressing;
        form->writes_memory |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
        if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT)
            note_explicit_memory(d, operand, form);
        else
            note_implied_memory(operand, form);
    }
    if (d->instruction.operand_count && d->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER)
        form->operand_register = general_register(d->operands[0].reg.value);
}

static void split_into_elements(struct form *form, uint8_t use, unsigned element_bytes)
{
    form->use = use;
    form->vector_bytes = form->bytes;
    form->elements = (uint8_t)(form->bytes / element_bytes);
    form->bytes = (uint8_t)element_bytes;
}

/* Where Valgrind's count of accesses is not what the operands suggest. */
static void refine_use(const struct decoded *d, struct form *form)
{
    const ZydisDecodedInstruction *instruction = &d->instruction;
    bool locked = instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK;
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
        if (form->use == USE_MODIFY && form->immediate_bytes)
            form->use = instruction->mnemonic == ZYDIS_MNEMONIC_AND ? USE_AND : USE_OR;
        break;
    case ZYDIS_MNEMONIC_XCHG:
        locked = form->has_memory;
        break;
    case ZYDIS_MNEMONIC_CMPXCHG:
    case ZYDIS_MNEMONIC_CMPXCHG8B:
    case ZYDIS_MNEMONIC_CMPXCHG16B:
        if (locked || instruction->mnemonic != ZYDIS_MNEMONIC_CMPXCHG)
            form->use = USE_SWAP;
        return;
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTS:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTC:
        if (!form->immediate_bytes)
            form->bytes = form->has_memory ? 1 : instruction->operand_width / 8;
        if (!form->immediate_bytes && form->has_memory)
            form->bit_register = general_register(d->operands[1].reg.value);
        if (!form->immediate_bytes && !form->has_memory)
            form->use = instruction->mnemonic == ZYDIS_MNEMONIC_BT ? USE_BIT_TEST : USE_BIT_CHANGE;
        break;
    case ZYDIS_MNEMONIC_CVTPS2PD:
    case ZYDIS_MNEMONIC_VCVTPS2PD:
        if (form->has_memory && form->bytes <= 16)
            split_into_elements(form, USE_ELEMENTS, 4);
        break;
    case ZYDIS_MNEMONIC_VMOVDDUP:
        if (form->has_memory && form->bytes == 32)
            split_into_elements(form, USE_ELEMENTS, 16);
        if (form->use == USE_ELEMENTS)
            form->bytes = 8;
        break;
    case ZYDIS_MNEMONIC_VMASKMOVPS:
    case ZYDIS_MNEMONIC_VMASKMOVPD:
    case ZYDIS_MNEMONIC_VPMASKMOVD:
    case ZYDIS_MNEMONIC_VPMASKMOVQ:
        form->mask = (uint8_t)ZydisRegisterGetId(d->operands[1].reg.value);
        split_into_elements(form, form->use == USE_READ ? USE_MASKED_READ : USE_MASKED_WRITE,
                            instruction->mnemonic == ZYDIS_MNEMONIC_VMASKMOVPS ||
                                    instruction->mnemonic == ZYDIS_MNEMONIC_VPMASKMOVD
                                ? 4
                                : 8);
        break;
    case ZYDIS_MNEMONIC_MASKMOVQ:
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
        form->implied[0].use = USE_MODIFY;
        break;
    case ZYDIS_MNEMONIC_FXSAVE:
    case ZYDIS_MNEMONIC_FXSAVE64:
        form->use = USE_FXSAVE;
        break;
    case ZYDIS_MNEMONIC_FXRSTOR:
    case ZYDIS_MNEMONIC_FXRSTOR64:
        form->use = USE_FXRSTOR;
        break;
    case ZYDIS_MNEMONIC_XSAVE:
    case ZYDIS_MNEMONIC_XSAVE64:
    case ZYDIS_MNEMONIC_XSAVEC:
    case ZYDIS_MNEMONIC_XSAVEC64:
    case ZYDIS_MNEMONIC_XSAVEOPT:
    case ZYDIS_MNEMONIC_XSAVEOPT64:
        form->use = USE_XSAVE;
        break;
    case ZYDIS_MNEMONIC_XRSTOR:
    case ZYDIS_MNEMONIC_XRSTOR64:
        form->use = USE_XRSTOR;
        break;
    case ZYDIS_MNEMONIC_LEAVE:
        form->implied[0] = (struct implied_access){USE_READ, RBP, 8, 0};
        break;
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_CLFLUSH:
    case ZYDIS_MNEMONIC_CLFLUSHOPT:
    case ZYDIS_MNEMONIC_CLWB:
        form->use = USE_NONE;
        break;
    default:
        if (instruction->meta.category == ZYDIS_CATEGORY_PREFETCH ||
            instruction->meta.category == ZYDIS_CATEGORY_PREFETCHWT1)
            form->use = USE_NONE;
    }
    if (locked)
        form->use = USE_LOCKED;
}

/* Arithmetic on rsp stays within the frame. */
static void note_stack_load(const struct decoded *d, struct form *form)
{
    ZydisMnemonic mnemonic = d->instruction.mnemonic;
    const ZydisDecodedOperand *second = &d->operands[1];
    bool has_second =
        d->instruction.operand_count > 1 && second->type == ZYDIS_OPERAND_TYPE_REGISTER;
    uint8_t source = mnemonic == ZYDIS_MNEMONIC_LEA ? form->base
                     : has_second                   ? general_register(second->reg.value)
                                                    : NO_REGISTER;
    bool moves = mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA ||
                 mnemonic == ZYDIS_MNEMONIC_POP ||
                 d->instruction.meta.category == ZYDIS_CATEGORY_CMOV;
    form->loads_stack_pointer = mnemonic == ZYDIS_MNEMONIC_XCHG
                                    ? form->operand_register == RSP || source == RSP
                                    : moves && form->operand_register == RSP && source != RSP;
    /* Compilers keep a realigned frame's argument pointer in r10 or r13. */
    form->may_be_epilogue =
        source == RBP || (mnemonic == ZYDIS_MNEMONIC_LEA && (source == R10 || source == R13));
}

static enum flags_source flags_source_of(const struct decoded *d, const struct form *form)
{
    const ZydisDecodedOperand *second = &d->operands[1];
    if (form->has_memory)
        return FLAGS_OF_OTHER;
    switch (d->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_XOR:
        return second->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                       second->reg.value == d->operands[0].reg.value
                   ? FLAGS_OF_ZEROING
                   : FLAGS_OF_OTHER;
    case ZYDIS_MNEMONIC_ADD:
        return form->operand_register == RSP && form->is_wide && form->immediate_bytes
                   ? FLAGS_OF_ADDING_TO_RSP
                   : FLAGS_OF_OTHER;
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
        return FLAGS_OF_COMPARING;
    default:
        return FLAGS_OF_OTHER;
    }
}

static void note_flags(const struct decoded *d, struct form *form)
{
    const ZydisAccessedFlags *flags = d->instruction.cpu_flags;
    ZydisInstructionCategory category = d->instruction.meta.category;
    if (!flags)
        return;
    unsigned written = (flags->modified | flags->set_0 | flags->set_1) & FLAGS_ARITHMETIC;
    form->flags_read = flags->tested & FLAGS_ARITHMETIC;
    form->changes_flags = written || flags->undefined & FLAGS_ARITHMETIC;
    form->flags_source = (uint8_t)flags_source_of(d, form);
    /* A count of zero changes no flag. */
    if (category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE ||
        category == ZYDIS_CATEGORY_STRINGOP)
        return;
    /* Processors keep some undefined flags, but all clear AF in a logical operation. */
    unsigned cleared = category == ZYDIS_CATEGORY_LOGICAL ? flags->undefined & FLAG_ADJUST : 0;
    form->flags_killed = (uint16_t)(written | cleared);
}

static void note_layout(const ZydisDecodedInstruction *instruction, struct form *form)
{
    form->length = instruction->length;
    form->prefix_bytes = instruction->raw.prefix_count;
    form->address_32 = instruction->address_width == 32;
    form->is_wide = instruction->operand_width == 64;
    if (instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM)
        form->modrm_at = instruction->raw.modrm.offset;
    form->displacement_at = instruction->raw.disp.offset;
    form->displacement_bytes = instruction->raw.disp.size / 8;
    form->immediate_at = instruction->raw.imm[0].offset;
    form->immediate_bytes = instruction->raw.imm[0].size / 8;
    form->key_bytes = form->displacement_bytes ? form->displacement_at
                      : form->immediate_bytes  ? form->immediate_at
                                               : form->length;
    /* Here the last byte chooses the operation. */
    if (instruction->mnemonic == ZYDIS_MNEMONIC_INT ||
        instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
        form->key_bytes = form->length;
    form->segment = instruction->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS   ? PREFIX_FS
                    : instruction->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS ? PREFIX_GS
                                                                            : 0;
}

static void describe(const struct decoded *d, struct form *form)
{
    const ZydisDecodedInstruction *instruction = &d->instruction;
    ZydisMnemonic mnemonic = instruction->mnemonic;
    *form = (struct form){.kind = (uint8_t)kind_of(d),
                          .operand_register = NO_REGISTER,
                          .base = NO_REGISTER,
                          .index = NO_REGISTER,
                          .bit_register = NO_REGISTER,
                          .displacement_scale = 1,
                          .mnemonic = ZydisMnemonicGetString(mnemonic)};
    note_layout(instruction, form);
    note_operands(d, form);
    refine_use(d, form);
    note_stack_load(d, form);
    note_flags(d, form);
    form->is_lea_64 = mnemonic == ZYDIS_MNEMONIC_LEA && form->is_wide && !form->address_32;
    form->is_string = instruction->meta.category == ZYDIS_CATEGORY_STRINGOP;
    if (form->is_string)
        form->changes |= form->uses & (1 << RSI | 1 << RDI);
    if (form->is_wide && !form->loads_stack_pointer)
        form->stack_step = mnemonic == ZYDIS_MNEMONIC_PUSH  ? -8
                           : mnemonic == ZYDIS_MNEMONIC_POP ? 8
                                                            : 0;
    form->condition = instruction->opcode & 0xf;
    if (form->kind == FORM_REPEAT) {
        form->compares = (instruction->opcode & 0xf6) == 0xa6;
        form->condition = instruction->attributes & ZYDIS_ATTRIB_HAS_REPNE ? CONDITION_NOT_EQUAL
                                                                           : CONDITION_EQUAL;
    }
    if (mnemonic == ZYDIS_MNEMONIC_NOP)
        form->uses = form->needs = form->changes = form->segment = 0;
    /* An access through GS is rewritten by way of its ModRM. */
    bool accesses = form->has_memory || form->implied[0].use;
    if (form->segment == PREFIX_GS && accesses &&
        (!form->has_memory || !form->modrm_at || form->index_bytes ||
         instruction->meta.category == ZYDIS_CATEGORY_AMX_TILE))
        form->kind = FORM_UNSUPPORTED;
    /* Rewriting drops the address size, which these also apply to their other operand. */
    bool has_two_addresses = mnemonic == ZYDIS_MNEMONIC_MOVDIR64B ||
                             mnemonic == ZYDIS_MNEMONIC_ENQCMD ||
                             mnemonic == ZYDIS_MNEMONIC_ENQCMDS;
    if (has_two_addresses && form->address_32 && (form->base == RIP || form->segment == PREFIX_GS))
        form->kind = FORM_UNSUPPORTED;
    if (!accesses)
        form->segment = 0;
}

/* Zydis 4.0 takes a SIB without a base for r13d, if the address has 32 bits and REX.B is set. */
static void drop_false_base(struct decoded *d)
{
    const ZydisDecodedInstructionRaw *raw = &d->instruction.raw;
    if (!(d->instruction.attributes & ZYDIS_ATTRIB_HAS_SIB) || raw->modrm.mod ||
        raw->sib.base != RBP)
        return;
    for (unsigned i = 0; i < d->instruction.operand_count_visible; i++)
        if (d->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            d->operands[i].mem.base = ZYDIS_REGISTER_NONE;
}

enum form_result form_analyse(const uint8_t *bytes, size_t available, struct form *form)
{
    ZydisDecoder decoder;
    struct decoded d;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZyanStatus status =
        ZydisDecoderDecodeFull(&decoder, bytes, available, &d.instruction, d.operands);
    if (!ZYAN_SUCCESS(status))
        return status == ZYDIS_STATUS_NO_MORE_DATA ? FORM_CUT_SHORT : FORM_INVALID;
    if (has_scaled_displacement(&d.instruction)) {
        uint8_t copy[LONGEST_INSTRUCTION];
        memcpy(copy, bytes, d.instruction.length);
        copy[d.instruction.raw.disp.offset] = 1;
        ZydisDecoderDecodeFull(&decoder, copy, d.instruction.length, &d.instruction, d.operands);
    }
    drop_false_base(&d);
    describe(&d, form);
    return FORM_DECODED;
}
