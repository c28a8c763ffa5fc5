#include "report/text/why.h"

#include "analysis/causes.h"
#include "analysis/values.h"

/* A cause below this part of the largest is not worth its room. */
enum {
    LEAST_PART = 50
};

static bool rank(struct cause_amount ranked[CAUSES], const struct view *view,
                 const cost_value *values, const struct view *old, const cost_value *old_values)
{
    struct causes causes, old_causes;
    if (!causes_find(&causes, view->analysis->profile, view->events[0]) ||
        (old && !causes_find(&old_causes, old->analysis->profile, old->events[0])))
        return false;
    causes_rank(ranked, &causes, values, &old_causes, old_values);
    return ranked[0].amount != 0;
}

static struct why describe_share(struct cause_amount cause, cost_value cycles)
{
    struct why why;
    snprintf(why.text, sizeof why.text, "%s %.0f%%", cause.word,
             cause.amount > 0 && cause.amount < cycles ? 100 * (double)cause.amount / (double)cycles
                                                       : 100);
    return why;
}

struct why why_of(const struct view *view, const cost_value *values)
{
    struct cause_amount ranked[CAUSES];
    return rank(ranked, view, values, NULL, NULL)
               ? describe_share(ranked[0], view_lead(view, values))
               : (struct why){""};
}

struct why why_of_change(const struct view *old, const cost_value *old_values,
                         const struct view *new, const cost_value *new_values)
{
    struct cause_amount ranked[CAUSES];
    struct why why = {""};
    if (rank(ranked, new, new_values, old, old_values))
        snprintf(why.text, sizeof why.text, "%s %s", ranked[0].amount > 0 ? "more" : "less",
                 ranked[0].word);
    return why;
}

void why_column(struct table *table)
{
    table_column(table, COLUMN_TEXT, false, "Why");
}

void why_cell(struct table *table, struct why why)
{
    table_text(table, STYLE_PLAIN, "%s", why.text);
}

size_t why_print_totals(const struct view *view, const struct view *old)
{
    struct cause_amount ranked[CAUSES];
    if (!rank(ranked, view, view->analysis->totals, old, old ? old->analysis->totals : NULL))
        return 0;
    bool is_markdown = view->format == FORMAT_MARKDOWN;
    size_t room = is_markdown || !view->terminal.width ? SIZE_MAX : view->terminal.width;
    size_t used = strlen("Why:");
    fputs(is_markdown ? "\nWhy:" : "Why:", view->terminal.out);
    for (const struct cause_amount *cause = ranked; cause < ranked + CAUSES; cause++) {
        if (value_magnitude(cause->amount) <= value_magnitude(ranked->amount) / LEAST_PART)
            break;
        const char *comma = cause == ranked ? "" : ",";
        char *text =
            old ? memory_format("%s %s %s%s", comma, cause->word, cause->amount > 0 ? "+" : "",
                                text_count(cause->amount).text)
                : memory_format("%s %s", comma, describe_share(*cause, view_total(view)).text);
        used += strlen(text);
        if (used <= room)
            fputs(text, view->terminal.out);
        free(text);
    }
    fputc('\n', view->terminal.out);
    return 1 + is_markdown;
}
