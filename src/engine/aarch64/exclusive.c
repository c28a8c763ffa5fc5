#include "engine/aarch64/exclusive.h"

#include "arm/decode.h"
#include "collector/session.h"

#define RESERVED_ADDRESS offsetof(struct cpu, reserved_address)
#define RESERVED_VALUE offsetof(struct cpu, reserved_value)

static bool moves_two(uint32_t word)
{
    return field(word, 21, 1);
}

static bool only_computes(uint32_t word)
{
    return word == A64_NOP ||
           (a64_group(word) <= A64_WITH_REGISTERS && a64_form(word) != A64_ADDRESS);
}

unsigned exclusive_unit_length(const uint32_t *words, size_t available)
{
    if (a64_exclusive_use(words[0]) != A64_READ || settings.serial)
        return 0;
    unsigned base = a64_register(words[0], A64_N);
    uint32_t loaded = a64_operands(words[0]).changed, changed = 0;
    for (unsigned i = 1; i < available && i < EXCLUSIVE_LONGEST_UNIT; i++) {
        if ((loaded | changed) >> base & 1 || changed >> A64_SP)
            break;
        if (a64_exclusive_use(words[i]) == A64_WRITE)
            return a64_register(words[i], A64_N) == base ? i + 1 : 0;
        /* The note needs the loaded value. */
        bool may_leave = decode_branch(SET_A64, 0, words[i], 0).conditional &&
                         !((changed | 1U << A64_ZERO) & loaded);
        if (!may_leave && !only_computes(words[i]))
            break;
        changed |= a64_operands(words[i]).changed;
    }
    return 0;
}

static void emit_forgetting(struct emitter *e, unsigned thread)
{
    emit(e, a64_store(A64_SIZE_64, A64_ZERO, thread, RESERVED_ADDRESS));
}

void exclusive_begin_unit(struct rewriter *rewriter, const uint32_t *words, unsigned length)
{
    uint32_t named = 0, changed = 0;
    for (unsigned i = 0; i < length; i++) {
        struct a64_operands operands = a64_operands(words[i]);
        named |= operands.named;
        changed |= operands.changed;
    }
    emit_forgetting(rewriter->e, THREAD);
    rewrite_lend(rewriter, named, changed, 0);
}

static void note_value(struct emitter *e, const struct loan *loan, uint32_t load)
{
    emit(e, a64_store_pair(a64_register(load, A64_D),
                           moves_two(load) ? a64_register(load, A64_A) : A64_ZERO, loan->thread,
                           RESERVED_VALUE));
}

/* Only while nothing is lent, since it needs a scratch register. */
static void note_address(struct rewriter *rewriter, uint32_t load)
{
    unsigned base = rewrite_register(rewriter, a64_register(load, A64_N), SCRATCH);
    emit_add(rewriter->e, SCRATCH, base, 0);
    emit(rewriter->e, a64_store(A64_SIZE_64, SCRATCH, THREAD, RESERVED_ADDRESS));
    rewrite_forget(rewriter);
}

void exclusive_emit_way_out(struct emitter *e, const struct loan *loan, uint32_t load)
{
    note_value(e, loan, load);
    rewrite_take_back(e, loan);
    note_address(&(struct rewriter){.e = e}, load);
}

static void emit_noted_load(struct rewriter *rewriter, uint32_t word)
{
    struct a64_operands operands = a64_operands(word);
    note_address(rewriter, word);
    /* What the program throws away must be noted too. */
    bool discards = operands.changed >> A64_ZERO;
    rewrite_lend(rewriter, operands.named, operands.changed, discards ? 2 : 0);
    if (a64_register(word, A64_D) == A64_ZERO)
        word = with_field(word, A64_D, 5, rewriter->loan.spares[0]);
    if (moves_two(word) && a64_register(word, A64_A) == A64_ZERO)
        word = with_field(word, A64_A, 5, rewriter->loan.spares[1]);
    emit(rewriter->e, word);
    note_value(rewriter->e, &rewriter->loan, word);
    rewrite_end_loan(rewriter);
}

/* The load acquires: a lock may have been taken and given back since the program's own load.
 *     ldr a, reserved_address; sub a, base, a; cbnz a, failed
 *     ldp c, d, reserved_value
 *     ldaxp a, b, [base]; eor a, a, c; eor b, b, d; orr a, a, b; cbnz a, failed
 *     stxp a, values, [base]; cbz a, done
 *     (end the loan); b start
 * failed:
 *     mov a, 1
 * done:
 *     mov status, a; str xzr, reserved_address */
static void emit_compare_and_swap(struct rewriter *rewriter, uint32_t word, const uint8_t *start)
{
    struct emitter *e = rewriter->e;
    struct a64_operands operands = a64_operands(word);
    rewrite_lend(rewriter, operands.named, operands.changed, LOAN_SPARES);
    const struct loan *loan = &rewriter->loan;
    unsigned a = loan->spares[0], b = loan->spares[1], c = loan->spares[2], d = loan->spares[3];
    emit(e, a64_load(A64_SIZE_64, a, loan->thread, RESERVED_ADDRESS));
    emit(e, a64_subtract(a, a64_register(word, A64_N), a));
    uint8_t *elsewhere = emit_skip(e, a64_unless_zero(a));
    emit(e, a64_as_load(a64_store_pair(c, d, loan->thread, RESERVED_VALUE)));
    emit(e, a64_exclusive_load_for(word, a, b));
    emit(e, a64_xor(a, a, c));
    if (moves_two(word)) {
        emit(e, a64_xor(b, b, d));
        emit(e, a64_or(a, a, b));
    }
    uint8_t *changed = emit_skip(e, a64_unless_zero(a));
    emit(e, with_field(word, A64_M, 5, a));
    uint8_t *done = emit_skip(e, a64_if_zero(a));
    rewrite_take_back(e, loan);
    emit_branch(e, A64_JUMP, start);
    emit_land(e, elsewhere);
    emit_land(e, changed);
    emit_constant(e, a, 1);
    emit_land(e, done);
    emit(e, a64_move(a64_register(word, A64_M), a));
    emit_forgetting(e, loan->thread);
    rewrite_end_loan(rewriter);
}

bool exclusive_emit_alone(struct rewriter *rewriter, uint32_t word, const uint8_t *start)
{
    if (a64_exclusive_use(word) == A64_READ) {
        emit_noted_load(rewriter, word);
    } else if (a64_exclusive_use(word) == A64_WRITE) {
        emit_compare_and_swap(rewriter, word, start);
    } else if (with_field(word, 8, 4, 15) == A64_CLREX) {
        emit(rewriter->e, word);
        emit_forgetting(rewriter->e, THREAD);
    } else {
        return false;
    }
    return true;
}
