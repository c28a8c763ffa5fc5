#include "report/page/job.h"

#include "base/memory.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

struct page_job {
    void (*write)(FILE *out, void *subject);
    void *subject;
    pthread_t thread;
    bool has_thread;
    char *text;
    size_t length;
};

static void *work(void *opaque)
{
    struct page_job *job = opaque;
    FILE *out = memory_checked(open_memstream(&job->text, &job->length));
    job->write(out, job->subject);
    bool failed = ferror(out);
    memory_checked(fclose(out) != 0 || failed ? NULL : job->text);
    return NULL;
}

struct page_job *page_job_start(void (*write)(FILE *out, void *subject), void *subject)
{
    struct page_job *job = memory_zeroed(1, sizeof *job);
    job->write = write;
    job->subject = subject;
    job->has_thread = pthread_create(&job->thread, NULL, work, job) == 0;
    return job;
}

void page_job_finish(struct page_job *job, FILE *out)
{
    if (job->has_thread)
        pthread_join(job->thread, NULL);
    else
        work(job);
    fwrite(job->text, 1, job->length, out);
    free(job->text);
    free(job);
}
