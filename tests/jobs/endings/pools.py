import concurrent.futures
import multiprocessing

import gpu


def task(number):
    gpu.attach()
    for _ in range(number):
        gpu.spin(0.001)
    gpu.synchronise()
    return number


fork = multiprocessing.get_context("fork")
pool = fork.Pool(1, maxtasksperchild=1)
print(pool.map(task, [1, 2], 1))
pool.close()
pool.join()
with concurrent.futures.ProcessPoolExecutor(1, fork) as executor:
    print(list(executor.map(task, [4, 8])))
task(16)
with fork.Pool(2) as pool:  # which ends its workers by SIGTERM
    print(pool.map(abs, range(-5, 0)))
task(32)
