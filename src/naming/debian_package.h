/* Which Debian package a system file came from, so that advice can name its debug package. */
#ifndef FINEGRIND_NAMING_DEBIAN_PACKAGE_H
#define FINEGRIND_NAMING_DEBIAN_PACKAGE_H

/* Returns a name such as "libjq1-dbgsym", or NULL. `dpkg -S` would take longer than many runs, so
 * only packages with a name like the file's, and a few basic ones, are read. Not thread-safe. */
const char *debian_debug_package(const char *path);

#endif
