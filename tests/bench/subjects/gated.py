"""usage: gated.py JOB [ARGUMENT...]. Runs a job of gpu/jobs/, which waits for a line on stdin before it
starts its clock, and for the end of stdin before it exits."""

import linecache
import runpy
import sys
import time

clock = time.perf_counter


def gate():
    caller = sys._getframe(1)
    job = sys.argv[0]
    if caller.f_code.co_filename == job and "start =" in linecache.getline(job, caller.f_lineno):
        time.perf_counter = clock
        print("ready", flush=True)
        sys.stdin.readline()
    return clock()


del sys.argv[0]
time.perf_counter = gate
runpy.run_path(sys.argv[0], run_name="__main__")
sys.stdin.read()
