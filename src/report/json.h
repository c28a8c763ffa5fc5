/* Writes JSON to a stream. Start from `struct json json = {.out = stream}`.
 *
 * Each call takes the member's key, which is NULL inside an array and for the outermost value.
 * Output is valid UTF-8: a byte that is not is read as Latin-1. Control characters, "</" and "<!"
 * are escaped, so the text is safe on a terminal and inside an HTML script element. */
#ifndef FINEGRIND_REPORT_JSON_H
#define FINEGRIND_REPORT_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Jansson, which reads JSON for formats/, has symbols of the same names. */
#define JSON_OWN_SYMBOL(name) __asm__("report_" #name)

struct json {
    FILE *out;
    size_t depth;
    size_t line_depth; /* values nested at most this deep start a line; 0 writes one line */
    bool needs_comma;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

void json_string(struct json *json, const char *key, const char *text) JSON_OWN_SYMBOL(json_string);
void json_bytes(struct json *json, const char *key, const char *text, size_t length);
void json_integer(struct json *json, const char *key, int64_t value) JSON_OWN_SYMBOL(json_integer);
void json_unsigned(struct json *json, const char *key, uint64_t value);
void json_real(struct json *json, const char *key, double value)
    JSON_OWN_SYMBOL(json_real); /* null unless finite */
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key) JSON_OWN_SYMBOL(json_null);

#endif
