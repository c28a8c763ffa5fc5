/* The chains of inlined functions that instructions lie in, under numbers that all layers share. */
#include "analysis/values.h"
#include "report/page/writer.h"

uint32_t page_number_frame(struct page_writer *writer, const struct page_layer *layer,
                           uint32_t *numbers, uint32_t frame)
{
    const struct analysis_frame *frames = layer->analysis->frames.items;
    while (numbers[frame] == PROFILE_NONE) {
        uint32_t at = frame;
        while (frames[at].parent != PROFILE_NONE && numbers[frames[at].parent] == PROFILE_NONE)
            at = frames[at].parent;
        struct page_frame key = {
            .function = layer->functions[frames[at].function],
            .parent = frames[at].parent == PROFILE_NONE ? PROFILE_NONE : numbers[frames[at].parent],
        };
        uint32_t *number = map_slot(&writer->frame_numbers, key.function, key.parent);
        if (*number == MAP_ABSENT) {
            *number = (uint32_t)writer->frames.count;
            VECTOR_PUSH(&writer->frames, key);
        }
        numbers[at] = *number;
    }
    return numbers[frame];
}

void page_write_frames(struct page_writer *writer)
{
    struct page_frame *frames = writer->frames.items;
    for (size_t i = writer->frames.count; i-- > 0;)
        if (frames[i].parent != PROFILE_NONE)
            frames[frames[i].parent].weight += frames[i].weight;
    struct page_table table = {0};
    for (size_t i = 0; i < writer->frames.count; i++) {
        page_put(&table, "function", frames[i].function);
        page_put(&table, "back",
                 frames[i].parent == PROFILE_NONE ? 0 : (int64_t)(i - frames[i].parent));
        page_put(&table, "weight", frames[i].weight);
        page_end_row(&table);
    }
    page_table_write(&table, writer->out, "frames");
    VECTOR_FREE(&writer->frames);
    map_free(&writer->frame_numbers);
}
