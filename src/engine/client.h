/* Valgrind's client requests, as valgrind.h, callgrind.h and cachegrind.h compile them. */
#ifndef FINEGRIND_ENGINE_CLIENT_H
#define FINEGRIND_ENGINE_CLIENT_H

#include "engine/code_cache.h"
#include "engine/thread.h"

/* Acts on the request that ends the link's block, and counts the block. */
void client_request(struct thread *thread, const struct link *link);

#endif
