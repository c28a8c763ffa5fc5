#include "export/export.h"

#include "base/memory.h"
#include "report/text.h"

#include <string.h>

const char *export_event_unit(const struct export_job *job, size_t index)
{
    /* The format has no field for a unit, so producers put it into one of the event's names. */
    static const struct {
        const char *ending, *unit;
    } units[] = {
        {"nanoseconds", "nanoseconds"},
        {"nanoseconds)", "nanoseconds"},
        {" ns)", "nanoseconds"},
        {"(ns)", "nanoseconds"},
        {"microseconds", "microseconds"},
        {" us)", "microseconds"},
        {"bytes", "bytes"},
        {"(bytes)", "bytes"},
    };
    const struct profile *profile = job->analysis->profile;
    const struct profile_event *event = &profile->events.items[job->events[index]];
    const char *name = profile_name(profile, event->long_name ? event->long_name : event->name);
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (length >= strlen(units[i].ending) &&
            strcasecmp(name + length - strlen(units[i].ending), units[i].ending) == 0)
            return units[i].unit;
    return NULL;
}

char *export_printable(const char *text)
{
    char *copy = NULL;
    size_t length = 0;
    FILE *stream = memory_checked(open_memstream(&copy, &length));
    text_write(stream, text);
    fclose(stream);
    return memory_checked(copy);
}
