#include "launch/core_file.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_FILE = 1 << 16
};

static const struct parameter {
    const char *name;
    size_t offset;
    enum core_quantity quantity;
    uint32_t least, most;
} parameters[] = {
#define X(name, quantity, least, most)                                                             \
    {#name, offsetof(struct core_model, name), QUANTITY_##quantity, least, most},
    CORE_PARAMETERS(X)
#undef X
#define TIMING(name, field)                                                                        \
    {#name "_" #field, offsetof(struct core_model, classes[CLASS_##name].field), QUANTITY_CYCLES,  \
     0, CORE_LONGEST_CYCLES},
#define X(name, unit) TIMING(name, latency) TIMING(name, interval)
        CORE_CLASSES(X)
#undef X
};

#define PARAMETERS_END (parameters + sizeof parameters / sizeof *parameters)

static bool choose_named(struct core_model *model, const char *name)
{
    for (unsigned i = 0; i < CORE_NAMED_COUNT; i++) {
        if (strcmp(name, core_names[i]) == 0) {
            core_model_named(model, i);
            return true;
        }
    }
    return false;
}

static const char *list_names(void)
{
    static char list[128];
    for (size_t i = 0, length = 0; i < CORE_NAMED_COUNT; i++)
        length += (size_t)snprintf(list + length, sizeof list - length, "%s%s", i ? ", " : "",
                                   core_names[i]);
    return list;
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t length = strlen(text); length && strchr(" \t", text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static bool set_parameter(struct core_model *model, const char *name, const char *text,
                          struct error *error)
{
    const struct parameter *parameter = parameters;
    while (parameter < PARAMETERS_END && strcmp(parameter->name, name) != 0)
        parameter++;
    if (parameter == PARAMETERS_END)
        return error_set(error,
                         "there is no parameter '%s'; `finegrind record --print-core` lists "
                         "them",
                         name);
    char *end;
    double value = strtod(text, &end);
    bool is_time = parameter->quantity == QUANTITY_CYCLES;
    if (end == text || *end || !(value >= parameter->least && value <= parameter->most) ||
        (!is_time && value != (uint32_t)value))
        return error_set(error, "%s must be a %s from %u to %u, not '%s'", name,
                         is_time ? "number of cycles" : "whole number", parameter->least,
                         parameter->most, text);
    *(uint32_t *)((char *)model + parameter->offset) =
        (uint32_t)(value * (is_time ? CORE_TICKS : 1) + 0.5);
    return true;
}

static bool read_line(struct core_model *model, char *line, bool *is_first, struct error *error)
{
    line[strcspn(line, "#")] = '\0';
    char *value = line;
    const char *name = trim(strsep(&value, "="));
    if (!value)
        return !*name || error_set(error, "expected 'parameter = value', not '%s'", name);
    bool may_be_base = *is_first;
    *is_first = false;
    value = trim(value);
    if (strcmp(name, "base") != 0)
        return set_parameter(model, name, value, error);
    if (!may_be_base)
        return error_set(error, "base would undo the lines above it; put it first");
    return choose_named(model, value) ||
           error_set(error, "there is no core '%s'; choose from %s", value, list_names());
}

static bool read_text(struct core_model *model, char *text, const char *path, struct error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    bool is_first = true;
    for (unsigned number = 1; *text; number++) {
        char *line = text;
        char *end = line + strcspn(line, "\r\n");
        text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        struct error cause;
        if (!read_line(model, line, &is_first, &cause))
            return error_set(error, "%s:%u: %s", path, number, cause.message);
    }
    return !is_first ||
           error_set(error, "%s sets nothing; `finegrind record --print-core` gives a start", path);
}

bool core_file_choose(struct core_model *model, const char *name_or_path, struct error *error)
{
    core_model_named(model, 0);
    if (!name_or_path || choose_named(model, name_or_path))
        return true;
    static char text[LONGEST_FILE + 1];
    FILE *file = fopen(name_or_path, "re");
    size_t length = file ? fread(text, 1, sizeof text, file) : 0;
    int failure = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (failure)
        return error_set(error, "'%s' is none of %s, and as a file: %s", name_or_path, list_names(),
                         strerror(failure));
    if (length > LONGEST_FILE || memchr(text, '\0', length))
        return error_set(error,
                         "%s does not describe a core: it must be UTF-8 text of at most %d KB",
                         name_or_path, LONGEST_FILE >> 10);
    text[length] = '\0';
    return read_text(model, text, name_or_path, error);
}

void core_file_write(FILE *out, const struct core_model *model)
{
    for (const struct parameter *parameter = parameters; parameter < PARAMETERS_END; parameter++) {
        double value = *(const uint32_t *)((const char *)model + parameter->offset);
        if (parameter->quantity == QUANTITY_CYCLES)
            fprintf(out, "%s = %g\n", parameter->name,
                    (unsigned)(value * 100 / CORE_TICKS + 0.5) / 100.0);
        else
            fprintf(out, "%s = %.0f\n", parameter->name, value);
    }
}
