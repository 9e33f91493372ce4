import multiprocessing

import gpu
from given import method


def task(_):
    gpu.attach()
    gpu.spin(1)
    gpu.synchronise()


if __name__ == "__main__":
    pool = multiprocessing.get_context(method).Pool(2)
    pool.map(task, range(20))
    pool.close()
    pool.join()
