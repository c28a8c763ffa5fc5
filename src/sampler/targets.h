/* What a run samples: some processes, a control group or the whole machine. */
#ifndef FINEGRIND_SAMPLER_TARGETS_H
#define FINEGRIND_SAMPLER_TARGETS_H

#include "sampler/sampler.h"

struct targets {
    const struct sample_options *options;
    id_list processes; /* the launched one, or those attached to, each once */
    char *cgroup;      /* its folder, or NULL */
};

/* Finds all that the options name, but for a program to launch. Free the targets either way. */
bool targets_find(struct targets *targets, const struct sample_options *options,
                  struct error *error);
void targets_free(struct targets *targets);

bool targets_hold(const struct targets *targets, pid_t process);

/* The id that names the run: the first process's, or else the sampler's own. */
pid_t targets_id(const struct targets *targets);

/* The command line, or else what is sampled. Free it. */
char *targets_describe(const struct targets *targets);

/* Of a run that launched nothing. */
bool targets_have_ended(const struct targets *targets);

/* The threads of the processes, with their descendants' if the options say so. A launched program
 * has none until it is `released`. Free the list. */
task_list targets_threads(const struct targets *targets, bool released);

/* The processes that are to be sampled and were there before. Free the list. */
id_list targets_present(const struct targets *targets);

#endif
