#include "engine/x86/flags.h"

#include "collector/places.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/regions.h"
#include "engine/x86/decode.h"

enum {
    INSTRUCTIONS_TRIED = 40,
    PIECE_BYTES = 64,
    PADDING_BYTES = 32
};

struct piece {
    uint64_t start, end;
    uint32_t object;
    uint8_t bytes[PIECE_BYTES + PADDING_BYTES];
};

static bool read_piece(struct piece *piece, uint64_t pc)
{
    uint32_t object = 0;
    size_t available = regions_fetch_steady(pc, PIECE_BYTES, &object);
    /* Only the callers of an object are retired with it. */
    if (!available || (piece->object && object != piece->object) ||
        !guest_read(piece->bytes, pc, available))
        return false;
    piece->object = object;
    piece->start = pc;
    piece->end = pc + available;
    return true;
}

static bool decode_at(struct piece *piece, uint64_t pc, struct instruction *instruction)
{
    if ((pc < piece->start || pc + LONGEST_INSTRUCTION > piece->end) && !read_piece(piece, pc))
        return false;
    const uint8_t *bytes = piece->bytes + (pc - piece->start);
    struct decoding found = decode(bytes, piece->end - pc);
    *instruction = (struct instruction){found.form, bytes, pc};
    return found.result == FORM_DECODED;
}

bool flags_are_dead(uint64_t pc, uint64_t return_address)
{
    struct piece piece;
    piece.start = piece.end = piece.object = 0;
    struct instruction next;
    unsigned live = FLAGS_ARITHMETIC;
    for (int count = 0; count < INSTRUCTIONS_TRIED && decode_at(&piece, pc, &next); count++) {
        const struct form *form = next.form;
        if (form->flags_read & live)
            return false;
        if (!(live &= ~form->flags_killed))
            return true;
        if (form->kind == FORM_PLAIN) {
            pc = instruction_end(&next);
            if (form->changes & 1 << RSP || (form->writes_memory && form->base == RSP))
                return_address = 0;
        } else if (form->kind == FORM_JUMP || form->kind == FORM_CALL) {
            pc = instruction_target(&next);
            /* The lazy binder changes the flags, so none can be passed through a PLT. */
            if (places_section(piece.object, pc) == SECTION_SKIPPED)
                return true;
            return_address = form->kind == FORM_CALL ? instruction_end(&next) : return_address;
        } else if (form->kind == FORM_RETURN && return_address) {
            pc = return_address;
            return_address = 0;
        } else {
            return false;
        }
    }
    return false;
}

bool flags_die_within(const struct instruction *first, const struct instruction *end)
{
    unsigned live = FLAGS_ARITHMETIC;
    for (const struct instruction *at = first;
         live && at < end && at->form->kind == FORM_PLAIN && !(at->form->flags_read & live); at++)
        live &= ~at->form->flags_killed;
    return !live;
}

static struct flags_recipe recipe_of(const struct instruction *setter, uint16_t changed_since,
                                     int32_t popped_bytes)
{
    const struct form *form = setter->form;
    if (form->flags_source == FLAGS_OF_ZEROING)
        return (struct flags_recipe){.kind = RECIPE_ZERO};
    if (form->flags_source == FLAGS_OF_ADDING_TO_RSP && !(changed_since & 1 << RSP)) {
        int64_t addend = form_immediate(form, setter->bytes);
        if (fits_32(addend + popped_bytes) && fits_32(-addend - popped_bytes))
            return (struct flags_recipe){RECIPE_ADD_TO_RSP, (int32_t)addend,
                                         (int32_t)addend + popped_bytes, NULL};
    }
    if (form->flags_source == FLAGS_OF_COMPARING &&
        !(form->uses & (changed_since | 1 << RSP | taken_registers())))
        return (struct flags_recipe){.kind = RECIPE_REPEAT, .comparison = setter};
    return (struct flags_recipe){.kind = RECIPE_NONE};
}

struct flags_recipe flags_find_recipe(const struct instruction *first,
                                      const struct instruction *end)
{
    uint16_t changed = 0;
    int32_t popped_bytes = 0;
    for (const struct instruction *at = end; at-- > first;) {
        const struct form *form = at->form;
        if (form->changes_flags)
            return recipe_of(at, changed, popped_bytes);
        popped_bytes += form->stack_step;
        changed |= form_unforeseen_changes(form);
    }
    return (struct flags_recipe){.kind = RECIPE_NONE};
}

void flags_emit_recipe(struct emitter *e, const struct flags_recipe *recipe)
{
    if (recipe->kind == RECIPE_ZERO) {
        x86_clear(e, R11);
    } else if (recipe->kind == RECIPE_ADD_TO_RSP) {
        x86_lea(e, R11, memory_at(RSP, -recipe->distance));
        x86_operate(e, OPERATION_ADD, R11, recipe->addend);
    } else {
        emit_copy(e, recipe->comparison->bytes, recipe->comparison->form->length);
    }
}
