import gpu
from payloads import nvtx, payload, push

ID, SIZE, MB = "NCCL communicator ID", "Message size [bytes]", 10**6


def call(name, fields=None, launches=False, stream=None):
    push(b"NCCL", name, fields or {})
    if launches:
        gpu.driver.cuLaunchKernel(*gpu.launch_arguments(1, stream, b"ncclDevKernel_Generic"))
    nvtx.pop_in(b"NCCL")


def exchange():
    call("ncclGroupStart")
    call("ncclSend", {ID: 4, SIZE: 3 * MB})
    call("ncclRecv", {ID: 4, SIZE: 2 * MB})
    call("ncclGroupEnd", launches=True)


for function in (call, exchange):
    function.__code__ = function.__code__.replace(co_filename="/site-packages/nccl.py")
gpu.attach()
for made in (
    {ID: 4, "No. of ranks": 4},
    {ID: 1, "No. of ranks": 1},
    {ID: 9, f"Parent {ID}": 4, "No. of ranks": 4},
):
    push(b"NCCL", "ncclCommInitRank", {})
    nvtx.pop_payload(b"NCCL", payload(b"NCCL", made))
for _ in range(2):
    call("ncclAllReduce", {ID: 4, SIZE: 100 * MB}, True)  # all-reduce
call("ncclAllGather", {ID: 4, SIZE: 10 * MB}, True)  # all-gather
call("ncclBroadcast", {ID: 4, SIZE: 20 * MB}, True)  # broadcast
exchange()  # group
call("ncclAllReduce", {ID: 1, SIZE: 7 * MB})  # alone
for each in (4, 9):
    call("ncclAllReduce", {ID: each, SIZE: 8 * MB}, True)  # split
stream = gpu.new_stream()
graph = gpu.capture(stream, lambda: call("ncclAllReduce", {ID: 4, SIZE: 4 * MB}, True, stream))  # captured
for _ in range(5):
    gpu.replay(graph, stream)
gpu.synchronise()
