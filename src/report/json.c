#include "report/json.h"

#include "base/digits.h"
#include "report/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool is_plain(char c)
{
    return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '<';
}

static void write_string(FILE *out, const char *text, size_t length)
{
    putc_unlocked('"', out);
    for (const char *end = text + length; text < end;) {
        if (is_plain(*text)) {
            putc_unlocked(*text++, out);
            continue;
        }
        uint32_t character;
        size_t bytes = text_decode(text, (size_t)(end - text), &character);
        bool is_control = character < ' ' || (character >= 0x7f && character < 0xa0);
        bool is_markup = character == '<' && text + 1 < end && (text[1] == '/' || text[1] == '!');
        if (character == '"' || character == '\\')
            fprintf(out, "\\%c", *text);
        else if (bytes == 0 || is_control || is_markup)
            fprintf(out, "\\u%04" PRIx32, character);
        else
            for (size_t i = 0; i < bytes; i++)
                putc_unlocked(text[i], out);
        text += bytes ? bytes : 1;
    }
    putc_unlocked('"', out);
}

static void begin_value(struct json *json, const char *key)
{
    if (json->needs_comma)
        putc_unlocked(',', json->out);
    if (json->depth > 0 && json->depth <= json->line_depth)
        fprintf(json->out, "\n%*s", (int)json->depth, "");
    if (key) {
        write_string(json->out, key, strlen(key));
        putc_unlocked(':', json->out);
    }
    json->needs_comma = true;
}

static void open_bracket(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    putc_unlocked(bracket, json->out);
    json->depth++;
    json->needs_comma = false;
}

static void close_bracket(struct json *json, char bracket)
{
    putc_unlocked(bracket, json->out);
    json->needs_comma = true;
    if (--json->depth == 0 && json->line_depth > 0)
        putc_unlocked('\n', json->out);
}

void json_begin_object(struct json *json, const char *key)
{
    open_bracket(json, key, '{');
}

void json_end_object(struct json *json)
{
    close_bracket(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
    open_bracket(json, key, '[');
}

void json_end_array(struct json *json)
{
    close_bracket(json, ']');
}

void json_bytes(struct json *json, const char *key, const char *text, size_t length)
{
    begin_value(json, key);
    write_string(json->out, text, length);
}

void json_string(struct json *json, const char *key, const char *text)
{
    json_bytes(json, key, text, strlen(text));
}

void json_integer(struct json *json, const char *key, int64_t value)
{
    char text[DIGITS_ROOM];
    begin_value(json, key);
    fwrite_unlocked(text, 1, (size_t)(digits_signed(text, value) - text), json->out);
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
    char text[DIGITS_ROOM];
    begin_value(json, key);
    fwrite_unlocked(text, 1, (size_t)(digits_decimal(text, value) - text), json->out);
}

void json_real(struct json *json, const char *key, double value)
{
    begin_value(json, key);
    if (isfinite(value))
        fprintf(json->out, "%.10g", value);
    else
        fputs("null", json->out);
}

void json_bool(struct json *json, const char *key, bool value)
{
    begin_value(json, key);
    fputs(value ? "true" : "false", json->out);
}

void json_null(struct json *json, const char *key)
{
    begin_value(json, key);
    fputs("null", json->out);
}
