/* pprof's profile.proto. Protocol buffers let fields come in any order, so each string, function
 * and location is written when it is first needed, and the file streams through zlib. */
#include "base/memory.h"
#include "export/export.h"
#include "export/line_frames.h"
#include "formats/pprof_fields.h"
#include "report/text.h"

#include <pb_encode.h>
#include <string.h>
#include <zlib.h>

enum {
    BLOCK_BYTES = 64 * 1024,
    GZIP_WINDOW_BITS = 15 + 16,
    MEMORY_LEVEL = 8
};

typedef VECTOR(uint8_t) message;

/* A line of a real function, or the chain of inlined calls down to a line inside it. */
struct location {
    uint32_t function_id, line;
    uint32_t outer; /* the id of the enclosing location, or 0 */
};

struct encoder {
    const struct export_job *job;
    FILE *out;
    z_stream zlib;
    message top, item, field; /* the profile, a message in it, and a message or list in that */
    struct map strings, function_ids, location_ids;
    uint32_t string_count;
    VECTOR(struct location) locations;
};

static bool append(pb_ostream_t *stream, const pb_byte_t *bytes, size_t length)
{
    message *to = stream->state;
    VECTOR_RESERVE(to, length);
    memcpy(to->items + to->count, bytes, length);
    to->count += length;
    return true;
}

/* Writing to it cannot fail. */
#define STREAM_TO(message) (&(pb_ostream_t){append, message, SIZE_MAX, 0, NULL})

static void put_number(message *to, uint64_t number)
{
    pb_encode_varint(STREAM_TO(to), number);
}

static void put_field(message *to, unsigned field, uint64_t number)
{
    pb_encode_tag(STREAM_TO(to), PB_WT_VARINT, field);
    put_number(to, number);
}

static void put_bytes(message *to, unsigned field, const void *bytes, size_t length)
{
    pb_encode_tag(STREAM_TO(to), PB_WT_STRING, field);
    pb_encode_string(STREAM_TO(to), bytes, length);
}

/* Empties `from`. */
static void put_message(message *to, unsigned field, message *from)
{
    put_bytes(to, field, from->items, from->count);
    from->count = 0;
}

static void compress_top(struct encoder *encoder, int flush)
{
    z_stream *zlib = &encoder->zlib;
    uint8_t block[BLOCK_BYTES];
    zlib->next_in = encoder->top.items;
    zlib->avail_in = (uInt)encoder->top.count;
    do {
        zlib->next_out = block;
        zlib->avail_out = sizeof block;
        deflate(zlib, flush);
        fwrite(block, 1, sizeof block - zlib->avail_out, encoder->out);
    } while (zlib->avail_out == 0);
    encoder->top.count = 0;
}

static void finish_item(struct encoder *encoder, unsigned field)
{
    put_message(&encoder->top, field, &encoder->item);
    if (encoder->top.count >= BLOCK_BYTES)
        compress_top(encoder, Z_NO_FLUSH);
}

/* Names are interned, so their addresses identify them. */
static uint32_t string_index(struct encoder *encoder, const char *text)
{
    uint32_t *index = map_slot(&encoder->strings, (uintptr_t)text, 0);
    if (*index == MAP_ABSENT) {
        *index = encoder->string_count++;
        char *printable = export_printable(text);
        put_bytes(&encoder->top, PROFILE_STRING, printable, strlen(printable));
        free(printable);
    }
    return *index;
}

/* pprof has its own way to show an unknown name: the empty string, whose index is 0. */
static void put_known_string(struct encoder *encoder, unsigned field, const char *text)
{
    if (strcmp(text, "???") != 0)
        put_field(&encoder->item, field, string_index(encoder, text));
}

static void write_sample_types(struct encoder *encoder)
{
    const struct export_job *job = encoder->job;
    for (size_t i = 0; i < job->event_count; i++) {
        const char *unit = export_event_unit(job, i);
        put_field(&encoder->item, TYPE_NAME, string_index(encoder, export_event_name(job, i)));
        put_field(&encoder->item, TYPE_UNIT, string_index(encoder, unit ? unit : "count"));
        finish_item(encoder, PROFILE_SAMPLE_TYPE);
    }
    put_field(&encoder->top, PROFILE_DEFAULT_TYPE,
              string_index(encoder, export_event_name(job, 0)));
    put_field(&encoder->top, PROFILE_COMMENT, string_index(encoder, job->title));
    if (job->tree->estimated)
        put_field(&encoder->top, PROFILE_COMMENT,
                  string_index(encoder, "The stacks are estimated from caller-callee pairs."));
    if (job->guesses_inlines)
        put_field(&encoder->top, PROFILE_COMMENT,
                  string_index(encoder, "Some cost is placed in inlined functions by estimate."));
    if (job->analysis->flattens_loops)
        put_field(&encoder->top, PROFILE_COMMENT, string_index(encoder, TEXT_FLATTENED_LOOPS "."));
}

/* The flags tell pprof that there is nothing left to look up in the binary. */
static void write_mapping(struct encoder *encoder, uint32_t index)
{
    const struct profile *profile = encoder->job->analysis->profile;
    const struct profile_object *object = &profile->objects.items[index];
    put_field(&encoder->item, MAPPING_ID, index + 1);
    put_known_string(encoder, MAPPING_FILE, profile_name(profile, object->path));
    put_known_string(encoder, MAPPING_BUILD_ID, profile_name(profile, object->build_id));
    for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINES; flag++)
        put_field(&encoder->item, flag, 1);
    finish_item(encoder, PROFILE_MAPPING);
}

/* pprof takes the first mapping for the program. */
static void write_mappings(struct encoder *encoder)
{
    const struct analysis *analysis = encoder->job->analysis;
    uint32_t program = PROFILE_NONE;
    for (size_t i = 0; i < analysis->functions.count && program == PROFILE_NONE; i++)
        if (strcmp(analysis->functions.items[i].name, "main") == 0)
            program = analysis->functions.items[i].object_index;
    if (program != PROFILE_NONE)
        write_mapping(encoder, program);
    for (uint32_t i = 0; i < analysis->profile->objects.count; i++)
        if (i != program)
            write_mapping(encoder, i);
}

/* pprof takes a line's file from its function, so a function has an id for each of its files. */
static uint32_t function_id(struct encoder *encoder, const char *name, const char *file)
{
    uint32_t *id = map_slot(&encoder->function_ids, (uintptr_t)name, (uintptr_t)file);
    if (*id == MAP_ABSENT) {
        *id = (uint32_t)encoder->function_ids.count;
        put_field(&encoder->item, FUNCTION_ID, *id);
        put_field(&encoder->item, FUNCTION_NAME, string_index(encoder, name));
        put_known_string(encoder, FUNCTION_FILE, file);
        finish_item(encoder, PROFILE_FUNCTION);
    }
    return *id;
}

/* `outer` is the location that the frame is inlined into, or 0. */
static uint32_t location_id(struct encoder *encoder, uint32_t index, uint32_t outer)
{
    uint32_t *id = map_slot(&encoder->location_ids, index, outer);
    if (*id != MAP_ABSENT)
        return *id;
    const struct analysis_function *function = &encoder->job->analysis->functions.items[index];
    struct line_frame frame = line_frame_of(encoder->job->analysis, index);
    if (frame.line && outer) /* a line takes the place of its function */
        outer = encoder->locations.items[outer - 1].outer;
    VECTOR_PUSH(
        &encoder->locations,
        (struct location){function_id(encoder, frame.name, function->file), frame.line, outer});
    *id = (uint32_t)encoder->locations.count;
    put_field(&encoder->item, LOCATION_ID, *id);
    put_field(&encoder->item, LOCATION_MAPPING, function->object_index + 1);
    for (uint32_t inner = *id; inner; inner = encoder->locations.items[inner - 1].outer) {
        put_field(&encoder->field, LINE_FUNCTION, encoder->locations.items[inner - 1].function_id);
        put_field(&encoder->field, LINE_NUMBER, encoder->locations.items[inner - 1].line);
        put_message(&encoder->item, LOCATION_LINE, &encoder->field);
    }
    finish_item(encoder, PROFILE_LOCATION);
    return *id;
}

static bool has_self_cost(const struct export_job *job, uint32_t node)
{
    for (size_t i = 0; i < job->event_count; i++)
        if (call_tree_self(job->tree, node)[job->events[i]])
            return true;
    return false;
}

/* A node's location is in every sample below it, so its id is encoded once and then copied. */
struct sample_frame {
    uint32_t location;
    uint32_t caller; /* the node past any inlining */
    uint8_t id[7], id_length;
};

static void write_samples(struct encoder *encoder)
{
    const struct export_job *job = encoder->job;
    const struct call_tree *tree = job->tree;
    struct sample_frame *frames = memory_zeroed(tree->nodes.count, sizeof *frames);
    for (uint32_t node = 0; node < tree->nodes.count && !ferror(encoder->out); node++) {
        uint32_t function = tree->nodes.items[node].function;
        uint32_t parent = tree->nodes.items[node].parent;
        bool inlined = parent != PROFILE_NONE && job->analysis->functions.items[function].inlined;
        struct sample_frame *own = &frames[node];
        own->location = location_id(encoder, function, inlined ? frames[parent].location : 0);
        own->caller = inlined ? frames[parent].caller : parent;
        pb_ostream_t id = pb_ostream_from_buffer(own->id, sizeof own->id);
        pb_encode_varint(&id, own->location);
        own->id_length = (uint8_t)id.bytes_written;
        if (!has_self_cost(job, node))
            continue;
        for (uint32_t frame = node; frame != PROFILE_NONE; frame = frames[frame].caller) {
            VECTOR_RESERVE(&encoder->field, sizeof own->id);
            memcpy(encoder->field.items + encoder->field.count, frames[frame].id, sizeof own->id);
            encoder->field.count += frames[frame].id_length;
        }
        put_message(&encoder->item, SAMPLE_LOCATIONS, &encoder->field);
        for (size_t i = 0; i < job->event_count; i++)
            put_number(&encoder->field, (uint64_t)call_tree_self(tree, node)[job->events[i]]);
        put_message(&encoder->item, SAMPLE_VALUES, &encoder->field);
        finish_item(encoder, PROFILE_SAMPLE);
    }
    free(frames);
}

static void *allocate_for_zlib(void *context, uInt count, uInt item_bytes)
{
    (void)context;
    return memory_zeroed(count, item_bytes);
}

void export_pprof(const struct export_job *job, FILE *out)
{
    /* With an allocator that cannot fail, neither can zlib. */
    struct encoder encoder = {.job = job, .out = out, .zlib.zalloc = allocate_for_zlib};
    deflateInit2(&encoder.zlib, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                 Z_DEFAULT_STRATEGY);
    string_index(&encoder, "");
    write_sample_types(&encoder);
    write_mappings(&encoder);
    write_samples(&encoder);
    compress_top(&encoder, Z_FINISH);
    deflateEnd(&encoder.zlib);
    VECTOR_FREE(&encoder.top);
    VECTOR_FREE(&encoder.item);
    VECTOR_FREE(&encoder.field);
    VECTOR_FREE(&encoder.locations);
    map_free(&encoder.strings);
    map_free(&encoder.function_ids);
    map_free(&encoder.location_ids);
}
