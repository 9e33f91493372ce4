import threading

import gpu


def launch(depth, arguments):
    return launch(depth - 1, arguments) if depth else gpu.driver.cuLaunchKernel(*arguments)


def keep_launching():
    gpu.call("cuCtxSetCurrent", gpu.context)
    arguments = gpu.launch_arguments(0.001, gpu.new_stream())
    ready.wait()
    for turn in range(1 << 30):
        launch(turn % 200, arguments)


gpu.attach()
for _ in range(100):
    gpu.spin(0.001)  # beforehand
gpu.synchronise()
ready = threading.Barrier(5)
for _ in range(4):
    threading.Thread(target=keep_launching, daemon=True).start()
ready.wait()
threading.Event().wait(0.05)
print("exiting")
raise SystemExit(7)
