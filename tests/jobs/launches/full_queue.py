import os
import signal
import threading
import time

import launches
from given import how

q = launches.begin()
q.launch_plain(1)
q.wait()
start = time.monotonic()
if how == "three-deep":
    for _ in range(3):
        q.launch_plain(200_000)
    for step in range(1, 21):
        time.sleep(max(0, start + step * 0.2 - time.monotonic()))
        q.launch_plain(200_000)
elif how == "waiting-for-a-long-one":
    for _ in range(8):
        q.launch_plain(250_000)
    q.launch_other(8_000_000)
    threading.Thread(target=q.wait, daemon=True).start()  # its first call, on a GPU without a context
    time.sleep(4)
elif how == "in-one-graph":
    q.replay(q.instantiate(q.capture(lambda: [q.launch_plain(200_000) for _ in range(40)])))
    time.sleep(4)
elif how == "in-one-long-wait":
    for _ in range(40):
        q.launch_plain(200_000)
    threading.Timer(4, os.kill, [os.getpid(), signal.SIGTERM]).start()
    q.wait()

os.kill(os.getpid(), signal.SIGTERM)
