/* LLVM's demangler, which keeps up with clang: it knows the constraints and requires-expressions
 * that clang 18 began to put into names. */
#ifndef FINEGRIND_SYMBOLS_LLVM_DEMANGLER_H
#define FINEGRIND_SYMBOLS_LLVM_DEMANGLER_H

/* Returns a name with its parameters, to be freed, or NULL. */
char *llvm_demangle(const char *mangled);

#endif
