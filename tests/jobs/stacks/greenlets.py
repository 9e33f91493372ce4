import gpu
import greenlet


def through_c(depth, then):
    return next(map(through_c, [depth - 1], [then])) if depth else then()


def take_turns():
    for _ in range(20):
        gpu.spin(0.001)
        hub.switch()


def shallow():
    try:
        through_c(1, take_turns)  # shallow
    finally:
        gpu.spin(0.001)  # killed


def deep():
    through_c(20, take_turns)  # deep


gpu.attach()
hub = greenlet.getcurrent()
tasks = [greenlet.greenlet(run) for run in 10 * [shallow] + 5 * [deep]]
for _ in range(20):
    for task in tasks:
        task.switch()
    gpu.spin(0.001)  # hub
for task in tasks:
    task.throw()
gpu.synchronise()
print([task.dead for task in tasks])
