import threading

import gpu

import cuflame


def launch():
    gpu.attach()
    with cuflame.label(step=1):
        for number in range(200):  # so that each file outgrows the first buffer that it is written to
            gpu.spin(0.001, name=b"a_kernel_with_a_name_that_is_long_enough_to_fill_pages_%d" % number)


gpu.attach()
nvtx = gpu.nvtx()
nvtx.push_registered(b"domain", b"range")
gpu.spin(0.001)
nvtx.pop_in(b"domain")
thread = threading.Thread(target=launch)
thread.start()
thread.join()
gpu.synchronise()
print("done")
