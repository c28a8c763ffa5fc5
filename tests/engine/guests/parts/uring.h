/* The least of io_uring that a guest needs: a ring for a few requests, none of which is reused. */
#include <linux/io_uring.h>

struct ring {
    int descriptor;
    uint32_t *tail, *order;
    struct io_uring_sqe *requests;
    struct io_uring_cqe *completions;
};

/* Containers often forbid it. */
static inline bool ring_open(struct ring *ring)
{
    struct io_uring_params layout = {0};
    int descriptor = (int)syscall(SYS_io_uring_setup, 8, &layout);
    if (descriptor < 0)
        return false;
    char *queues = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, descriptor, IORING_OFF_SQ_RING);
    *ring = (struct ring){descriptor, (void *)(queues + layout.sq_off.tail),
                          (void *)(queues + layout.sq_off.array),
                          mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, descriptor, IORING_OFF_SQES),
                          (void *)(queues + layout.cq_off.cqes)};
    return true;
}

static inline struct io_uring_sqe *ring_add(struct ring *ring, int operation)
{
    uint32_t index = (*ring->tail)++;
    ring->order[index] = index;
    ring->requests[index].opcode = (uint8_t)operation;
    return &ring->requests[index];
}
