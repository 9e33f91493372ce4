"""usage: gated.py JOB [ARGUMENT...]. Runs a job of gpu/jobs/, which waits for a line on stdin before it
starts its clock, and for the end of stdin before it exits."""

import linecache
import runpy
import sys
import time

clock = time.perf_counter


def gate():
    caller = sys._getframe(1)
    if caller.f_code.co_filename == sys.argv[0] and "start =" in linecache.getline(sys.argv[0], caller.f_lineno):
        time.perf_counter = clock
        print("ready", flush=True)
        sys.stdin.readline()
    return clock()


del sys.argv[0]
time.perf_counter = gate
runpy.run_path(sys.argv[0], run_name="__main__")
sys.stdin.read()
