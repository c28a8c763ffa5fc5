#include "collector/memory/heap_log.h"

struct heap_log heap_log;

void heap_log_open(struct track *track)
{
    for (int i = 0; i < HEAP_LOG_RECORDS && !heap_log.records[i].has_room; i++)
        heap_log.records[i].has_room = true;
    heap_log.writer = track;
    track->heap_cursor = heap_log.records;
}

void heap_log_close(struct track *track)
{
    track->heap_cursor = &heap_log.records[HEAP_LOG_RECORDS];
    if (heap_log.writer)
        heap_log.writer->heap_cursor = track->heap_cursor;
    heap_log.writer = NULL;
}
