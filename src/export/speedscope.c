/* https://www.speedscope.app/file-format-schema.json. Opening and closing each frame takes space
 * in proportion to the tree, where a list of stacks would repeat every path. */
#include "base/memory.h"
#include "export/export.h"
#include "report/json.h"

static void write_frames(struct json *json, const struct analysis *analysis)
{
    json_begin_object(json, "shared");
    json_begin_array(json, "frames");
    for (size_t i = 0; i < analysis->functions.count; i++) {
        const struct analysis_function *function = &analysis->functions.items[i];
        char *name = memory_format("%s%s", function->name, function->inlined ? " (inlined)" : "");
        json_begin_object(json, NULL);
        json_string(json, "name", name);
        if (function->file != profile_name(analysis->profile, PROFILE_UNKNOWN))
            json_string(json, "file", function->file);
        json_end_object(json);
        free(name);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_profile(struct json *json, const struct export_job *job, size_t index)
{
    const struct call_tree *tree = job->tree;
    uint32_t event = job->events[index];
    const char *unit = export_event_unit(job, index);
    char *name = memory_format("%s%s", export_event_name(job, index),
                               tree->estimated                 ? " (stacks estimated)"
                               : job->guesses_inlines          ? " (inlined frames estimated)"
                               : job->analysis->flattens_loops ? " (loops of tail calls estimated)"
                                                               : "");
    json_begin_object(json, NULL);
    json_string(json, "type", "evented");
    json_string(json, "name", name);
    free(name);
    json_string(json, "unit", unit ? unit : "none");
    json_integer(json, "startValue", 0);
    json_integer(json, "endValue", job->analysis->totals[event]);
    json_begin_array(json, "events");
    cost_value clock = 0;
    for (struct tree_walk at = call_tree_walk(tree); at.node != PROFILE_NONE;
         call_tree_step(tree, &at)) {
        if (!call_tree_inclusive(tree, at.node)[event]) {
            at.leaving = true;
            continue;
        }
        if (at.leaving)
            clock += call_tree_self(tree, at.node)[event];
        json_begin_object(json, NULL);
        json_string(json, "type", at.leaving ? "C" : "O");
        json_unsigned(json, "frame", tree->nodes.items[at.node].function);
        json_integer(json, "at", clock);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void export_speedscope(const struct export_job *job, FILE *out)
{
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_string(&json, "exporter", "finegrind@" FINEGRIND_VERSION);
    json_string(&json, "name", job->title);
    json_integer(&json, "activeProfileIndex", 0);
    write_frames(&json, job->analysis);
    json_begin_array(&json, "profiles");
    for (size_t i = 0; i < job->event_count; i++)
        write_profile(&json, job, i);
    json_end_array(&json);
    json_end_object(&json);
}
