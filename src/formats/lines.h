/* An input as lines of text. Memory follows the longest line. */
#ifndef FINEGRIND_FORMATS_LINES_H
#define FINEGRIND_FORMATS_LINES_H

#include "formats/loader.h"

/* Set the first two fields, and zero the rest. */
struct lines {
    struct loader *loader;
    struct input *input;
    uint64_t number;   /* of the last line */
    size_t length;     /* likewise */
    bool unterminated; /* it had no newline, so it may be cut at any byte */
    bool failed;       /* the loader's error is set */
    size_t next;
};

/* Returns the next line without its byte order mark and trailing blanks, valid until the next call;
 * or NULL at the end and after a failure. */
char *lines_next(struct lines *lines);

/* Puts the file and the line before the text, sets `failed` and returns false. */
bool lines_fail(struct lines *lines, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Fails, quoting the start of a line that is not `what`. */
bool lines_refuse(struct lines *lines, const char *line, const char *what);

/* For telling formats apart: a copy, to be freed, of the first bytes from the first line that is
 * neither blank nor a comment. It is empty for binary data. */
char *lines_head(const struct input *input);

/* Returns the opening parenthesis of the "(...)" that ends a text after a blank, or NULL. */
char *lines_trailing_group(char *text, char *end);

/* "#", alone or before a blank. JavaScript's private names start with one too. */
static inline bool lines_is_comment(const char *line)
{
    return line[0] == '#' && (unsigned char)line[1] <= ' ';
}

#endif
