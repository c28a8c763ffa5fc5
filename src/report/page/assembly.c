/* Embeds the instructions that ran, and short stretches between them, as text. */
#include "base/memory.h"
#include "report/machine_code.h"
#include "report/page/job.h"
#include "report/page/writer.h"

#define LONGEST_GAP_BYTES 32

struct executed {
    uint64_t address;
    uint32_t function, object;
};

struct page_assembly {
    struct machine_code code;
    VECTOR(struct executed) executed; /* by function, then by address */
    size_t shard_count;
    struct page_job *job;
};

/* Returns the address after the instruction, or 0 if there is none. */
static uint64_t put_instruction(struct page_table *table, const struct code *code,
                                uint32_t function, uint64_t address, uint64_t limit)
{
    struct instruction instruction;
    if (!disassembler_decode(code->disassembler, address, &instruction) ||
        instruction.size > limit - address)
        return 0;
    page_put(table, "function", function);
    page_put_step(table, "address", address);
    page_put(table, "size", instruction.size);
    page_put(table, "kind", instruction.kind);
    page_put(table, "distance", instruction.target ? (int64_t)(instruction.target - address) : 0);
    page_put_text(table, "text", instruction.text);
    page_end_row(table);
    return address + instruction.size;
}

static void write_binary(struct page_writer *writer, struct page_table *table, uint32_t object,
                         const struct code *code)
{
    const struct profile *profile = writer->profile;
    const char *path = code->disassembler ? object_info(code->object)->path : "";
    char *doubt = code->doubt ? memory_format("%s %s", path, code->doubt) : NULL;
    page_put_text(table, "path", profile_name(profile, profile->objects.items[object].path));
    page_put_text(table, "found_at", path);
    page_put_text(table, "problem", code->problem ? code->problem : doubt ? doubt : "");
    page_end_row(table);
    free(doubt);
}

static void write_binaries(struct page_writer *writer, const struct code *codes)
{
    struct page_table table = {0};
    for (uint32_t i = 0; codes && i < writer->profile->objects.count; i++)
        if (codes[i].tried)
            write_binary(writer, &table, i, &codes[i]);
    page_table_write(&table, writer->out, "binaries");
}

static void write_shards(FILE *out, void *opaque)
{
    const struct page_assembly *assembly = opaque;
    struct page_table *shards = memory_zeroed(assembly->shard_count, sizeof *shards);
    uint64_t next = 0;
    for (size_t i = 0; i < assembly->executed.count; i++) {
        const struct executed *at = &assembly->executed.items[i];
        const struct code *code = &assembly->code.codes[at->object];
        struct page_table *shard = &shards[at->function % assembly->shard_count];
        if (i > 0 && at[-1].function == at->function && at->address - next <= LONGEST_GAP_BYTES)
            while (next != 0 && next < at->address)
                next = put_instruction(shard, code, at->function, next, at->address);
        next = put_instruction(shard, code, at->function, at->address, UINT64_MAX);
    }
    for (size_t shard = 0; shard < assembly->shard_count; shard++)
        page_table_write(&shards[shard], out, "assembly%zu", shard);
    free(shards);
}

/* The page's contents list each binary that it quotes, once. */
static bool can_disassemble(struct page_assembly *assembly, struct page_writer *writer,
                            uint32_t object)
{
    bool is_new = !assembly->code.codes || !assembly->code.codes[object].tried;
    const struct code *code = machine_code_open(&assembly->code, object);
    if (is_new && code->disassembler)
        VECTOR_PUSH(&writer->contents->binaries, memory_copy_text(object_info(code->object)->path));
    return code->disassembler != NULL;
}

struct page_assembly *page_assembly_start(struct page_writer *writer,
                                          const struct listing *instructions)
{
    const struct page_request *request = writer->request;
    const struct analysis_function *functions = request->analysis->functions.items;
    struct page_assembly *assembly = memory_zeroed(1, sizeof *assembly);
    assembly->code = (struct machine_code){writer->profile, request->search, request->syntax,
                                           request->sources, NULL};
    assembly->shard_count = writer->shard_count;
    for (size_t i = 0; i < instructions->spots.count; i++) {
        const struct listing_spot *spot = &instructions->spots.items[i];
        uint32_t object = functions[spot->function].object_index;
        if (can_disassemble(assembly, writer, object))
            VECTOR_PUSH(&assembly->executed,
                        (struct executed){spot->place.address, spot->function, object});
    }
    assembly->job = page_job_start(write_shards, assembly);
    return assembly;
}

void page_assembly_finish(struct page_assembly *assembly, struct page_writer *writer)
{
    page_job_finish(assembly->job, writer->out);
    write_binaries(writer, assembly->code.codes);
    VECTOR_FREE(&assembly->executed);
    machine_code_free(&assembly->code);
    free(assembly);
}
