"""What a bare `tree` or `report` shows first."""

import os
import re
import unittest

from profiles import with_stacks
from support import ProgramTest

LIBC = "_start;__libc_start_main@@GLIBC_2.34;(below main)"
CHAINS = {
    "C": (LIBC, "main"),
    "C++ thread": ("clone3;start_thread;libstdc++.so.6+0xd4490;std::thread::_State_impl<T>::_M_run();void std::__invoke_impl<void, F>(F&&)", "worker()"),
    "Rust": (f"{LIBC};main;std::rt::lang_start;std::rt::lang_start_internal;+std::panicking::try;+<&dyn Fn>::call_once;std::sys::backtrace::__rust_begin_short_backtrace", "app::main"),
    "Rust thread": ("clone3;start_thread;<std::sys::thread::unix::Thread>::new::thread_start;core::ops::function::FnOnce::call_once{{vtable.shim}};__rust_try", "app::main::{{closure}}"),
    "Go": ("_rt0_amd64_linux;runtime.rt0_go.abi0;runtime.mstart0;runtime.schedule;runtime.execute;gogo;runtime.main", "main.main"),
    "Python": (f"{LIBC};python3+0x627ca0;Py_BytesMain;Py_RunMain;_PyRun_AnyFileObject;python3+0x6516f0;PyEval_EvalCode", "py::<module>:app.py"),
}


class StartUp(ProgramTest):
    def rows(self, paths, *options):
        text = self.finegrind("tree", self.write("p", with_stacks(paths, splits=True)), *options).stdout
        return re.findall(r"(?m)^ *[\d.]+% +([\d,]+) +(?:[\d,]+ +)*[├└│↓ ]*(.*?) +a\.c$", text)

    def test_the_second_row_is_the_users(self):
        for runtime, (chain, first) in CHAINS.items():
            rows = self.rows({chain: 7, f"{chain};{first}": 3, f"{chain};{first};work": 90})
            self.assertEqual(rows, [("100", chain.split(";")[0] + " (start-up)"), ("93", first), ("90", "work")], runtime)

    def test_the_programs_own_calls_of_the_runtime_stay(self):
        names = [name for _, name in self.rows({f"{LIBC};main;std::__invoke<F>(F);work": 90, f"{LIBC};app+0x40;clone": 4, f"{LIBC};app+0x40;hot": 6})]
        self.assertEqual(names, ["_start (start-up)", "main", "std::__invoke<F>(F)", "work", "app+0x40", "hot", "clone"])

    def test_an_interpreters_set_up_is_one_row(self):
        chain = f"{LIBC};main;Py_BytesMain"
        rows = self.rows({f"{chain};Py_InitializeFromConfig;init_import_site;load": 95, f"{chain};Py_RunMain;script": 5})
        self.assertEqual(rows[1:], [("95", "Py_InitializeFromConfig (start-up)"), ("5", "script")])

    def test_every_frame_on_request(self):
        for option in ("--start-up", "--top=0"):
            self.assertEqual(len(self.rows({f"{LIBC};main": 5}, option)), 4)
        self.assertEqual(len(self.finegrind_json("tree", "p")["nodes"]), 4)


class Dumps(ProgramTest):
    def test_the_part_with_the_cost(self):
        for name, pid, part, cost in (("run.1", 7, 1, 50), ("run.2", 7, 2, 9000), ("run.9", 8, 1, 10**6), ("run", 7, 3, 4)):
            path = self.write(name, f"version: 1\npid: {pid}\npart: {part}\nevents: Ir\nsummary: {cost}\nfn=f\n1 {cost}\ntotals: {cost}\n")
            os.utime(path, (pid % 2, pid % 2))
        result = self.finegrind("report")
        self.assertIn("Total: 9,000 Ir", result.stdout)
        self.assertRegex(result.stderr, r"^finegrind: reading run.2, the costliest of the 3 parts .*\n$")
        self.assertIn("Total: 4 Ir", self.finegrind("report", "run").stdout)


if __name__ == "__main__":
    unittest.main()
