#include "recorder/foresight.h"

#include <sys/param.h>

enum {
    NODES_AT_A_TIME = 64
};

static void name_node(struct spots *spots, struct conversion *conversion,
                      const struct recording_node *node, struct recording_node header)
{
    const struct session *session = conversion->session;
    uint32_t function = conversion_context(conversion, header.context).function;
    if (!function || function >= session->layouts.count || header.arc >= conversion->limit.arcs ||
        function >= conversion->limit.functions || !session->shared->functions[function].object)
        return;
    conversion_prepare_function(conversion, function);
    if (!session->settings.stacks)
        return;
    if (header.parent)
        spots_prepare_arc(spots, conversion, header.arc);
    const struct function_layout *layout = &session->layouts.items[function];
    size_t end = spots_have_parts(spots, conversion, function)
                     ? MIN(layout->slots.count, node_class_slots(header.size_class))
                     : 0;
    for (size_t slot = NODE_FIRST_SLOT; slot < end; slot++)
        if (layout->slots.items[slot].exit && node_slots(node)[slot].count)
            spots_of_exit(spots, conversion, function, layout->slots.items[slot].exit);
}

uint32_t foresight_name_nodes(struct spots *spots, struct conversion *conversion,
                              const struct area *area, uint32_t number)
{
    const struct recording_settings *settings = &conversion->session->settings;
    uint32_t end = MIN(area->head->arenas[0].node_units, settings->full_units);
    spots_make_room(spots, conversion);
    number = MAX(number, 1U);
    for (unsigned left = NODES_AT_A_TIME; left && number < end; left--) {
        const struct recording_node *node =
            area_at(area, settings->area.nodes[0] + (uint64_t)number * NODE_UNIT_BYTES);
        struct recording_node header = *node;
        if (header.size_class >= NODE_CLASSES || (number += 1U << header.size_class) > end)
            return 0;
        name_node(spots, conversion, node, header);
    }
    return number < end ? number : 0;
}
