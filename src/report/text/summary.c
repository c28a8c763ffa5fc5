#include "report/text/summary.h"

#include "analysis/function_name.h"
#include "analysis/values.h"
#include "base/path.h"
#include "report/text.h"

enum {
    LEADER_COUNT = 5,
    NAME_WIDTH = 72
};

struct leader {
    const char *name;
    size_t name_length;
    bool inlined;
    cost_value cost;
};

static cost_value *sum_by_owner(const struct profile *profile, size_t event, cost_value *total)
{
    cost_value *costs = values_allocate(profile_owner_count(profile), 1);
    for (size_t row = 0; row < profile->costs.count; row++) {
        size_t owner = profile_cost_owner(profile, row);
        costs[owner] += profile_cost_values(profile, row)[event];
        *total += profile_cost_values(profile, row)[event];
    }
    return costs;
}

static void find_leaders(const struct profile *profile, const cost_value *costs,
                         struct leader leaders[LEADER_COUNT])
{
    VECTOR(struct leader) functions = {0};
    struct map index = {0};
    size_t real_count = profile->functions.count;
    for (size_t owner = 0; owner < real_count + profile->inlines.count; owner++) {
        if (costs[owner] == 0)
            continue;
        bool inlined = owner >= real_count;
        struct profile_function key =
            inlined ? (struct profile_function){profile->inlines.items[owner - real_count].name,
                                                profile->inlines.items[owner - real_count].file,
                                                PROFILE_NONE}
                    : profile->functions.items[owner];
        const char *name = profile_name(profile, key.name);
        size_t length = inlined ? strlen(name) : function_name_without_context(name);
        uint64_t place = hash_pair(key.file, key.object);
        if (inlined) {
            char *file = path_tidy(profile_name(profile, key.file));
            place = hash_bytes(file, strlen(file));
            free(file);
        }
        uint32_t *slot = map_slot(&index, hash_bytes(name, length), place);
        if (*slot == MAP_ABSENT) {
            *slot = (uint32_t)functions.count;
            VECTOR_PUSH(&functions, (struct leader){name, length, inlined, 0});
        }
        functions.items[*slot].cost += costs[owner];
    }
    for (size_t i = 0; i < functions.count; i++) {
        struct leader candidate = functions.items[i];
        for (size_t rank = 0; rank < LEADER_COUNT; rank++)
            if (candidate.cost > leaders[rank].cost) {
                struct leader displaced = leaders[rank];
                leaders[rank] = candidate;
                candidate = displaced;
            }
    }
    map_free(&index);
    VECTOR_FREE(&functions);
}

static cost_value total_of(const struct profile *profile, const char *name)
{
    uint32_t event = profile_find_event(profile, name);
    cost_value total = 0;
    for (size_t row = 0; event != PROFILE_NONE && row < profile->costs.count; row++)
        total += profile_cost_values(profile, row)[event];
    return total;
}

/* `remark` follows the total. */
static void print_leaders(const struct terminal *terminal, const struct profile *profile,
                          size_t event, const char *remark)
{
    cost_value total = 0;
    cost_value *costs = sum_by_owner(profile, event, &total);
    struct leader leaders[LEADER_COUNT] = {{0}};
    find_leaders(profile, costs, leaders);
    free(costs);

    terminal_line(terminal, STYLE_HEADING, "finegrind: %s %s%s", text_count(total).text,
                  profile_name(profile, profile->events.items[event].name), remark);
    int count_width = (int)strlen(text_count(leaders[0].cost).text);
    size_t taken = (size_t)count_width + strlen("  100.0%     (inlined)");
    size_t width = terminal->width > taken + 20 ? terminal->width - taken : NAME_WIDTH;
    for (const struct leader *leader = leaders; leader < leaders + LEADER_COUNT && leader->name;
         leader++) {
        char *name = memory_format("%.*s", (int)leader->name_length, leader->name);
        char *shortened = text_shorten(name, width);
        terminal_line(terminal, STYLE_PLAIN, "  %6s  %*s  %s%s",
                      text_share(leader->cost, total).text, count_width,
                      text_count(leader->cost).text, shortened,
                      leader->inlined ? " (inlined)" : "");
        free(shortened);
        free(name);
    }
}

static void print_heap(const struct terminal *terminal, const struct profile *profile)
{
    cost_value blocks = total_of(profile, "Allocs");
    if (!blocks)
        return;
    char *remark = memory_format(" in %s block%s; %s bytes live at the peak, %s at the end",
                                 text_count(blocks).text, blocks == 1 ? "" : "s",
                                 text_count(total_of(profile, "PeakBytes")).text,
                                 text_count(total_of(profile, "LeakBytes")).text);
    print_leaders(terminal, profile, profile_find_event(profile, "AllocBytes"), remark);
    free(remark);
}

void summary_print(FILE *out, const struct profile *profile, const char *path)
{
    /* Standard error is unbuffered, and other processes of the run may be writing to it too. */
    struct terminal terminal = terminal_open(out, COLOR_AUTO);
    char *text = NULL;
    size_t length = 0;
    FILE *buffer = open_memstream(&text, &length);
    if (buffer)
        terminal.out = buffer;

    if (profile->events.count > 0)
        print_leaders(&terminal, profile, 0,
                      profile_find_event(profile, "Ir") == 0 ? " (instructions)" : "");
    print_heap(&terminal, profile);
    for (size_t i = 0; i < profile->warnings.count; i++)
        terminal_line(&terminal, STYLE_WARM, "finegrind: %s",
                      profile_name(profile, profile->warnings.items[i]));
    if (path)
        terminal_line(&terminal, STYLE_PLAIN,
                      "finegrind: wrote %s; read it with 'finegrind report'", path);
    if (buffer && fclose(buffer) == 0)
        fwrite(text, 1, length, out);
    free(text);
}
