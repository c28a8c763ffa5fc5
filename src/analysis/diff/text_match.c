#include "analysis/diff/text_match.h"

#include "analysis/diff/line_align.h"
#include "analysis/values.h"

#include <ctype.h>
#include <sys/param.h>

#define REPEATED (MAP_ABSENT - 1)
#define UNPAIRED UINT32_MAX
#define LEAST_LIKENESS 0.1 /* a line that was rewritten in place is still that line */
#define FULL_LIKENESS 3.0  /* a line that kept two thirds is worth an edit on each side */

/* Line 0 and the line after the last stand for the ends of the file. */
struct version {
    const struct source_file *file;
    uint32_t end;
    uint64_t *hashes;
    uint32_t *partners;
    struct map owners; /* of each hash */
};

static struct version read_version(const struct source_file *file)
{
    struct version version = {.file = file, .end = (uint32_t)file->line_starts.count + 1};
    version.hashes = memory_zeroed(version.end, sizeof *version.hashes);
    version.partners = indices_allocate(version.end + 1);
    for (uint32_t line = 1; line < version.end; line++) {
        size_t length = 0;
        const char *text = source_line(file, line, &length);
        for (size_t i = 0; i < length; i++)
            if (!isspace((unsigned char)text[i]))
                version.hashes[line] = hash_mix(version.hashes[line] + 1, (unsigned char)text[i]);
        uint32_t *owner = map_slot(&version.owners, version.hashes[line], 0);
        *owner = *owner == MAP_ABSENT ? line : REPEATED;
    }
    return version;
}

static void join(struct version *versions, uint32_t old, uint32_t new)
{
    versions[SIDE_OLD].partners[old] = new;
    versions[SIDE_NEW].partners[new] = old;
}

static bool is_free(const struct version *version, uint32_t line)
{
    return line < version->end && version->partners[line] == UNPAIRED;
}

static void join_unique(struct version *versions)
{
    const struct version *old = &versions[SIDE_OLD], *new = &versions[SIDE_NEW];
    for (uint32_t line = 1; line < old->end; line++) {
        uint32_t twin = map_get(&new->owners, old->hashes[line], 0);
        if (twin < REPEATED && map_get(&old->owners, old->hashes[line], 0) == line)
            join(versions, line, twin);
    }
}

/* `step` is 1 or -1. */
static void join_neighbours(struct version *versions, int step)
{
    const struct version *old = &versions[SIDE_OLD], *new = &versions[SIDE_NEW];
    for (uint32_t line = step > 0 ? 0 : old->end; line <= old->end; line += (uint32_t)step) {
        uint32_t next = line + (uint32_t)step, twin = old->partners[line] + (uint32_t)step;
        if (old->partners[line] != UNPAIRED && is_free(old, next) && is_free(new, twin) &&
            old->hashes[next] == new->hashes[twin])
            join(versions, next, twin);
    }
}

/* The unpaired lines beside one pair. */
struct gap {
    const struct version *versions;
    uint32_t *lines[SIDE_COUNT];
};

/* By how much of their starts and ends two lines share. */
static double likeness(const void *context, size_t old, size_t new)
{
    const struct gap *gap = context;
    const char *texts[SIDE_COUNT];
    size_t lengths[SIDE_COUNT] = {0};
    for (int side = 0; side < SIDE_COUNT; side++) {
        texts[side] = source_line(gap->versions[side].file,
                                  gap->lines[side][side == SIDE_OLD ? old : new], &lengths[side]);
        size_t indent = strspn(texts[side], " \t");
        texts[side] += indent;
        lengths[side] -= indent;
    }
    size_t most = MIN(lengths[0], lengths[1]), start = 0, end = 0;
    while (start < most && texts[0][start] == texts[1][start])
        start++;
    while (start + end < most && texts[0][lengths[0] - 1 - end] == texts[1][lengths[1] - 1 - end])
        end++;
    return LEAST_LIKENESS +
           FULL_LIKENESS * 2 * (double)(start + end) / (double)(lengths[0] + lengths[1] + 1);
}

static void join_gap(struct version *versions, uint32_t old, int step)
{
    const uint32_t beside[SIDE_COUNT] = {old, versions[SIDE_OLD].partners[old]};
    struct gap gap = {.versions = versions};
    struct line_runs runs = {.usual_shift = (int64_t)beside[SIDE_NEW] - beside[SIDE_OLD],
                             .likeness = likeness,
                             .context = &gap};
    for (int side = 0; side < SIDE_COUNT; side++) {
        uint32_t count = 0;
        while (is_free(&versions[side], beside[side] + (count + 1) * (uint32_t)step))
            count++;
        runs.count[side] = count;
        runs.lines[side] = gap.lines[side] = indices_allocate(count);
        for (uint32_t i = 0; i < count; i++)
            gap.lines[side][i] = (step > 0 ? beside[side] + 1 : beside[side] - count) + i;
    }
    uint32_t *partners = line_align(&runs);
    for (size_t i = 0; i < runs.count[SIDE_OLD]; i++)
        if (partners[i] != PROFILE_NONE)
            join(versions, gap.lines[SIDE_OLD][i], gap.lines[SIDE_NEW][partners[i]]);
    free(partners);
    free(gap.lines[SIDE_OLD]);
    free(gap.lines[SIDE_NEW]);
}

/* Each gap is searched once in a direction, whatever that leaves of it. */
static void join_gaps(struct version *versions, int step)
{
    const struct version *old = &versions[SIDE_OLD];
    VECTOR(uint32_t) edges = {0};
    for (uint32_t line = 0; line <= old->end; line++)
        if (old->partners[line] != UNPAIRED && is_free(old, line + (uint32_t)step) &&
            is_free(&versions[SIDE_NEW], old->partners[line] + (uint32_t)step))
            VECTOR_PUSH(&edges, line);
    for (size_t i = 0; i < edges.count; i++)
        join_gap(versions, edges.items[i], step);
    VECTOR_FREE(&edges);
}

uint32_t *text_match(const struct source_file *old, const struct source_file *new)
{
    struct version versions[SIDE_COUNT] = {read_version(old), read_version(new)};
    join(versions, 0, 0);
    join(versions, versions[SIDE_OLD].end, versions[SIDE_NEW].end);
    join_unique(versions);
    join_neighbours(versions, 1);
    join_neighbours(versions, -1);
    join_gaps(versions, 1);
    join_gaps(versions, -1);

    uint32_t *lines = versions[SIDE_OLD].partners;
    for (uint32_t line = 1; line < versions[SIDE_OLD].end; line++)
        lines[line] = lines[line] == UNPAIRED ? 0 : lines[line];
    free(versions[SIDE_NEW].partners);
    for (int side = 0; side < SIDE_COUNT; side++) {
        free(versions[side].hashes);
        map_free(&versions[side].owners);
    }
    return lines;
}
