/* V8's .cpuprofile, from `node --cpu-prof` or a browser's tools: a tree of nodes, and for each
 * sample its node and the time since the one before. The lines of calls are not recorded, so a call
 * stands at its function's first line. */
#include "base/memory.h"
#include "formats/callgrind/scan.h"
#include "formats/foreign/foreign.h"
#include "formats/foreign/stack_builder.h"
#include "formats/lines.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

enum {
    SIZE_LIMIT_MIB = 256,
    PARSED_LIMIT_MIB = 2047
};

enum {
    SAMPLES,
    MICROSECONDS,
    EVENT_COUNT
};

struct node {
    const json_t *json;
    struct stack_frame frame;
    uint32_t parent; /* or PROFILE_NONE */
    uint32_t built;  /* its node in the builder, or PROFILE_NONE */
    cost_value values[EVENT_COUNT];
};

struct cpuprofile {
    struct stack_builder builder;
    VECTOR(struct node) nodes;
    struct map ids;
    const char *damage;
};

/* A parsed file can be a hundred times its size. Jansson's allocator takes no context. */
static struct arena parsed;
static size_t parsed_bytes;

static void *allocate_parsed(size_t bytes)
{
    parsed_bytes += bytes;
    return parsed_bytes >> 20 < PARSED_LIMIT_MIB ? arena_allocate(&parsed, bytes) : NULL;
}

static void keep_parsed(void *allocation)
{
    (void)allocation;
}

bool cpuprofile_detect(const struct input *input)
{
    char *head = lines_head(input);
    const char *text = head + strspn(head, "[ \t\r\n");
    bool found = *text == '{' && text[1 + strspn(text + 1, " \t\r\n")] == '"';
    free(head);
    return found;
}

/* 0 for what is absent or out of all reason. */
static int64_t whole(const json_t *json)
{
    double number = json_number_value(json);
    return fabs(number) < 0x1p53 ? llround(number) : 0;
}

static const char *text_member(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static uint32_t line_number(int64_t number)
{
    return number > 0 && number <= UINT32_MAX ? (uint32_t)number : 0;
}

static uint32_t intern_url(struct profile *profile, const char *url)
{
    if (strncmp(url, "file://", 7) != 0)
        return *url ? profile_intern(profile, url) : PROFILE_UNKNOWN;
    char *path = memory_copy_text(url + 7);
    char *out = path;
    for (const char *in = path; *in; in++) {
        const char digits[] = {in[1], (char)(in[1] ? in[2] : 0), 0};
        uint64_t byte = 0;
        bool escaped = *in == '%' && scan_hexadecimal(digits, &byte) == digits + 2 && byte;
        *out++ = (char)(escaped ? (char)byte : *in);
        in += escaped ? 2 : 0;
    }
    *out = '\0';
    return profile_intern_and_free(profile, path);
}

static struct node *find_node(struct cpuprofile *cpu, const json_t *id)
{
    uint32_t index = json_is_number(id) ? map_get(&cpu->ids, (uint64_t)whole(id), 0) : MAP_ABSENT;
    if (index == MAP_ABSENT)
        cpu->damage = "it refers to a node that it lacks";
    return index == MAP_ABSENT ? NULL : &cpu->nodes.items[index];
}

/* Functions of one name in one file, such as all the anonymous ones, are told apart by line. */
static void name_nodes(struct cpuprofile *cpu)
{
    struct profile *profile = cpu->builder.loader->profile;
    struct map first_lines = {0}, clashes = {0};
    for (struct node *node = cpu->nodes.items; node < cpu->nodes.items + cpu->nodes.count; node++) {
        const json_t *frame = json_object_get(node->json, "callFrame");
        const char *name = text_member(frame, "functionName");
        uint32_t file = intern_url(profile, text_member(frame, "url"));
        node->frame = (struct stack_frame){
            .function = {profile_intern(profile, *name ? name : "(anonymous)"), file, 0},
            .file = file,
            .line = file ? line_number(whole(json_object_get(frame, "lineNumber")) + 1) : 0};
        uint32_t *first = map_slot(&first_lines, node->frame.function.name, file);
        if (*first == MAP_ABSENT)
            *first = node->frame.line & INT32_MAX;
        else if (*first != node->frame.line)
            *map_slot(&clashes, node->frame.function.name, file) = 0;
    }
    for (struct node *node = cpu->nodes.items; node < cpu->nodes.items + cpu->nodes.count; node++) {
        struct profile_function *function = &node->frame.function;
        if (map_get(&clashes, function->name, function->file) != MAP_ABSENT)
            function->name = profile_intern_and_free(
                profile,
                memory_format("%s:%u", profile_name(profile, function->name), node->frame.line));
    }
    map_free(&first_lines);
    map_free(&clashes);
}

static void read_nodes(struct cpuprofile *cpu, const json_t *nodes)
{
    for (uint32_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *json = json_array_get(nodes, i);
        *map_slot(&cpu->ids, (uint64_t)whole(json_object_get(json, "id")), 0) = i;
        VECTOR_PUSH(&cpu->nodes,
                    (struct node){.json = json, .parent = PROFILE_NONE, .built = PROFILE_NONE});
    }
    for (uint32_t i = 0; i < cpu->nodes.count; i++) {
        const json_t *children = json_object_get(cpu->nodes.items[i].json, "children");
        const json_t *parent_id = json_object_get(cpu->nodes.items[i].json, "parent");
        const struct node *parent = parent_id ? find_node(cpu, parent_id) : NULL;
        if (parent)
            cpu->nodes.items[i].parent = (uint32_t)(parent - cpu->nodes.items);
        for (size_t k = 0; k < json_array_size(children); k++) {
            struct node *child = find_node(cpu, json_array_get(children, k));
            if (child)
                child->parent = i;
        }
    }
    name_nodes(cpu);
}

/* A sample lasts until the next, as in Chrome's tools. V8's clock sometimes steps back. */
static void read_samples(struct cpuprofile *cpu, const json_t *json)
{
    const json_t *samples = json_object_get(json, "samples");
    const json_t *deltas = json_object_get(json, "timeDeltas");
    size_t count = json_array_size(samples);
    stack_builder_event(&cpu->builder, STACK_SAMPLES_EVENT, NULL);
    if (count && json_array_size(deltas) == count)
        stack_builder_event(&cpu->builder, "microseconds", "Wall-clock time in microseconds");
    for (size_t i = 0; !count && i < cpu->nodes.count; i++)
        cpu->nodes.items[i].values[SAMPLES] =
            whole(json_object_get(cpu->nodes.items[i].json, "hitCount"));
    double clock = (double)whole(json_object_get(json, "startTime")) +
                   (double)whole(json_array_get(deltas, 0));
    double booked = clock;
    for (size_t i = 0; i < count; i++) {
        struct node *node = find_node(cpu, json_array_get(samples, i));
        clock = i + 1 < count ? clock + (double)whole(json_array_get(deltas, i + 1))
                              : (double)whole(json_object_get(json, "endTime"));
        if (!node || clock > 0x1p53) {
            cpu->damage = node ? "its times are out of range" : cpu->damage;
            return;
        }
        node->values[SAMPLES]++;
        node->values[MICROSECONDS] += (cost_value)fmax(clock - booked, 0);
        booked = fmax(clock, booked);
    }
}

static uint32_t build_frame(struct cpuprofile *cpu, const struct node *node, uint32_t line)
{
    struct stack_frame frame = node->frame;
    frame.line = line;
    return node->parent == PROFILE_NONE
               ? node->built
               : stack_builder_child(&cpu->builder, cpu->nodes.items[node->parent].built,
                                     stack_builder_frame(&cpu->builder, frame));
}

/* The ticks of a node's lines are counted apart from its samples, and only give the proportions. */
static void add_values(struct cpuprofile *cpu, const struct node *node, uint32_t event)
{
    const json_t *lines = json_object_get(node->json, "positionTicks");
    double ticks = 0;
    for (size_t i = 0; i < json_array_size(lines); i++)
        ticks += fabs((double)whole(json_object_get(json_array_get(lines, i), "ticks")));
    cost_value rest = node->values[event];
    for (size_t i = 0; i < json_array_size(lines) && ticks > 0 && node->frame.file; i++) {
        const json_t *line = json_array_get(lines, i);
        double own = fabs((double)whole(json_object_get(line, "ticks")));
        cost_value share = llround((double)rest * fmin(own / ticks, 1));
        uint32_t built = build_frame(cpu, node, line_number(whole(json_object_get(line, "line"))));
        stack_builder_add(&cpu->builder, built, event, share);
        rest -= share;
        ticks -= own;
    }
    stack_builder_add(&cpu->builder, node->built, event, rest);
}

/* V8's "(root)" becomes the builder's. */
static void build(struct cpuprofile *cpu)
{
    uint32_t root = stack_builder_root(&cpu->builder, (struct profile_part){0});
    VECTOR(struct node *) waiting = {0};
    for (size_t i = 0; i < cpu->nodes.count && !cpu->damage; i++) {
        for (struct node *node = &cpu->nodes.items[i];
             node->built == PROFILE_NONE && !cpu->damage;) {
            VECTOR_PUSH(&waiting, node);
            if (node->parent == PROFILE_NONE)
                node->built = root;
            else
                node = &cpu->nodes.items[node->parent];
            if (waiting.count > cpu->nodes.count)
                cpu->damage = "its nodes form a cycle";
        }
        while (waiting.count && !cpu->damage) {
            struct node *node = waiting.items[--waiting.count];
            node->built = build_frame(cpu, node, node->frame.line);
            for (uint32_t event = 0; event < cpu->builder.events.count; event++)
                add_values(cpu, node, event);
        }
    }
    VECTOR_FREE(&waiting);
}

static const json_t *parse(const struct input *input, struct error *error)
{
    size_t mark = input_mark_length(input->bytes.items, input->bytes.count);
    json_error_t cause;
    json_set_alloc_funcs(allocate_parsed, keep_parsed);
    const json_t *json =
        json_loadb(input->bytes.items + mark, input->bytes.count - mark, 0, &cause);
    if (parsed_bytes >> 20 >= PARSED_LIMIT_MIB)
        error_set(error, "%s needs more than the limit of 2 GiB to parse; profile a shorter run",
                  input->name);
    else if (json)
        return json;
    else if ((size_t)cause.position + mark >= input->bytes.count)
        error_set(error,
                  "%s: the JSON is cut short, so its samples are lost; copy or record it again",
                  input->name);
    else
        error_set(error, "%s:%d: the JSON is damaged at column %d (%s); copy or record it again",
                  input->name, cause.line, cause.column, cause.text);
    return NULL;
}

static bool read_profile(struct cpuprofile *cpu, const json_t *json)
{
    struct error *error = cpu->builder.loader->error;
    const char *name = cpu->builder.input->name;
    const json_t *reply =
        json_object_get(json, "profile"); /* as the inspector's protocol gives it */
    json = reply ? reply : json;
    const json_t *nodes = json_object_get(json, "nodes");
    if (!json_object_get(json_array_get(nodes, 0), "callFrame"))
        return error_set(error,
                         "%s is JSON, but not a profile that can be read; of those, only V8's "
                         ".cpuprofile is, as from `node --cpu-prof`",
                         name);
    read_nodes(cpu, nodes);
    read_samples(cpu, json);
    build(cpu);
    return !cpu->damage ||
           error_set(error, "%s: the profile is damaged: %s; record it again", name, cpu->damage);
}

bool cpuprofile_read(struct loader *loader, struct input *input)
{
    struct cpuprofile cpu = {.builder = {.loader = loader, .input = input}};
    const json_t *json = input_read_all(input, SIZE_LIMIT_MIB, "a JSON file", loader->error)
                             ? parse(input, loader->error)
                             : NULL;
    bool done = json && read_profile(&cpu, json);
    arena_free(&parsed);
    parsed_bytes = 0;
    VECTOR_FREE(&cpu.nodes);
    map_free(&cpu.ids);
    return stack_builder_finish(&cpu.builder, done);
}
