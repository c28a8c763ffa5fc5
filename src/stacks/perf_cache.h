/* The copies of files that `perf record` keeps by build id, and `perf archive` carries elsewhere.
 */
#ifndef FINEGRIND_STACKS_PERF_CACHE_H
#define FINEGRIND_STACKS_PERF_CACHE_H

/* Where the copy would be, released with free(); NULL without a build id. `kind` is "elf", "vdso"
 * or "kallsyms". */
char *perf_cache_path(const char *build_id, const char *kind);

#endif
