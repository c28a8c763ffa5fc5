/* Folds the frames by which a runtime reaches a program's own code: those of the dynamic loader and
 * the C library, and of the threads and `main` of C++, Rust, Go and Python. */
#ifndef FINEGRIND_ANALYSIS_TREE_START_UP_H
#define FINEGRIND_ANALYSIS_TREE_START_UP_H

#include "analysis/tree/call_tree.h"

/* Builds `shorter`, in which each chain becomes its first node, which takes the self cost and the
 * other callees of all. An interpreter's initialisation becomes one node too. Guesses are dropped.
 * Returns for each new node how many others it stands for, to be freed. */
uint32_t *call_tree_fold_start_up(struct call_tree *shorter, const struct call_tree *tree,
                                  const struct analysis *analysis, size_t event);

#endif
