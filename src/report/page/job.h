/* Writes some of a page's tables on a thread of their own. They join the page when the job is
 * finished, so that the same profile always gives the same page. */
#ifndef FINEGRIND_REPORT_PAGE_JOB_H
#define FINEGRIND_REPORT_PAGE_JOB_H

#include <stdio.h>

struct page_job;

/* `write` must leave the profile's names alone: the caller goes on adding to them. */
struct page_job *page_job_start(void (*write)(FILE *out, void *subject), void *subject);

/* Waits for the job, appends what it wrote, and releases it. */
void page_job_finish(struct page_job *job, FILE *out);

#endif
