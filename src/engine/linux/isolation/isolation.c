#include "engine/linux/isolation/isolation.h"

#include "base/kernel.h"
#include "engine/linux/isolation/ids.h"
#include "engine/linux/isolation/machine.h"
#include "engine/linux/isolation/paths.h"
#include "engine/linux/isolation/rota.h"

struct isolation *isolation;

void isolation_start(void)
{
    if (!settings.isolate)
        return;
    long address = KERNEL(SYS_shmat, settings.isolation_segment, 0, 0);
    if (kernel_failed(address))
        session_fail("cannot attach the shared memory of --isolate; raise `ulimit -v`");
    isolation = (struct isolation *)address;
    rota_join();
    ids_adopt(session->pid);
}

long isolation_call(struct call *call, syscall_handler *serve)
{
    struct path_copies paths;
    struct id_copies ids;
    const struct call asked = *call;
    long result = paths_make_real(call, &paths);
    if (result)
        return result;
    ids_make_real(call, &ids);
    if (!machine_answer(call, &result))
        result = serve(call);
    if (kernel_failed(result))
        return result;
    machine_note_change(call);
    machine_show_result(call, result);
    return ids_show_result(&asked, paths_show_result(&asked, &paths, result));
}
