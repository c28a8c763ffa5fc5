/* In which spot (spot_sums.h) each call, site and counted instruction lies. Each is worked out
 * once. A zeroed one is empty. It belongs to one profile, whose inlined frames it names as it goes.
 */
#ifndef FINEGRIND_RECORDER_SPOTS_H
#define FINEGRIND_RECORDER_SPOTS_H

#include "recorder/conversion.h"
#include "recorder/inlined_totals.h"
#include "recorder/spot_sums.h"

struct generated_spot {
    uint64_t address, time;
};

/* Work in one spot. A list of them ends with one whose spot is 0. */
struct spot_share {
    uint64_t spot;
    struct work work;
};

struct block_spots {
    uint32_t block;
    uint64_t next_address;
    VECTOR(uint64_t) spots;
};

/* Where an exit's lists start among the shares, plus one; or 0 for not yet. */
struct exit_shares {
    uint32_t own, net;
};

struct function_spots {
    VECTOR(struct exit_shares) exits; /* by the places in its list */
    bool is_known, has_parts;
};

struct spots {
    struct inlined_totals inlined;
    VECTOR(struct generated_spot) generated;
    VECTOR(uint64_t) of_arcs, of_sites; /* plus one */
    VECTOR(struct function_spots) functions;
    VECTOR(struct spot_share) shares;
    struct block_spots last_block;
    struct spot_sums scratch;
};

/* Before the others, and again whenever the session has grown. */
void spots_make_room(struct spots *spots, const struct conversion *conversion);

/* Whether the cost of a function's code is kept for each spot. */
bool spots_have_parts(struct spots *spots, const struct conversion *conversion, uint32_t function);

uint64_t spots_of_arc(struct spots *spots, struct conversion *conversion, uint32_t arc);

/* Does most of its work beforehand, but adds no function to the profile. */
void spots_prepare_arc(struct spots *spots, struct conversion *conversion, uint32_t arc);

/* These two are only for a function that has parts. */
uint64_t spots_of_site(struct spots *spots, struct conversion *conversion, uint32_t site);

uint32_t spots_list_net(struct spots *spots, struct conversion *conversion, uint32_t function,
                        uint32_t exit);

/* What one count of an exit in a function's list stands for: its own work and that of all it
 * follows, less that up to the block it joins (balance.h). Valid until the next call. */
static inline const struct spot_share *
spots_of_exit(struct spots *spots, struct conversion *conversion, uint32_t function, uint32_t exit)
{
    const struct function_spots *known = &spots->functions.items[function];
    uint32_t first = exit < known->exits.count ? known->exits.items[exit].net : 0;
    first = first ? first : spots_list_net(spots, conversion, function, exit);
    return &spots->shares.items[first - 1];
}

/* The session's exits and sites are about to be reused. */
void spots_forget_exits(struct spots *spots);

void spots_free(struct spots *spots);

#endif
