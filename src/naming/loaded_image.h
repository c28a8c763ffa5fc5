/* Programs unpack a library, load it and delete it at once, and only root can then open the file.
 * What was loaded of it still gives the exported names, the unwind tables and the build id. */
#ifndef FINEGRIND_NAMING_LOADED_IMAGE_H
#define FINEGRIND_NAMING_LOADED_IMAGE_H

#include "process/mappings.h"
#include "symbols/object.h"

/* Reads the object of which that mapping is a part from a process's memory, or returns NULL. */
struct object *loaded_image_open(pid_t pid, const struct mapping *mapping,
                                 struct object_search *search);

#endif
