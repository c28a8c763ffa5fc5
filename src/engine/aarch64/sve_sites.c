#include "engine/aarch64/sve_sites.h"

#include "arm/a64_sve.h"

enum {
    MOST_VECTORS_AT_ONCE = 16
};

_Static_assert(SVE_LONGEST_BYTES == 64, "a predicate must fill a general register");

struct lanes {
    unsigned count, bytes; /* in the register, and so the bits of the predicate that each has */
    uint8_t first_word;
};

static struct lanes lanes_of(const struct sve_access *access, uint8_t first_word)
{
    unsigned bytes = access->shape == SVE_SCATTERED   ? access->element_bytes
                     : access->shape == SVE_BROADCAST ? SVE_LONGEST_BYTES
                                                      : SVE_GRANULE_BYTES;
    unsigned count = access->shape == SVE_REPEATED ? access->granules : SVE_LONGEST_BYTES / bytes;
    return (struct lanes){count, bytes, first_word};
}

static void emit_logging(struct emitter *e, unsigned from, struct lanes lanes, unsigned lane)
{
    emit(e, a64_store(A64_SIZE_64, from, LOG, (lanes.first_word + lane) * sizeof(uint64_t)));
}

/* Into x16, with all that the lanes have in common but for a constant. */
static void emit_base(struct rewriter *rewriter, const struct sve_access *access)
{
    struct emitter *e = rewriter->e;
    const struct a64_access *first = &access->first;
    if (first->base == A64_NO_REGISTER)
        emit_constant(e, SCRATCH, 0);
    else
        emit_add(e, SCRATCH, rewrite_register(rewriter, first->base, SCRATCH), 0);
    if (first->index != A64_NO_REGISTER && access->shape != SVE_SCATTERED) {
        unsigned index = rewrite_register(rewriter, first->index, SECOND_SCRATCH);
        emit(e, a64_add_extended(SCRATCH, SCRATCH, index, first->extension, first->shift));
    }
    rewrite_forget(rewriter);
    unsigned narrowing = (unsigned)__builtin_ctz(SVE_GRANULE_BYTES / first->piece_bytes);
    for (int left = access->vectors_offset, step; left; left -= step) {
        step = left > MOST_VECTORS_AT_ONCE    ? MOST_VECTORS_AT_ONCE
               : left < -MOST_VECTORS_AT_ONCE ? -MOST_VECTORS_AT_ONCE
                                              : left;
        emit(e, a64_add_element_counts(SCRATCH, narrowing, step));
    }
}

/*     add x17, x18, sve_copy; str z, [x17]
 *     ldr x17, element; add x17, x16, x17; str x17, word       for each lane */
static void emit_scattered(struct emitter *e, const struct a64_access *first, struct lanes lanes)
{
    size_t copy = offsetof(struct cpu, sve_copy);
    emit_add(e, SECOND_SCRATCH, THREAD, (int32_t)copy);
    emit(e, a64_store_vector(first->index, SECOND_SCRATCH));
    for (unsigned lane = 0; lane < lanes.count; lane++) {
        emit(e, a64_load(__builtin_ctz(lanes.bytes), SECOND_SCRATCH, THREAD,
                         copy + (size_t)lane * lanes.bytes));
        emit(e, a64_add_extended(SECOND_SCRATCH, SCRATCH, SECOND_SCRATCH, first->extension,
                                 first->shift));
        emit_logging(e, SECOND_SCRATCH, lanes, lane);
    }
}

/* Into x17, with zeros past the end of the vector. */
static void emit_predicate(struct emitter *e, unsigned predicate)
{
    if (predicate == A64_NO_REGISTER) {
        emit_constant(e, SCRATCH, UINT64_MAX);
        emit(e, a64_vector_bytes_times(SECOND_SCRATCH, -1));
        emit(e, a64_shift_right_by(SECOND_SCRATCH, SCRATCH, SECOND_SCRATCH));
        return;
    }
    emit_add(e, SCRATCH, THREAD, offsetof(struct cpu, sve_copy));
    emit(e, a64_store(A64_SIZE_64, A64_ZERO, SCRATCH, 0));
    emit(e, a64_store_predicate(predicate, SCRATCH));
    emit(e, a64_load(A64_SIZE_64, SECOND_SCRATCH, SCRATCH, 0));
}

/*     orr x17, x17, x17, lsr n         until each lane's first bit has those of all its elements
 *     tbnz x17, bit, 1f; str xzr, word; 1:       for each lane */
static void emit_masking(struct emitter *e, const struct sve_access *access, struct lanes lanes)
{
    emit_predicate(e, access->predicate);
    for (unsigned distance = access->element_bytes; distance < lanes.bytes; distance *= 2)
        emit(e, a64_or_shifted_right(SECOND_SCRATCH, SECOND_SCRATCH, SECOND_SCRATCH, distance));
    for (unsigned lane = 0; lane < lanes.count; lane++) {
        uint8_t *active =
            emit_skip(e, a64_opposite(a64_unless_bit(SECOND_SCRATCH, lane * lanes.bytes)));
        emit_logging(e, A64_ZERO, lanes, lane);
        emit_land(e, active);
    }
}

static void add_sites(const struct builder *builder, const struct sve_access *access,
                      struct lanes lanes)
{
    const struct a64_access *first = &access->first;
    bool reads = first->use == A64_READ;
    for (unsigned i = 0; i < lanes.count * first->pieces; i++) {
        simulation_add_site((struct recording_site){
            reads ? SITE_READ : SITE_WRITE, builder->index, first->piece_bytes,
            (uint8_t)(lanes.first_word + i / first->pieces),
            access->shape == SVE_SCATTERED ? 0 : (int32_t)i * first->piece_bytes});
        simulation_add_site(
            (struct recording_site){.kind = reads ? SITE_READ_DISABLED : SITE_WRITE_DISABLED,
                                    .instruction = builder->index});
    }
}

void sve_sites_add(struct builder *builder, struct rewriter *rewriter, uint32_t word)
{
    struct emitter *e = rewriter->e;
    struct sve_access access;
    if (!sve_describe(word, &access) || access.first.use == A64_NO_ACCESS)
        return;
    struct lanes lanes = lanes_of(&access, builder->log_words);
    builder->log_words += lanes.count;
    emit_base(rewriter, &access);
    /* As a site's offset, a negative one would take a lane that is masked for a real address. */
    emit_add(e, SCRATCH, SCRATCH, access.first.offset);
    if (access.shape == SVE_SCATTERED)
        emit_scattered(e, &access.first, lanes);
    for (unsigned lane = 0; access.shape != SVE_SCATTERED && lane < lanes.count; lane++)
        emit_logging(e, SCRATCH, lanes, lane);
    emit_masking(e, &access, lanes);
    add_sites(builder, &access, lanes);
}
