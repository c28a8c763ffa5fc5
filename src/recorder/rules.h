/* What the options say about functions, objects and child programs. */
#ifndef FINEGRIND_RECORDER_RULES_H
#define FINEGRIND_RECORDER_RULES_H

#include "protocol/options.h"
#include "symbols/object.h"

/* The rule for the code of an object that no symbol covers; a NULL path is for other memory. */
struct recording_rule rules_for_object(const struct record_options *options, const char *path);

/* Refines the object's rule for one of its functions, which may have no name. */
struct recording_rule rules_for_function(const struct record_options *options,
                                         struct recording_rule rule, const char *path,
                                         const struct object_function *function);

/* Whether a function without a name is the dynamic loader's lazy-binding trampoline. */
bool rules_is_resolver(const struct object *object, const struct object_function *function);

/* Whether to profile the program of an exec. `text` is that of REQUEST_EXEC, ended by a NUL. */
bool rules_follow_exec(const struct record_options *options, const char *text, size_t bytes);

#endif
