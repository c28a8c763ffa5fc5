/* With too few free descriptors, a file here and there would fail to open, and names be lost. */
#ifndef FINEGRIND_PROCESS_DESCRIPTORS_H
#define FINEGRIND_PROCESS_DESCRIPTORS_H

#include "base/error.h"

bool descriptors_suffice(struct error *error);

#endif
