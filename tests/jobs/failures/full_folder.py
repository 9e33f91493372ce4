import os
import resource
import signal
import time

import gpu
from given import has_room_again


def set_room(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))


def work(kernels):
    for _ in range(kernels):
        gpu.spin(0.01)
    gpu.synchronise()


folder = os.environ.get("CUFLAME_OUTPUT")
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
gpu.attach()
work(1)
while folder and not any(name.endswith(".folded") for name in os.listdir(folder)):
    time.sleep(0.01)
room = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
notes = os.path.join(folder or ".", ".run-hostile")  # where a process tells its launcher of a failure
if has_room_again:
    open(notes, "w").close()
set_room(100)
work(10)
print("full")
if has_room_again:
    while folder and not os.path.getsize(notes):
        time.sleep(0.01)
    set_room(room)
    work(100)
