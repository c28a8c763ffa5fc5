#include "formats/callgrind/reader.h"
#include "profile/producer.h"

#include <inttypes.h>
#include <string.h>

static void add_part(struct reader *reader)
{
    struct profile *profile = reader->profile;
    struct part_state *part = &reader->part;
    /* A sum keeps only its first command, and each may be long. */
    bool is_summed = reader->loader->options->sum_parts && profile->parts.count;
    if (reader->command.count)
        part->header.command = profile_intern(profile, is_summed ? "" : reader->command.items);
    reader->command.count = 0;
    if (!part->header.number)
        part->header.number = 1;
    size_t parts_before = profile->parts.count;
    part->first_index = part->index = loader_add_part(reader->loader, part->header);
    part->owns_notes = profile->parts.count > parts_before;
    for (size_t i = 0; part->owns_notes && i < reader->descriptions.count; i++) {
        reader->descriptions.items[i].part = part->index;
        VECTOR_PUSH(&profile->descriptions, reader->descriptions.items[i]);
    }
    reader->descriptions.count = 0;
}

static bool is_strict(const struct reader *reader)
{
    return reader->part.extensions_on ||
           producer_is_strict(profile_name(reader->profile, reader->creator));
}

/* A part with no `events:` line of its own goes on with the columns of the one before. */
bool reader_begin_body(struct reader *reader)
{
    if (!reader->column_count)
        return reader_fail(reader, "data comes before any `events:` line; this is not a Callgrind "
                                   "or Cachegrind profile, or its header is missing");
    if (reader->part.has_events && !reader->part.has_positions) {
        reader->position_count = 1;
        reader->position_kinds[0] = POSITION_LINE;
    }
    bool has[POSITION_KINDS] = {false};
    for (size_t i = 0; i < reader->position_count; i++)
        has[reader->position_kinds[i]] = true;
    reader->profile->has_addresses |= has[POSITION_ADDRESS] && reader->address_mask;
    reader->profile->has_lines |= has[POSITION_LINE];
    add_part(reader);
    reader->part.has_body = true;
    reader->in_command = false;
    reader->is_loose = !is_strict(reader);

    struct body_state *body = &reader->body;
    *body = (struct body_state){.usual_addresses = has[POSITION_ADDRESS] && !has[POSITION_BLOCK],
                                .usual_lines = has[POSITION_LINE] && !has[POSITION_BLOCK]};
    body->inlined = body->function_name = body->function = PROFILE_NONE;
    body->callee_object = body->callee_file = body->callee_name = body->callee = PROFILE_NONE;
    body->jump_file = body->jump_name = PROFILE_NONE;
    return true;
}

static bool created_by(const struct reader *reader, const char *producer)
{
    return strncmp(profile_name(reader->profile, reader->creator), producer, strlen(producer)) == 0;
}

static const char *column_name(const struct reader *reader, size_t column)
{
    const struct profile *profile = reader->profile;
    return profile_name(profile, profile->events.items[reader->column_events[column]].name);
}

/* A few functions may be an example that someone typed, whose ending proves nothing. */
static bool has_real_size(const struct reader *reader)
{
    return reader->function_lines > 4;
}

bool reader_awaits_newline(const struct reader *reader)
{
    return has_real_size(reader) && !created_by(reader, "yappi");
}

/* Cachegrind does not sign its files. */
static bool looks_like_cachegrind(const struct reader *reader)
{
    return !reader->creator && !reader->has_marker && !reader->loader->has_calls &&
           !reader->part.has_positions && reader->part.header.command &&
           strcmp(column_name(reader, 0), "Ir") == 0 && has_real_size(reader);
}

bool reader_awaits_closing_line(const struct reader *reader)
{
    if (is_strict(reader))
        return !reader->part.totals.line;
    return (created_by(reader, "xdebug") || looks_like_cachegrind(reader)) &&
           !reader->part.summary.line && !reader->part.totals.line;
}

/* Callgrind's summary is a running counter, which ends a little above the costs that it booked.
 * Xdebug's measures something else. */
static bool summary_is_plausible(const struct reader *reader, size_t column)
{
    cost_value stated = reader->part.summary.values[column];
    cost_value sum = reader->part.sums[column];
    if (created_by(reader, "xdebug") || (column > 0 && reader->part.totals.line))
        return true;
    return reader->part.totals.line && sum >= 0 && stated >= sum && stated - sum <= sum / 100;
}

/* Returns whether it warned. */
static bool check_total(struct reader *reader, const struct stated_total *total)
{
    bool is_summary = total == &reader->part.summary;
    for (size_t column = 0; column < total->count && column < reader->column_count; column++) {
        cost_value sum = reader->part.sums[column];
        if (total->values[column] == sum || (is_summary && summary_is_plausible(reader, column)))
            continue;
        profile_warn(reader->profile,
                     "%s:%" PRIu64 ": `%s:` gives %" PRId64 " for %s, but the costs sum to %" PRId64
                     "; the sum is used",
                     reader->name, total->line, is_summary ? "summary" : "totals",
                     total->values[column], column_name(reader, column), sum);
        return true;
    }
    return false;
}

bool reader_end_part(struct reader *reader)
{
    struct part_state *part = &reader->part;
    if (!part->has_body && !reader_begin_body(reader))
        return false;
    if (reader_awaits_closing_line(reader))
        reader_warn_of_cut(reader, "the closing `totals:` or `summary:` line is missing");
    else if (!check_total(reader, &part->totals))
        check_total(reader, &part->summary);
    reader_end_extensions(reader);
    reader->loader->has_costs |= part->has_costs;
    struct profile_part next = {.number = part->header.number + 1,
                                .pid = part->header.pid,
                                .command = part->header.command};
    memset(part, 0, sizeof *part);
    part->header = next;
    return true;
}

bool reader_end_file(struct reader *reader)
{
    if (reader->part.has_body || reader->part.has_events) {
        if (!reader_end_part(reader))
            return false;
    } else {
        reader_warn_of_cut(reader, "it ends in the header of a part");
    }
    return reader_apply_event_lines(reader);
}
