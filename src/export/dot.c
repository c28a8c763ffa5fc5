#include "base/memory.h"
#include "export/export.h"
#include "report/text.h"

#include <math.h>

enum {
    NAME_COLUMNS = 48,
    TITLE_COLUMNS = 100,
    TOOLTIP_COLUMNS = 1000,
    ARCS_PER_FUNCTION_THRESHOLD = 5 /* an arc may be this many times cheaper than a function */
};

/* Inside quotes, Graphviz acts on backslashes and on HTML entities. */
static void write_text(FILE *out, const char *text, size_t columns)
{
    char *shortened = text_shorten(text, columns);
    char *printable = export_printable(shortened);
    for (const char *c = printable; *c; c++) {
        if (*c == '"' || *c == '\\')
            fputc('\\', out);
        fputc(*c, out);
        if (*c == '&')
            fputs("amp;", out);
    }
    free(printable);
    free(shortened);
}

static cost_value weight_of(const struct export_job *job, size_t function)
{
    const struct analysis *analysis = job->analysis;
    return (analysis->has_inclusive ? analysis_inclusive : analysis_self)(analysis,
                                                                          function)[job->events[0]];
}

static double share_of(const struct export_job *job, cost_value cost)
{
    cost_value total = job->analysis->totals[job->events[0]];
    return total ? fmin(fabs((double)cost / (double)total), 1) : 1;
}

static struct numeral share_text(const struct export_job *job, cost_value cost)
{
    return text_share(analysis_bounded(job->analysis, job->events[0], cost),
                      job->analysis->totals[job->events[0]]);
}

static int compare_weights(const void *left, const void *right, void *job)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    cost_value weight_a = llabs(weight_of(job, a));
    cost_value weight_b = llabs(weight_of(job, b));
    return weight_a != weight_b ? (weight_a < weight_b) - (weight_a > weight_b) : (a > b) - (a < b);
}

static void write_function(const struct export_job *job, FILE *out, uint32_t index)
{
    const struct analysis *analysis = job->analysis;
    const struct analysis_function *function = &analysis->functions.items[index];
    cost_value self = analysis_self(analysis, index)[job->events[0]];
    cost_value weight = weight_of(job, index);
    fprintf(out, "  f%u [label=\"", index);
    write_text(out, function->name, NAME_COLUMNS);
    fputs(function->inlined ? " (inlined)" : "", out);
    if (analysis->has_inclusive)
        fprintf(out, "\\ninclusive %s %s%s", text_count(weight).text, share_text(job, weight).text,
                function->estimated ? " (estimate)" : "");
    fprintf(out, "\\nself %s %s\", tooltip=\"", text_count(self).text, share_text(job, self).text);
    write_text(out, function->name, TOOLTIP_COLUMNS);
    fputs(" in ", out);
    write_text(out, function->object_index ? function->object : function->file, TOOLTIP_COLUMNS);
    fprintf(out, "\", fillcolor=\"0.05 %.2f 1\"%s];\n", 0.04 + 0.7 * sqrt(share_of(job, self)),
            function->inlined ? ", style=\"filled,rounded,dashed\"" : "");
}

static void write_arc(const struct export_job *job, FILE *out, size_t index)
{
    const struct analysis *analysis = job->analysis;
    const struct analysis_arc *arc = &analysis->arcs.items[index];
    cost_value cost = analysis_arc_cost(analysis, index)[job->events[0]];
    bool is_share = arc->has_cost;
    if (is_share && share_of(job, cost) * 100 * ARCS_PER_FUNCTION_THRESHOLD < job->least_percent)
        return;
    fprintf(out, "  f%u -> f%u [label=\" %s%s", arc->caller, arc->callee,
            is_share ? share_text(job, cost).text : "recursive",
            is_share && arc->estimated ? " (estimate)" : "");
    bool inlined = analysis->functions.items[arc->callee].inlined;
    if (analysis->has_call_counts && !inlined)
        fprintf(out, "\\n %s%s call%s", arc->count_estimated ? "about " : "",
                text_unsigned(arc->count).text, arc->count == 1 ? "" : "s");
    fprintf(out, "\", penwidth=%.2f%s];\n", 1 + (is_share ? 4 * share_of(job, cost) : 0),
            inlined ? ", style=dashed" : "");
}

void export_dot(const struct export_job *job, FILE *out)
{
    const struct analysis *analysis = job->analysis;
    size_t count = analysis->functions.count;
    uint32_t *order = memory_zeroed(count, sizeof *order);
    bool *drawn = memory_zeroed(count, sizeof *drawn);
    size_t shown = 0;
    for (uint32_t i = 0; i < count; i++)
        if (share_of(job, weight_of(job, i)) * 100 >= job->least_percent)
            order[shown++] = i;
    qsort_r(order, shown, sizeof *order, compare_weights, (void *)job);
    if (job->most_functions && shown > job->most_functions)
        shown = job->most_functions;

    fputs("digraph profile {\n  graph [fontname=\"sans-serif\", labelloc=t, label=\"", out);
    write_text(out, job->title, TITLE_COLUMNS);
    fprintf(out, "\\n%s ", text_count(analysis->totals[job->events[0]]).text);
    write_text(out, export_event_name(job, 0), NAME_COLUMNS);
    fprintf(out, "; %zu of %zu functions\"];\n", shown, count);
    fputs("  node [fontname=\"sans-serif\", fontsize=11, shape=box, style=\"filled,rounded\"];\n"
          "  edge [fontname=\"sans-serif\", fontsize=10, color=gray40];\n",
          out);
    for (size_t i = 0; i < shown; i++) {
        drawn[order[i]] = true;
        write_function(job, out, order[i]);
    }
    for (size_t arc = 0; arc < analysis->arcs.count; arc++)
        if (drawn[analysis->arcs.items[arc].caller] && drawn[analysis->arcs.items[arc].callee])
            write_arc(job, out, arc);
    fputs("}\n", out);
    free(drawn);
    free(order);
}
