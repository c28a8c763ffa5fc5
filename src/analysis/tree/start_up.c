#include "analysis/tree/start_up.h"

#include "analysis/function_name.h"
#include "analysis/values.h"
#include "base/path.h"
#include "base/prefix.h"

enum role {
    ROLE_UNKNOWN,
    ROLE_NONE,
    ROLE_LOADER,
    ROLE_LAUNCHER,
    ROLE_RUNTIME_MAIN, /* a launcher that takes the place of the user's `main` */
    ROLE_MAIN,         /* part of a chain if it only leads to one of those */
    ROLE_GLUE,         /* part of a chain if it leads to any launcher */
    ROLE_SET_UP        /* all below it is start-up */
};

static bool is_any(const char *name, const char *const *names)
{
    size_t length = strcspn(name, "@");
    for (; *names; names++)
        if (strlen(*names) == length && strncmp(name, *names, length) == 0)
            return true;
    return false;
}

static enum role find_role(const struct analysis_function *function)
{
    static const char *const loaders[] = {"ld-linux", "ld-musl", "ld-2.", "ld.so", NULL};
    static const char *const entries[] = {"_start",
                                          "(below main)",
                                          "clone",
                                          "clone3",
                                          "__clone",
                                          "__clone3",
                                          "thread_start",
                                          "start_thread",
                                          "__rust_try",
                                          "gogo",
                                          "execute_native_thread_routine",
                                          "run_mod",
                                          "run_eval_code_obj",
                                          "_PyEval_Vector",
                                          NULL};
    static const char *const launchers[] = {"__libc_start_",
                                            "std::thread::_State_impl",
                                            "std::thread::_Invoker",
                                            "std::__invoke",
                                            "std::__1::__thread_",
                                            "std::__1::__invoke",
                                            "std::rt::",
                                            "std::panic",
                                            "std::sys::backtrace::",
                                            "std::sys_common::backtrace::",
                                            "core::ops::function::",
                                            "_rt0_",
                                            "runtime.rt0_go",
                                            "runtime.main",
                                            "runtime.goexit",
                                            "runtime.mstart",
                                            "runtime.clone",
                                            "runtime.gogo",
                                            "Py_RunMain",
                                            "_PyRun_",
                                            "PyRun_",
                                            "pyrun_",
                                            "PyEval_EvalCode",
                                            NULL};
    static const char *const mains[] = {"std::rt::lang_start", "Py_BytesMain", "Py_Main", "pymain_",
                                        NULL};
    static const char *const glue[] = {
        "runtime.", "std::", "<std::", "<core::", "<alloc::", "<&dyn ", NULL};

    const char *name = function->name, *bare = name + function_name_bare(name).start;
    if (starts_with_any(path_suffix(function->object, 1), loaders))
        return ROLE_LOADER;
    if (starts_with_any(name, mains))
        return ROLE_RUNTIME_MAIN;
    if (is_any(name, entries) || starts_with_any(name, launchers) ||
        starts_with_any(bare, launchers))
        return ROLE_LAUNCHER;
    if (strncmp(name, "Py_Initialize", strlen("Py_Initialize")) == 0)
        return ROLE_SET_UP;
    if (strcmp(name, "main") == 0)
        return ROLE_MAIN;
    return function_name_is_address(name) || starts_with_any(name, glue) ? ROLE_GLUE : ROLE_NONE;
}

struct folder {
    const struct call_tree *tree;
    const struct analysis *analysis;
    size_t event;
    enum role *roles; /* for each function, once it is met */
    bool *leads;      /* for each node: it is glue that was seen to lead on */
};

static enum role role_of(const struct folder *folder, uint32_t node)
{
    uint32_t function = folder->tree->nodes.items[node].function;
    if (folder->roles[function] == ROLE_UNKNOWN)
        folder->roles[function] = find_role(&folder->analysis->functions.items[function]);
    return folder->roles[function];
}

/* The callee with over half of the node's cost, or PROFILE_NONE. */
static uint32_t main_callee(const struct folder *folder, uint32_t node)
{
    const struct call_tree *tree = folder->tree;
    cost_value half = call_tree_inclusive(tree, node)[folder->event] / 2;
    uint32_t child = tree->nodes.items[node].first_child;
    while (child != PROFILE_NONE && call_tree_inclusive(tree, child)[folder->event] <= half)
        child = tree->nodes.items[child].next_sibling;
    return child;
}

static bool glue_leads_on(const struct folder *folder, uint32_t node)
{
    uint32_t end = node;
    while (!folder->leads[node] && end != PROFILE_NONE && role_of(folder, end) == ROLE_GLUE)
        end = main_callee(folder, end);
    if (folder->leads[node] || end == PROFILE_NONE)
        return folder->leads[node];
    enum role role = role_of(folder, end);
    if (role != ROLE_LAUNCHER && role != ROLE_RUNTIME_MAIN && role != ROLE_SET_UP)
        return false;
    for (; node != end; node = main_callee(folder, node))
        folder->leads[node] = true;
    return true;
}

static bool continues_chain(const struct folder *folder, uint32_t node)
{
    enum role role = role_of(folder, node);
    if (role == ROLE_MAIN) {
        uint32_t callee = main_callee(folder, node);
        return callee != PROFILE_NONE && role_of(folder, callee) == ROLE_RUNTIME_MAIN;
    }
    return role == ROLE_GLUE ? glue_leads_on(folder, node)
                             : role != ROLE_NONE && role != ROLE_SET_UP;
}

/* In a profile of several programs, each is a root above its entries. */
static bool starts_chain(const struct folder *folder, uint32_t node)
{
    uint32_t parent = folder->tree->nodes.items[node].parent;
    if (parent != PROFILE_NONE && (folder->tree->nodes.items[parent].parent != PROFILE_NONE ||
                                   call_tree_self(folder->tree, parent)[folder->event] != 0))
        return false;
    return continues_chain(folder, node);
}

enum state {
    STATE_OUTSIDE,
    STATE_CHAIN,
    STATE_SET_UP
};

uint32_t *call_tree_fold_start_up(struct call_tree *shorter, const struct call_tree *tree,
                                  const struct analysis *analysis, size_t event)
{
    size_t count = tree->nodes.count;
    struct folder folder = {tree, analysis, event,
                            memory_zeroed(analysis->functions.count, sizeof(enum role)),
                            memory_zeroed(count, sizeof(bool))};
    enum state *states = memory_zeroed(count, sizeof *states);
    uint32_t *copies = indices_allocate(count), *folded = memory_zeroed(count, sizeof *folded);
    call_tree_init(shorter, tree->event_count);
    shorter->estimated = tree->estimated;
    for (uint32_t i = 0; i < count; i++) {
        struct call_tree_node node = tree->nodes.items[i];
        bool is_root = node.parent == PROFILE_NONE;
        enum state above = is_root ? STATE_OUTSIDE : states[node.parent];
        copies[i] = is_root ? PROFILE_NONE : copies[node.parent];
        if (above == STATE_SET_UP || (above == STATE_CHAIN && continues_chain(&folder, i))) {
            states[i] = above;
            folded[copies[i]]++;
        } else {
            if (above == STATE_CHAIN)
                states[i] = role_of(&folder, i) == ROLE_SET_UP ? STATE_SET_UP : STATE_OUTSIDE;
            else
                states[i] = starts_chain(&folder, i) ? STATE_CHAIN : STATE_OUTSIDE;
            copies[i] = call_tree_child(shorter, copies[i], node.function);
            shorter->nodes.items[copies[i]].calls += node.calls;
        }
        values_add(call_tree_self(shorter, copies[i]), call_tree_self(tree, i), tree->event_count);
    }
    call_tree_finish(shorter);
    free(copies);
    free(states);
    free(folder.leads);
    free(folder.roles);
    return folded;
}
