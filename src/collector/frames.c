#include "collector/frames.h"

#include "collector/returns.h"
#include "collector/shadow.h"
#include "collector/tree.h"

#if defined(__aarch64__)
#define RETURN_ADDRESS_ENDS_FRAME false
#else
#define RETURN_ADDRESS_ENDS_FRAME true
#endif

enum {
    /* Further up, a stale shadow is caught when its calls return. */
    CALLS_CONFIRMED = 64,
    MOST_WORDS_COMPARED = 1 << 18,
    WORD_BYTES = sizeof(uint64_t),
};

/* The parts of what is known of a frame. */
enum {
    FRAME_REPEATS = WORD_BYTES - 1, /* how often the size has been the same, up to all these bits */
    FRAME_VARIES = 1 << 30,
    FRAME_BYTES = FRAME_VARIES - WORD_BYTES
};

/* By the address at which a function goes on, and that function. */
static struct table frames;

/* A piece of a stack that is read upwards. */
struct window {
    uint64_t start, words[PIECE_WORDS];
    size_t count;
};

static uint64_t word_at(struct window *window, uint64_t address)
{
    if (address - window->start >= window->count * sizeof address) {
        window->count = collector_read_stack(window->words, address, PIECE_WORDS);
        window->start = address;
    }
    return window->count ? window->words[(address - window->start) / sizeof address] : 0;
}

struct confirmation {
    const struct track *track;
    uint64_t last_word;
    uint32_t words_left;
    unsigned latest_level; /* of the frame that was entered last */
    struct window window;
};

struct frame {
    struct recording_node *node, *first; /* the running one, and the start of its chain */
    uint64_t bottom;
    unsigned level;
};

/* The call of which a word is the return address, if that can have begun the frame; or 0. A folded
 * tail call leads to a node whose chain another call has begun. */
static uint32_t call_of(const struct frame *frame, uint64_t word)
{
    if (word == node_arc(frame->first)->return_address)
        return frame->first->arc;
    return frame->node != frame->first ? returns_call_into(word, node_function(frame->node)) : 0;
}

static bool has_called(const struct track *track, const struct recording_node *caller,
                       const struct frame *frame, uint32_t call)
{
    if (call != frame->first->arc)
        return node_function(caller) == session->arcs[call].caller;
    return caller == nodes_newest(track, nodes_parent(track, frame->first)) ||
           returns_links_to(track, caller, frame->first);
}

static bool confirm(struct confirmation *job, struct recording_node *node, uint64_t pc,
                    uint64_t stack_pointer, unsigned level);

/* The least size in a range with which stack and shadow agree from this frame on, or 0. */
static uint32_t confirm_size(struct confirmation *job, const struct frame *frame, uint32_t least,
                             uint32_t most)
{
    uint32_t call = 0;
    for (uint32_t bytes = RETURN_ADDRESS_ENDS_FRAME ? least : WORD_BYTES;
         bytes <= most && job->words_left; bytes += WORD_BYTES) {
        uint64_t top = frame->bottom + bytes, word = word_at(&job->window, top - WORD_BYTES);
        if (!job->window.count)
            break;
        job->words_left--;
        uint32_t here = call_of(frame, word);
        if (here && session->arcs[here].kind != ARC_CALL)
            return bytes;
        if (word && word == job->last_word)
            break;
        call = here || RETURN_ADDRESS_ENDS_FRAME ? here : call;
        struct recording_node *caller = call && bytes >= least ? shadow_get(job->track, top) : NULL;
        if (caller && has_called(job->track, caller, frame, call) &&
            confirm(job, caller, session->arcs[call].return_address, top, frame->level + 1))
            return bytes;
    }
    return 0;
}

/* Buffers hold dead return addresses, and beside them lie dead entries of the shadow. So every size
 * is tried before a frame is given up, unless its function has always had the same. */
static bool confirm(struct confirmation *job, struct recording_node *node, uint64_t pc,
                    uint64_t stack_pointer, unsigned level)
{
    struct frame frame = {node, tree_chain_start(job->track, node), stack_pointer, level};
    if (level == CALLS_CONFIRMED || node_arc(frame.first)->kind != ARC_CALL || !frame.first->parent)
        return true;
    job->latest_level = level;
    uint32_t function = node_function(node), known = table_get(&frames, pc, function);
    uint32_t usual = known & FRAME_BYTES;
    bool is_fixed = (known & (FRAME_VARIES | FRAME_REPEATS)) == FRAME_REPEATS;
    if (usual && confirm_size(job, &frame, usual, usual)) {
        if ((known & FRAME_REPEATS) != FRAME_REPEATS) {
            /* In a recursion a frame further up may have changed it. */
            uint32_t *now = table_slot(&frames, pc, function);
            *now += (*now & FRAME_REPEATS) != FRAME_REPEATS;
        }
        return true;
    }
    if (is_fixed && job->latest_level > level)
        return false;
    /* Without a last word a search might reach the next stack, which may have the same calls. */
    uint64_t word = usual ? word_at(&job->window, stack_pointer + usual - WORD_BYTES) : 0;
    if (!job->last_word && !(known & FRAME_VARIES) && returns_call_into(word, function))
        return false;
    uint32_t bytes = confirm_size(job, &frame, WORD_BYTES,
                                  job->last_word ? LARGEST_FRAME_BYTES : STACK_REACH_BYTES);
    if (bytes)
        *table_slot(&frames, pc, function) = usual ? bytes | FRAME_VARIES : bytes;
    return bytes;
}

bool frames_confirm(const struct track *track, struct recording_node *node, uint64_t pc,
                    uint64_t stack_pointer, uint64_t last_word)
{
    struct confirmation job;
    job.track = track;
    job.last_word = last_word;
    job.words_left = MOST_WORDS_COMPARED;
    job.window.start = job.window.count = 0;
    return confirm(&job, node, pc, stack_pointer, 0) || !job.words_left;
}

uint32_t frames_bytes(uint64_t pc, uint32_t function)
{
    uint32_t known = table_get(&frames, pc, function);
    return known & FRAME_VARIES ? 0 : known & FRAME_BYTES;
}
