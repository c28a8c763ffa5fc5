/* Which node an arc leads to.
 *
 * Recursion is folded by one rule: a call or tail call goes back to the nearest node above that the
 * same arc entered, between the same contexts, if no other such arc has joined the path since. A
 * path thus holds every call that is open, so inclusive cost is exact for functions, arcs and
 * inlined code.
 *
 * An interpreter that threads its code would never come to rest under that rule. So a loop of tail
 * calls is *wide* once it has nested too deeply, or made too many nodes. A jump to a function that
 * is known to lie in the loop then leads to a *member*, and all members hang side by side under the
 * chain's first function of the loop, its *head*. Any other jump may be a way out, and nests as
 * usual. So does the first to a function with a toggle or a dump, which then is the head.
 *
 * Functions without paths have a node for each arc, and no parent but the start of their chain. */
#ifndef FINEGRIND_COLLECTOR_TREE_H
#define FINEGRIND_COLLECTOR_TREE_H

#include "collector/nodes.h"

/* Returns the node that the arc leads to, with the link set. `from` is moved to a twin that has the
 * link. Without the lock this may return NULL. */
struct recording_node *tree_follow(struct track *track, struct recording_node **from, uint32_t arc,
                                   bool has_lock);

/* The node for an arc without a caller. */
struct recording_node *tree_root(struct track *track, uint32_t arc, bool collecting);

/* A node in the same place that collects if this one does not. Generated code does not return from
 * it, so that its callers can be turned over too. */
struct recording_node *tree_turn_over(struct track *track, struct recording_node *node);

/* The node that a call entered, at the start of this one's chain of tail calls. */
struct recording_node *tree_chain_start(const struct track *track, struct recording_node *node);

/* Whether a node lies on the running path, or beneath it in a recursion that was folded. */
bool tree_may_be_open(const struct track *track, struct recording_node *node);

/* Lets generated code return from the node, if its call has a landing by now. */
void tree_prepare_return(const struct track *track, struct recording_node *node);

#endif
