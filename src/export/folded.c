#include "base/memory.h"
#include "export/export.h"
#include "formats/sink.h"

/* The format has no quoting, and `;` parts the frames. `_[i]` is its usual mark for inlining. */
static char *frame_text(const struct analysis_function *function)
{
    char *name = export_printable(function->name);
    for (char *c = name; (c = strchr(c, ';'));)
        *c = ':';
    char *text = memory_format("%s%s;", name, function->inlined ? "_[i]" : "");
    free(name);
    return text;
}

void export_folded(const struct export_job *job, FILE *out)
{
    const struct call_tree *tree = job->tree;
    const struct analysis *analysis = job->analysis;
    char **frames = memory_zeroed(analysis->functions.count, sizeof *frames);
    VECTOR(char) path = {0};
    struct sink *sink = sink_open(out);
    for (struct tree_walk at = call_tree_walk(tree); at.node != PROFILE_NONE && !ferror(out);
         call_tree_step(tree, &at)) {
        uint32_t function = tree->nodes.items[at.node].function;
        if (!frames[function])
            frames[function] = frame_text(&analysis->functions.items[function]);
        size_t length = strlen(frames[function]);
        if (at.leaving) {
            path.count -= length;
            continue;
        }
        VECTOR_RESERVE(&path, length);
        memcpy(path.items + path.count, frames[function], length);
        path.count += length;
        cost_value self = call_tree_self(tree, at.node)[job->events[0]];
        if (self) {
            sink_bytes(sink, path.items, path.count - 1);
            sink_char(sink, ' ');
            sink_signed(sink, self);
            sink_char(sink, '\n');
        }
    }
    sink_close(sink);
    for (size_t i = 0; i < analysis->functions.count; i++)
        free(frames[i]);
    free((void *)frames);
    VECTOR_FREE(&path);
}
