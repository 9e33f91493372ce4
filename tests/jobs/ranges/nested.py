import gpu

nvtx = gpu.nvtx()
nvtx.push(b"whole")  # before CUDA starts
gpu.attach()


def step(ms):
    nvtx.push(b"forward")  # open
    gpu.spin(ms)  # forward
    nvtx.push_registered(b"solver", b"inner")
    gpu.spin(1)
    nvtx.pop_with_payload(b"solver")
    gpu.synchronise()
    nvtx.pop()
    gpu.spin(2)  # outside


for ms in (10, 30):
    step(ms)  # step
gpu.synchronise()
print(nvtx.pop(), nvtx.pop())
