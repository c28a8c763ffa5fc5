#include "collector/memory/data_uses.h"

#include "collector/memory/data_cursors.h"
#include "collector/pages.h"
#include "collector/simulation.h"

#include <string.h>
#include <sys/param.h>

enum {
    SITE_CURSORS = 1 << 15, /* sites that are counted by themselves take turns at these */
    GROUP_LIMIT = RECORDING_CURSOR_LIMIT - SITE_CURSORS,
    RECENT_BITS = 14,
    SITE_USERS = 1 << 24,
    EXITS_TOLD_APART = 15,
    CROWDED_USES = RECORDING_USE_LIMIT / 4 * 3,
};

struct group {
    uint32_t exit, site;
    struct cursor_reach reach; /* for word 0, from the block's address */
};

/* One for each track. A *user* is a group, or GROUP_LIMIT plus a site plus a multiple of
 * SITE_USERS. */
struct data_uses {
    struct track *track;
    uint32_t generation, thread, contexts_seen;
    bool is_choosy;    /* some nodes do not collect, so each access needs a look at its own */
    struct table rows; /* the session's uses by user and datum, from 1 */
    struct recent_use {
        uint64_t key;
        uint32_t use;
        uint16_t credit; /* the accesses that it takes before their cursor is moved */
        bool follows_offsets;
    } recent[1 << RECENT_BITS];
    struct data_cursors cursors;
};

static struct group *groups;
static uint32_t group_count, generation;

void data_uses_init(void)
{
    if (!settings.data)
        return;
    if (!groups) {
        groups = pages_allocate(GROUP_LIMIT * sizeof *groups);
        data_map_init();
    }
    group_count = 1;
    shared_memory()->use_count = 0;
    data_uses_forget();
}

void data_uses_forget(void)
{
    generation++;
}

/* All accesses go the long way again. */
static void forget_recent(struct data_uses *uses)
{
    data_cursors_close_all(&uses->cursors);
    memset(uses->recent, 0, sizeof uses->recent);
}

void data_uses_follow_changes(struct data_uses *uses)
{
    data_cursors_follow_changes(&uses->cursors);
    for (; !uses->is_choosy && uses->contexts_seen + 1 < session->count.contexts;) {
        const struct recording_context *context = &session->contexts[uses->contexts_seen + 1];
        /* Another thread is still filling it in. */
        if (!context->function)
            break;
        uses->contexts_seen++;
        if ((uses->is_choosy = !context->collecting))
            forget_recent(uses);
    }
}

void data_uses_begin(struct track *track)
{
    if (!track->data_uses)
        track->data_uses = pages_allocate(sizeof *track->data_uses);
    struct data_uses *uses = track->data_uses;
    /* A track serves one thread after another. */
    uint32_t thread = track->is_foreign           ? USE_OF_VFORK_CHILD + track->area_index
                      : settings.separate_threads ? track->area->thread % USE_OF_VFORK_CHILD
                                                  : 0;
    if (uses->generation != generation) {
        data_cursors_close_all(&uses->cursors);
        table_clear(&uses->rows);
        pages_zero(uses, sizeof *uses);
        uses->generation = generation;
        uses->track = track;
        uses->cursors.all = recording_cursors_of(&settings, track->area);
        uses->cursors.all[0].next = 0;
    } else if (uses->thread != thread) {
        forget_recent(uses);
    }
    uses->thread = thread;
    data_uses_follow_changes(uses);
}

static bool has_lines(uint32_t object)
{
    return session->objects[object].has_lines;
}

/* Offsets serve only to name fields, and a block's type is known from the code that allocates or
 * uses it. */
static bool may_have_fields(uint32_t exit, uint32_t datum)
{
    const struct recording_memory *memory = shared_memory();
    uint32_t index = datum & DATUM_INDEX_MASK;
    if (datum - index != DATUM_OF_ORIGIN)
        return datum - index == DATUM_OF_VARIABLE && memory->variables[index].may_have_type;
    return !exit || has_lines(session->blocks[session->exits[exit].block].object) ||
           has_lines(session->arcs[memory->origins[index].arc].object);
}

static __attribute__((noinline)) uint32_t find_use(struct data_uses *uses, uint32_t user,
                                                   uint32_t datum)
{
    struct recording_memory *memory = shared_memory();
    /* The table gives neighbouring keys neighbouring places, in steps of 16. */
    uint64_t key = (uint64_t)uses->thread << 32 | user << 4;
    uint32_t row = table_get(&uses->rows, key, datum);
    if (!row && memory->use_count > CROWDED_USES)
        row = table_get(&uses->rows, key, datum = DATUM_OF_PLACE | PLACE_MERGED);
    if (row)
        return row - 1;
    if ((row = ++memory->use_count) > RECORDING_USE_LIMIT)
        session_fail("--data has room for %u pairs of code and data; record a part of the run, "
                     "with --toggle-collect",
                     (uint64_t)RECORDING_USE_LIMIT);
    struct group group = user < GROUP_LIMIT
                             ? groups[user]
                             : (struct group){.site = (user - GROUP_LIMIT) % SITE_USERS};
    memory->uses[row - 1] = (struct recording_use){
        .site = group.site, .exit = group.exit, .datum = datum, .thread = uses->thread};
    if (!may_have_fields(group.exit, datum))
        memory->uses[row - 1].offsets = OFFSET_SET_OF_ALL;
    *table_slot(&uses->rows, key, datum) = row;
    return row - 1;
}

static uint64_t key_of(uint32_t user, uint32_t key_of_datum)
{
    return (uint64_t)key_of_datum << 32 | user;
}

static struct recent_use *place_of(struct data_uses *uses, uint64_t key)
{
    return &uses->recent[key * 0x9e3779b97f4a7c15U >> (64 - RECENT_BITS)];
}

static inline struct recent_use *recall(struct data_uses *uses, uint32_t user,
                                        struct data_spot spot)
{
    uint64_t key = key_of(user, spot.key);
    struct recent_use *recent = place_of(uses, key);
    if (recent->key != key) {
        uint32_t use = find_use(uses, user, spot.datum);
        *recent = (struct recent_use){key, use, 0,
                                      !offset_set_is_all(&shared_memory()->uses[use].offsets)};
    }
    return recent;
}

static __attribute__((noinline)) void add_offset(struct recording_use *use, uint64_t offset)
{
    unsigned bytes = session->sites[use->site].bytes;
    if (use->offsets.growths && !use->first_run.growths &&
        offset_set_is_apart(&use->offsets, offset, bytes)) {
        use->first_run = use->offsets;
        use->offsets.growths = 0;
    }
    offset_set_add(&use->offsets, offset, bytes);
}

static inline void count_access(struct recording_use *use, uint64_t offset)
{
    if (!offset_set_holds(&use->offsets, offset))
        add_offset(use, offset);
    use->count++;
}

static bool collects(const struct data_uses *uses, uint32_t node)
{
    return !uses->is_choosy || session->contexts[nodes_at(uses->track, node)->context].collecting;
}

struct site_access {
    struct recording_use *use;
    uint64_t offset;
};

static __attribute__((noinline)) struct site_access
look_up_site(struct data_uses *uses, uint32_t cursor, uint32_t site, uint64_t address)
{
    struct data_spot spot = data_map_locate(address);
    struct recent_use *recent = recall(uses, GROUP_LIMIT + site, spot);
    if (recent->credit)
        recent->credit--;
    else
        recent->credit = data_cursors_move(&uses->cursors, cursor, recent->use, address,
                                           (struct cursor_reach){0}, &OFFSET_SET_OF_ALL);
    return (struct site_access){&shared_memory()->uses[recent->use], spot.offset};
}

/* A site's cursor has all of its datum, and counts nothing. */
static inline struct site_access access_of_site(struct data_uses *uses, uint32_t site,
                                                uint64_t address)
{
    uint32_t index = GROUP_LIMIT + site % SITE_CURSORS;
    const struct recording_cursor *cursor = &uses->cursors.all[index];
    struct recording_use *use = &shared_memory()->uses[cursor->use];
    if (address - cursor->first >= cursor->span || use->site != site)
        return look_up_site(uses, index, site, address);
    return (struct site_access){use, address - cursor->first};
}

static void count_site(struct data_uses *uses, uint32_t site, uint64_t address)
{
    struct site_access access = access_of_site(uses, site, address);
    count_access(access.use, access.offset);
}

/* A block's exits get replay code one by one. In one set, the offsets of those that are left would
 * break the pattern of all. */
static struct recording_use *use_without_code(struct data_uses *uses, uint32_t exit, uint32_t site,
                                              struct data_spot spot)
{
    uint32_t user = GROUP_LIMIT + site + (1 + exit % EXITS_TOLD_APART) * SITE_USERS;
    return &shared_memory()->uses[recall(uses, user, spot)->use];
}

void data_uses_add_access(struct data_uses *uses, uint32_t node, uint32_t exit, uint32_t site,
                          uint64_t address)
{
    if (!collects(uses, node))
        return;
    struct data_spot spot = data_map_locate(address);
    count_access(use_without_code(uses, exit, site, spot), spot.offset);
}

/* Whether two spots are so far apart in one block or variable.
 * A place has no offsets. */
static bool are_in_one_piece(struct data_spot first, struct data_spot last, uint64_t distance)
{
    return last.key == first.key && ((first.datum & ~DATUM_INDEX_MASK) == DATUM_OF_PLACE ||
                                     last.offset - first.offset == distance);
}

void data_uses_add_run(struct data_uses *uses, uint32_t node, uint32_t exit, uint32_t site,
                       uint64_t address, uint64_t count)
{
    unsigned bytes = session->sites[site].bytes;
    for (uint64_t taken; count && collects(uses, node); count -= taken, address += taken * bytes) {
        struct data_spot spot = data_map_locate(address);
        uint64_t distance = data_map_alike(address, (count - 1) * bytes) / bytes * bytes;
        if (!are_in_one_piece(spot, data_map_locate(address + distance), distance))
            distance = 0;
        taken = distance / bytes + 1;
        struct recording_use *use = use_without_code(uses, exit, site, spot);
        if (offset_set_holds_all(&use->offsets, spot.offset, distance))
            use->count += taken;
        else
            for (uint64_t i = 0; i < taken; i++)
                count_access(use, spot.offset + i * bytes);
    }
}

inline uint64_t *data_uses_add_miss(struct data_uses *uses, uint32_t node, uint32_t site,
                                    uint64_t address)
{
    if (!collects(uses, node))
        return NULL;
    struct recording_use *use = access_of_site(uses, site, address).use;
    use->misses[0]++;
    return &use->misses[1];
}

void data_uses_add_misses(struct data_uses *uses, const struct hierarchy_miss *misses, size_t count,
                          uint64_t **last_misses)
{
    for (size_t i = 0; i < count; i++) {
        union packed_access access = {.bits = misses[i].packed};
        last_misses[i] =
            access.is_data ? data_uses_add_miss(uses, simulation_node(uses->track, misses[i].node),
                                                access.site, misses[i].address)
                           : NULL;
    }
}

bool data_uses_have_room(uint32_t sites)
{
    return group_count + 2 * sites <= GROUP_LIMIT;
}

/* `site` is the first of the group. Its cursor is periodic if the datum in this record may need
 * that; with another such datum it is only slower. */
static uint32_t add_group(const uint64_t *record, uint32_t site)
{
    uint32_t exit = (uint32_t)record[0];
    struct recording_site first = session->sites[site];
    uint64_t address = simulation_untagged(record[first.word] + (uint64_t)(int64_t)first.offset);
    struct cursor_reach reach = {first.offset, first.offset, first.offset,
                                 first.word &&
                                     may_have_fields(exit, data_map_locate(address).datum)};
    for (uint32_t member = site; member < recording_use_end(session, exit, site); member++) {
        if (!recording_use_holds(session, site, member))
            continue;
        reach.least = MIN(reach.least, session->sites[member].offset);
        reach.most = MAX(reach.most, session->sites[member].offset);
    }
    uint32_t index = group_count;
    groups[index] = (struct group){exit, site, reach};
    group_count += 1U + reach.is_periodic;
    return index;
}

void data_uses_add_groups(const uint64_t *record, data_group_emitter *emit,
                          const struct replay_job *job)
{
    bool has_group[UINT8_MAX + 1] = {false};
    const struct recording_exit *exit = &session->exits[(uint32_t)record[0]];
    uint32_t first = session->blocks[exit->block].first_site;
    for (uint32_t index = first; index < first + exit->sites; index++) {
        const struct recording_site *site = &session->sites[index];
        if ((site->kind != SITE_READ && site->kind != SITE_WRITE) || has_group[site->word])
            continue;
        has_group[site->word] = site->word != 0;
        uint32_t group = add_group(record, index);
        emit(job, site->word, group, groups[group].reach.is_periodic);
    }
}

static void count_members(struct data_uses *uses, const struct group *group, uint64_t word)
{
    uint32_t end = recording_use_end(session, group->exit, group->site);
    for (uint32_t member = group->site; member < end; member++) {
        uint64_t address = word + (uint64_t)(int64_t)session->sites[member].offset;
        if (recording_use_holds(session, group->site, member) && address >= DISABLED_ADDRESS_LIMIT)
            count_site(uses, member, address);
    }
}

static __attribute__((noinline)) void look_up_stray(struct data_uses *uses,
                                                    const struct data_stray *stray)
{
    if (!collects(uses, simulation_node(uses->track, stray->node)))
        return;
    const struct group *group = &groups[stray->group];
    uint64_t first = stray->word + (uint64_t)(int64_t)group->reach.least;
    uint64_t last = stray->word + (uint64_t)(int64_t)group->reach.most;
    struct data_spot spot = data_map_locate(first);
    struct data_spot end = first == last ? spot : data_map_locate(last);
    if (first < DISABLED_ADDRESS_LIMIT || !are_in_one_piece(spot, end, last - first)) {
        count_members(uses, group, stray->word);
        return;
    }
    struct recent_use *recent = recall(uses, stray->group, spot);
    struct recording_use *use = &shared_memory()->uses[recent->use];
    count_access(use, spot.offset + (uint64_t)(group->reach.own - (int64_t)group->reach.least));
    if (recent->credit)
        recent->credit--;
    else if (!uses->is_choosy)
        recent->credit = data_cursors_move(&uses->cursors, stray->group, recent->use, stray->word,
                                           group->reach, &use->offsets);
}

/* In two passes, so that the host's reads of the shadow need not wait for any count. */
void data_uses_add_strays(struct data_uses *uses, const struct data_stray *strays, size_t count)
{
    uint64_t keys[DATA_STRAYS];
    for (size_t i = 0; i < count; i++) {
        const struct cursor_reach *reach = &groups[strays[i].group].reach;
        keys[i] =
            key_of(strays[i].group, data_map_key(strays[i].word + (uint64_t)(int64_t)reach->least,
                                                 strays[i].word + (uint64_t)(int64_t)reach->most));
    }
    struct recording_use *all = shared_memory()->uses;
    for (size_t i = 0; i < count; i++) {
        struct recent_use *recent = place_of(uses, keys[i]);
        if (__builtin_expect(recent->key != keys[i] || !recent->credit, 0)) {
            look_up_stray(uses, &strays[i]);
            continue;
        }
        recent->credit--;
        if (recent->follows_offsets)
            count_access(&all[recent->use],
                         data_map_offset(strays[i].word +
                                         (uint64_t)(int64_t)groups[strays[i].group].reach.own));
        else
            all[recent->use].count++;
    }
}
