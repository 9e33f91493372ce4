"""A job that a test looks at while it runs."""

import contextlib
import json
import os
import signal
import subprocess
import time

from harness import CUFLAME, TIMEOUT_S, Recording, cuflame, wait_for


def status_of(source, **options):
    """With no processes until there is a profile."""
    result = cuflame("status", *([source] if source else []), "--json", status=None, **options)
    return json.loads(result.stdout) if result.returncode == 0 else {"processes": [], "stuck": []}


def await_states(source, *states, quiet_s=0, **options):
    """Returns the first status in which the processes have these, and have been quiet for so long."""
    seen = []

    def has_them():
        time.sleep(0.1)
        seen[:] = [status_of(source, **options)]
        quiet = [(process["no_progress_ns"] or 0) / 1e9 >= quiet_s for process in seen[0]["processes"]]
        return states_in(seen[0]) == [*states] and all(quiet)

    try:
        wait_for(has_them)
    except AssertionError as error:
        raise AssertionError(f"never {states}: {seen}") from error
    return seen[0]


def states_in(status):
    return [process["state"] for process in status["processes"]]


class Running(Recording):
    def await_line(self):
        return self.process.stdout.readline().strip()

    def resume(self):
        self.process.stdin.close()

    def wait(self):
        assert self.process.wait(TIMEOUT_S) == 0, self.log.read_text()

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


@contextlib.contextmanager
def running(cuda, *command, options=(), cwd=None, **variables):
    """Under `cuflame run`, in a process group of its own, which is killed at the end."""
    folder = cuda.new_folder()
    words = [str(word) for word in (CUFLAME, "run", "-o", folder, *options, "--", *command)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    log = folder.with_suffix(".log")
    with log.open("w") as errors:
        process = subprocess.Popen(words, env=cuda.environment(**variables), stderr=errors, cwd=cwd, **pipes)
    with process:
        job = Running(folder, process)
        job.log = log
        try:
            yield job
        finally:
            if process.poll() is None:
                job.kill()
