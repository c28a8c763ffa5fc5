/* Describes an x86 instruction to the model of cycles. */
#ifndef FINEGRIND_ENGINE_X86_OPERATION_H
#define FINEGRIND_ENGINE_X86_OPERATION_H

#include "sim/core/operation.h"

#include <stddef.h>

/* The result holds for every instruction of the same form. Bytes that are no instruction give an
 * operation that does nothing. Calls Zydis, as form_analyse does. */
struct core_operation operation_analyse(const uint8_t *bytes, size_t available);

#endif
