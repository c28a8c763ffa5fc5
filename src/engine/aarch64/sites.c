#include "engine/aarch64/sites.h"

#include "arm/a64_operation.h"
#include "arm/a64_sve.h"
#include "engine/aarch64/sve_sites.h"

static struct location log_register(struct builder *builder, struct rewriter *rewriter,
                                    unsigned real)
{
    if (real == A64_SP) {
        emit_add(rewriter->e, real = SCRATCH, A64_SP, 0);
        rewrite_forget(rewriter);
    }
    emit(rewriter->e, a64_store(A64_SIZE_64, real, LOG, builder->log_words * sizeof(uint64_t)));
    return (struct location){builder->log_words++, 0};
}

static struct location locate_base(struct builder *builder, struct rewriter *rewriter,
                                   unsigned base)
{
    if (!(builder->logged_mask >> base & 1))
        builder->logged[base] =
            log_register(builder, rewriter, rewrite_register(rewriter, base, SCRATCH + base % 2));
    builder->logged_mask |= 1U << base;
    return builder->logged[base];
}

static struct location locate(struct builder *builder, struct rewriter *rewriter,
                              const struct a64_access *access, uint64_t pc)
{
    struct emitter *e = rewriter->e;
    if (access->base == A64_NO_REGISTER)
        return (struct location){0, (int32_t)builder_offset(builder, pc)};
    if (access->index == A64_NO_REGISTER && access->use != A64_ZERO_BLOCK &&
        !access->is_signed_base)
        return locate_base(builder, rewriter, access->base);
    unsigned base = rewrite_register(rewriter, access->base, SCRATCH);
    if (access->index != A64_NO_REGISTER) {
        unsigned index = rewrite_register(rewriter, access->index, SECOND_SCRATCH);
        emit(e, a64_add_extended(SCRATCH, base, index, access->extension, access->shift));
    } else if (access->is_signed_base) {
        emit_add(e, SCRATCH, base, 0);
        emit(e, a64_strip_data_pointer(SCRATCH));
    } else {
        unsigned bits = (unsigned)__builtin_ctz(A64_ZEROED_BYTES);
        emit(e, a64_keep_bits(SCRATCH, base, bits, 64 - bits));
    }
    rewrite_forget(rewriter);
    return log_register(builder, rewriter, SCRATCH);
}

static void add_pieces(const struct builder *builder, enum recording_site_kind kind,
                       const struct a64_access *access, struct location at)
{
    for (int i = 0; i < access->pieces; i++)
        simulation_add_site(
            (struct recording_site){(uint8_t)kind, builder->index, access->piece_bytes, at.word,
                                    at.offset + access->offset + i * access->piece_bytes});
}

static void add_timed_pieces(const struct builder *builder, const struct a64_access *access,
                             struct location at)
{
    at.offset += access->offset;
    for (int i = 0; i < access->pieces; i++, at.offset += access->piece_bytes)
        builder_add_timed_access(builder, access->use >= A64_WRITE, at, access->piece_bytes);
}

void sites_add_work(const struct builder *builder, uint32_t word)
{
    if (!builder->simulates || !settings.cycles)
        return;
    struct a64_work work = a64_work(word);
    for (unsigned i = 0; i < work.count; i++)
        builder_add_operation(builder, cycles_add_operation(&work.operations[i]));
}

/* Notes what the instruction does to the registers that have been logged. */
static void follow_changes(struct builder *builder, uint32_t word, const struct a64_access *access)
{
    uint32_t changed = a64_operands(word).changed;
    unsigned to = a64_register(word, A64_D), from = a64_register(word, A64_N);
    uint32_t kept = builder->logged_mask & 1U << from;
    if (access->step && to != from && a64_register(word, A64_A) != from) {
        builder->logged[from].offset += access->step;
    } else if (kept && a64_form(word) == A64_SUM_CONSTANT && word >> 31 && !field(word, 22, 1) &&
               !a64_sets_flags(word)) {
        int32_t amount = (int32_t)field(word, 10, 12);
        builder->logged[to] = builder->logged[from];
        builder->logged[to].offset += a64_subtracts(word) ? -amount : amount;
        kept = 1U << to;
    } else {
        kept = 0;
    }
    builder->logged_mask = (builder->logged_mask & ~changed) | kept;
}

void sites_add_accesses(struct builder *builder, struct rewriter *rewriter, uint32_t word,
                        uint64_t pc)
{
    if (!builder->simulates)
        return;
    if (settings.cache_sim && sve_uses_memory(word))
        sve_sites_add(builder, rewriter, word);
    struct a64_access access = a64_access(word);
    bool is_counted = settings.cache_sim && access.use != A64_NO_ACCESS;
    bool is_timed = settings.cycles && access.pieces;
    struct location at =
        is_counted || is_timed ? locate(builder, rewriter, &access, pc) : (struct location){0};
    if (is_timed)
        add_timed_pieces(builder, &access, at);
    if (is_counted) {
        if (access.use == A64_READ || access.use == A64_MODIFY)
            add_pieces(builder, SITE_READ, &access, at);
        if (access.use != A64_READ)
            add_pieces(builder, SITE_WRITE, &access, at);
    }
    if (a64_is_atomic(word, &access))
        builder_add_event(builder, SITE_BUS, pc, TAKEN_NEVER);
    follow_changes(builder, word, &access);
}
