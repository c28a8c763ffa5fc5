/* Debian 13's libdw.a calls these, and the archive that defines them is in no package. Each takes a
 * structure that starts with the root of a tree. Where libdw.a has its own, these are not linked.
 */
#include <search.h>
#include <stddef.h>

typedef int comparison(const void *left, const void *right);
typedef void release(void *node);

void eu_search_tree_init(void **root);
void eu_search_tree_fini(void **root, release *free_node) __attribute__((alias("eu_tdestroy")));
void eu_tdestroy(void **root, release *free_node);
void *eu_tsearch(const void *key, void **root, comparison *compare);
void *eu_tfind(const void *key, void **root, comparison *compare);
void *eu_tdelete(const void *key, void **root, comparison *compare);

void eu_search_tree_init(void **root)
{
    *root = NULL;
}

void eu_tdestroy(void **root, release *free_node)
{
    tdestroy(*root, free_node);
    *root = NULL;
}

void *eu_tsearch(const void *key, void **root, comparison *compare)
{
    return tsearch(key, root, compare);
}

void *eu_tfind(const void *key, void **root, comparison *compare)
{
    return tfind(key, root, compare);
}

void *eu_tdelete(const void *key, void **root, comparison *compare)
{
    return tdelete(key, root, compare);
}
