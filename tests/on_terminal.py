"""Drives the program in a real terminal: a tmux server of the test's own."""

import re
import shlex
import subprocess

from support import FINEGRIND, ProgramTest


class OnTerminal(ProgramTest):
    def tmux(self, *arguments):
        return self.execute("tmux", "-u", "-S", "socket", "-f", "/dev/null", *arguments).stdout

    def open(self, *arguments, env="", before="", size=(80, 24), program=(FINEGRIND,)):
        """Runs the program in a shell that afterwards shows its status and the terminal's modes."""
        if (self.folder / "socket").exists():
            self.tmux("kill-server")
            (self.folder / "socket").unlink()
        else:
            self.addCleanup(subprocess.run, ["tmux", "-S", self.folder / "socket", "kill-server"])
        run = shlex.join(["sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *map(str, (*program, *arguments))])
        script = (
            f"trap : INT; unset PAGER LESS FINEGRIND_PAGER LC_ALL LC_CTYPE; modes=$(stty -g); echo before; "
            f"{before} LANG=C.UTF-8 {env} {run}; echo status $?; [ $(stty -g) = $modes ] && echo restored; exec cat"
        )
        self.tmux("new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), "sh", "-c", script)

    def see(self, pattern, *keys):
        """Presses the keys, and waits until the screen matches."""
        if keys:
            self.tmux("send-keys", "--", *keys)
        try:
            self.wait_until(lambda: re.search(pattern, self.screen(), re.M), pattern, timeout=60)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.screen()}") from None
        return self.screen()

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)
