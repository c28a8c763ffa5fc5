/* The `#:` lines are specified in docs/file-format.md. */
#ifndef FINEGRIND_FORMATS_CALLGRIND_EXTENSION_H
#define FINEGRIND_FORMATS_CALLGRIND_EXTENSION_H

/* Raise it only for a change that older readers would misread; they skip unknown keywords. */
enum {
    EXTENSION_VERSION = 1
};

#endif
