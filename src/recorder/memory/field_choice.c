#include "recorder/memory/field_choice.h"

#include "base/memory.h"

#include <string.h>
#include <sys/param.h>

struct stretch {
    int64_t start;
    uint64_t bytes;
};

static uint64_t modulo(int64_t value, uint64_t period)
{
    uint64_t rest = (value < 0 ? -(uint64_t)value : (uint64_t)value) % period;
    return value < 0 && rest ? period - rest : rest;
}

/* Whether they do when either is moved by some multiple of the period, which may be 0. */
static bool overlap(struct stretch one, struct stretch other, uint64_t period)
{
    int64_t distance = (int64_t)((uint64_t)other.start - (uint64_t)one.start);
    uint64_t ahead = period ? modulo(distance, period) : (uint64_t)distance;
    return ahead < one.bytes || period - ahead < other.bytes;
}

/* Keeps them in the type's order. */
static void insert(struct field_choice *choice, uint32_t field)
{
    uint32_t place = 0;
    while (place < choice->count && choice->fields[place] < field)
        place++;
    if (place < choice->count && choice->fields[place] == field)
        return;
    if (++choice->count > FIELDS_IN_A_NAME)
        return;
    memmove(&choice->fields[place + 1], &choice->fields[place],
            (choice->count - 1 - place) * sizeof field);
    choice->fields[place] = field;
}

void field_choice_add(struct field_choice *choice, const struct data_type *type,
                      struct offset_set offsets, int64_t shift, unsigned bytes)
{
    bool is_before_elements = (int64_t)offsets.most + shift + bytes <= (int64_t)type->first_offset;
    if (!offsets.growths || is_before_elements)
        return;
    uint64_t origin = (uint64_t)shift - type->first_offset;
    uint64_t most =
        MIN(offsets.most, type->whole_bytes - MIN(bytes, type->whole_bytes) - (uint64_t)shift);
    struct stretch range = {(int64_t)(offsets.least + origin),
                            MAX(most, offsets.least) - offsets.least + bytes};
    struct stretch run = {(int64_t)(offsets.phase + origin), (uint64_t)offsets.width + bytes};
    /* Within one element, the arrays in it need not fit its size. */
    uint64_t in_element = modulo(range.start, type->bytes), period = offsets.period;
    if (in_element + range.bytes <= type->bytes)
        run.start = (int64_t)((uint64_t)run.start - (uint64_t)range.start + in_element);
    else
        period = common_divisor(period, type->bytes);
    for (uint32_t i = 0; i < type->fields.count && choice->count <= FIELDS_IN_A_NAME; i++) {
        const struct data_field *field = &type->fields.items[i];
        int64_t start = (int64_t)field->offset;
        if (overlap(range, (struct stretch){start, field->reach + field->bytes}, type->bytes) &&
            overlap(run, (struct stretch){start, field->bytes},
                    common_divisor(period, field->period)))
            insert(choice, i);
    }
}

uint32_t field_choice_name(const struct field_choice *choice, const struct data_type *type,
                           struct profile *profile, uint32_t owner)
{
    struct profile_datum datum = {.kind = DATUM_FIELD, .parent = owner};
    if (!choice->count || choice->count > FIELDS_IN_A_NAME) {
        datum.name = profile_intern(profile, choice->count ? "(several fields)" : "(no field)");
        return profile_add_datum(profile, datum);
    }
    const char *names[FIELDS_IN_A_NAME];
    for (uint32_t i = 0; i < choice->count; i++)
        names[i] = type->fields.items[choice->fields[i]].name;
    const struct data_field *first = &type->fields.items[choice->fields[0]];
    const struct data_field *last = &type->fields.items[choice->fields[choice->count - 1]];
    datum.name = profile_intern_and_free(profile, memory_join(names, choice->count, ","));
    datum.offset = (uint32_t)first->offset;
    datum.bytes = (last->offset + last->bytes - first->offset) & INT64_MAX;
    return profile_add_datum(profile, datum);
}
