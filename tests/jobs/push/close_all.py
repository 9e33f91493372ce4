import os
import select
import socket
import time

import gpu
from steps import work_on_kernels

gpu.attach()
work_on_kernels(1)
time.sleep(2)
os.closerange(3, 256)
pairs = [socket.socketpair() for _ in range(10)]
inodes = [os.fstat(end.fileno()).st_ino for pair in pairs for end in pair]
work_on_kernels(1)
time.sleep(2)
assert inodes == [os.fstat(end.fileno()).st_ino for pair in pairs for end in pair]
assert select.select([end for pair in pairs for end in pair], [], [], 0)[0] == []
