#include "arm/a64.h"

#include "arm/a64_fields.h"

static struct a64_operands exactly(uint32_t reads, uint32_t writes)
{
    return (struct a64_operands){.read_fields = reads, .written_fields = writes, .is_exact = true};
}

static struct a64_operands perhaps(uint32_t fields)
{
    return (struct a64_operands){.read_fields = fields, .written_fields = fields};
}

static struct a64_operands with_immediate(uint32_t word)
{
    unsigned operation = field(word, 29, 2);
    switch (field(word, 23, 3)) {
    case 0:
    case 1:
        return exactly(0, D);
    case 5: /* movk keeps a part */
        return exactly(operation == 3 ? D : 0, D);
    case 6: /* and so does bfm */
        return exactly(operation == 1 ? N | D : N, D);
    case 7: /* extr; the others authenticate the link */
        return operation ? exactly(0, 0) : exactly(N | M, D);
    default:
        return exactly(N, D);
    }
}

static struct a64_operands with_registers(uint32_t word)
{
    if (!field(word, 28, 1))
        return exactly(N | M, D);
    switch (field(word, 21, 4)) {
    case 0: /* adc, sbc, addpt, subpt; rmif and setf */
        return field(word, 10, 3) && !field(word, 13, 1) ? exactly(N, 0) : exactly(N | M, D);
    case 2: /* ccmp */
        return exactly(field(word, 11, 1) ? N : N | M, 0);
    case 6: /* signing and authenticating work in place, and some on x17 with x16 and x15 */
        if (!field(word, 30, 1))
            return exactly(N | M, D);
        if (!field(word, 16, 5))
            return exactly(N, D);
        return field(word, 15, 1) ? (struct a64_operands){.read_fields = N, .named = 7 << 15}
                                  : exactly(N | D, D);
    default:
        return exactly(field(word, 24, 1) ? N | M | A : N | M, D);
    }
}

static struct a64_operands with_vectors(uint32_t word)
{
    if ((word & 0xbfe08400) == 0x0e000400) { /* dup, ins, smov, umov */
        unsigned operation = field(word, 11, 4);
        return !operation ? exactly(0, 0) : operation < 4 ? exactly(N, 0) : exactly(0, D);
    }
    bool is_fixed_point = (word & 0x7f200000) == 0x1e000000;
    if (!is_fixed_point && (word & 0x7f20fc00) != 0x1e200000)
        return exactly(0, 0);
    /* Newer conversions in the gaps of this group have vector registers on both sides. */
    unsigned operation = field(word, 16, 3);
    if (operation >= 2 && operation < 6 && field(word, 19, 2))
        return perhaps(N | D);
    return operation == 2 || operation == 3 || operation == 7 ? exactly(N, 0) : exactly(0, D);
}

static struct a64_operands of_control(uint32_t word)
{
    if (field(word, 29, 2) == 1) /* cbz, tbz */
        return exactly(D, 0);
    if ((word & 0xfe000000) == 0xd6000000) /* br; braa has a modifier too */
        return exactly(field(word, 24, 1) ? N | D : N, 0);
    if ((word & 0xffc00000) != 0xd5000000)
        return exactly(0, 0);
    if ((word & 0xffffff1f) == 0xd503211f || word == 0xd503251f) /* pacia1716; chkfeat */
        return (struct a64_operands){.named = 3 << 16};
    return field(word, 21, 1) ? exactly(0, D) : exactly(D, 0);
}

static struct a64_access access_of(enum a64_use use, uint32_t word, unsigned pieces, unsigned shift)
{
    return (struct a64_access){.use = (uint8_t)use,
                               .base = (uint8_t)a64_register(word, A64_N),
                               .index = A64_NO_REGISTER,
                               .pieces = (uint8_t)pieces,
                               .piece_bytes = (uint8_t)(1U << shift)};
}

static enum a64_use load_or_store(uint32_t word)
{
    return field(word, 22, 1) ? A64_READ : A64_WRITE;
}

/* Each function below decodes one group of loads and stores. */

struct memory_form {
    struct a64_operands operands;
    struct a64_access access;
};

static struct memory_form moving(struct a64_access access, uint32_t data, bool moves_base)
{
    return (struct memory_form){exactly(N | (access.use == A64_WRITE ? data : 0),
                                        (access.use == A64_READ ? data : 0) | (moves_base ? N : 0)),
                                access};
}

static struct memory_form exclusive_or_ordered(uint32_t word)
{
    unsigned size = word >> 30;
    if (a64_swaps_pair(word))
        return (struct memory_form){perhaps(N | M | D), access_of(A64_MODIFY, word, 1, size + 3)};
    bool has_two = field(word, 21, 1);
    if (!a64_exclusive_use(word) && has_two) /* cas */
        return (struct memory_form){exactly(N | M | D, M), access_of(A64_MODIFY, word, 1, size)};
    struct memory_form form =
        moving(access_of(load_or_store(word), word, 1, size + has_two), has_two ? D | A : D, false);
    if (a64_exclusive_use(word) == A64_WRITE)
        form.operands.written_fields = M;
    return form;
}

static struct memory_form structures(uint32_t word)
{
    static const uint8_t whole_registers[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    unsigned pieces = whole_registers[field(word, 12, 4)], shift = 3 + field(word, 30, 1);
    if (field(word, 24, 1)) { /* single elements */
        pieces = (field(word, 13, 1) << 1 | field(word, 21, 1)) + 1;
        shift = field(word, 14, 2);
        shift = shift == 3 ? field(word, 10, 2) : shift + (shift == 2 && field(word, 10, 1));
    }
    bool moves_base = field(word, 23, 1);
    struct memory_form form =
        moving(access_of(load_or_store(word), word, pieces, shift), 0, moves_base);
    if (moves_base && a64_register(word, A64_M) == A64_ZERO)
        form.access.step = (int32_t)(pieces << shift);
    else if (moves_base)
        form.operands.read_fields |= M;
    return form;
}

static struct memory_form literal(uint32_t word)
{
    bool is_vector = field(word, 26, 1), prefetches = word >> 30 == 3;
    struct a64_access access = access_of(prefetches ? A64_NO_ACCESS : A64_READ, word, 1,
                                         2 + (is_vector ? word >> 30 : field(word, 30, 1)));
    access.base = A64_NO_REGISTER;
    access.offset = (int32_t)(4 * extend(field(word, 5, 19), 19));
    return (struct memory_form){exactly(0, is_vector || prefetches ? 0 : D), access};
}

/* `mode` is 1 to add the offset afterwards, and 3 to keep the address. */
static struct memory_form indexed(struct a64_access access, uint32_t data, uint64_t offset,
                                  unsigned mode)
{
    access.offset = mode == 1 ? 0 : (int32_t)offset;
    access.step = mode & 1 ? (int32_t)offset : 0;
    return moving(access, data, mode & 1);
}

static struct memory_form pair(uint32_t word)
{
    bool is_vector = field(word, 26, 1);
    unsigned shift = 2 + (is_vector ? word >> 30 : word >> 31);
    return indexed(access_of(load_or_store(word), word, 2, shift), is_vector ? 0 : D | A,
                   extend(field(word, 15, 7), 7) << shift, field(word, 23, 2));
}

static struct memory_form atomic(uint32_t word)
{
    if (field(word, 12, 4) == 12) /* ldapr */
        return moving(access_of(A64_READ, word, 1, word >> 30), D, false);
    return (struct memory_form){exactly(N | M, D), access_of(A64_MODIFY, word, 1, word >> 30)};
}

static struct memory_form authenticated(uint32_t word)
{
    struct a64_access access = access_of(A64_READ, word, 1, 3);
    access.offset = (int32_t)(8 * extend(field(word, 22, 1) << 9 | field(word, 12, 9), 10));
    access.is_signed_base = true;
    return moving(access, D, field(word, 11, 1));
}

static struct memory_form single(uint32_t word)
{
    bool is_vector = field(word, 26, 1), is_signed = field(word, 23, 1);
    unsigned shift = is_vector && is_signed ? 4 : word >> 30;
    enum a64_use use = is_vector || !is_signed ? load_or_store(word)
                       : shift == 3            ? A64_NO_ACCESS
                                               : A64_READ;
    struct a64_access access = access_of(use, word, 1, shift);
    uint32_t data = is_vector ? 0 : D;
    if (field(word, 24, 1) && field(word, 29, 1))
        return indexed(access, data, field(word, 10, 12) << shift, 0);
    if (!field(word, 21, 1))
        return indexed(access, data, extend(field(word, 12, 9), 9), field(word, 10, 2));
    if (field(word, 10, 2) != 2)
        return field(word, 10, 1) ? authenticated(word) : atomic(word);
    access.index = (uint8_t)a64_register(word, A64_M);
    access.extension = (uint8_t)field(word, 13, 3);
    access.shift = (uint8_t)(field(word, 12, 1) ? shift : 0);
    struct memory_form form = moving(access, data, false);
    form.operands.read_fields |= M;
    return form;
}

static struct memory_form memory_form(uint32_t word)
{
    switch (field(word, 28, 2)) {
    case 0:
        return field(word, 26, 1) ? structures(word) : exclusive_or_ordered(word);
    case 1: /* ldapur and stlur are spelt as ldur and stur are */
        return a64_loads_literal(word) ? literal(word) : single(word);
    case 2:
        return pair(word);
    default:
        return single(word);
    }
}

static struct a64_operands fields_of(uint32_t word)
{
    switch (a64_group(word)) {
    case A64_MEMORY:
        return memory_form(word).operands;
    case A64_WITH_REGISTERS:
        return with_registers(word);
    case A64_WITH_VECTORS:
        return with_vectors(word);
    case A64_WITH_IMMEDIATE:
        return with_immediate(word);
    case A64_CONTROL:
        return of_control(word);
    default:
        return perhaps(D | N | M);
    }
}

struct a64_operands a64_operands(uint32_t word)
{
    struct a64_operands operands = fields_of(word);
    /* Hints and others sign the link without naming it. */
    bool may_sign = (word & 0xfffff01f) == 0xd503201f && word != 0xd503201f;
    operands.changed = operands.named | (may_sign || !operands.is_exact ? 1U << A64_LINK : 0);
    uint32_t registers = a64_swaps_pair(word) ? 3 : 1;
    for (uint32_t left = operands.read_fields | operands.written_fields; left; left &= left - 1) {
        uint32_t bits = registers << a64_register(word, (unsigned)__builtin_ctz(left));
        operands.named |= bits;
        operands.changed |= operands.written_fields & left & -left ? bits : 0;
    }
    /* The many compares write to a zero register, not to sp. */
    if (a64_sets_flags(word) || a64_form(word) == A64_LOGIC_SHIFTED)
        operands.changed &= ~(1U << A64_SP);
    return operands;
}

struct a64_access a64_access(uint32_t word)
{
    if ((word & ~31U) == 0xd50b7420)
        return (struct a64_access){.use = A64_ZERO_BLOCK,
                                   .base = (uint8_t)a64_register(word, A64_D),
                                   .index = A64_NO_REGISTER,
                                   .pieces = 1,
                                   .piece_bytes = A64_ZEROED_BYTES};
    return a64_group(word) == A64_MEMORY ? memory_form(word).access : (struct a64_access){0};
}

bool a64_computes_address(uint32_t word, uint64_t pc, uint64_t *address)
{
    uint64_t offset = extend(field(word, 5, 19) << 2 | field(word, 29, 2), 21);
    *address = word >> 31 ? (pc & ~UINT64_C(0xfff)) + (offset << 12) : pc + offset;
    return a64_form(word) == A64_ADDRESS;
}
