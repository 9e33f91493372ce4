"""K-means with CuPy, in scikit-learn's style. It counts its clusters' members on the host.

usage: kmeans.py [--fix]
"""

import collections
import sys
import time

import cupy

ITERATIONS, WARM_UP = 60, 5


class KMeans:
    def __init__(self, clusters):
        self.clusters = clusters

    def assign(self, points):
        distances = (self.centres**2).sum(axis=1) - 2 * points @ self.centres.T
        return distances.argmin(axis=1)

    def count(self, labels):
        if "--fix" in sys.argv:
            return cupy.bincount(labels, minlength=self.clusters)
        members = collections.Counter(labels.get().tolist())  # planted
        return cupy.array([members[cluster] for cluster in range(self.clusters)])

    def fit(self, points):
        self.centres = points[: self.clusters].copy()
        for iteration in range(ITERATIONS):
            if iteration == WARM_UP:
                cupy.cuda.Device().synchronize()
                start = time.perf_counter()
            labels = self.assign(points)
            belongs = (labels[:, None] == cupy.arange(self.clusters)).astype(cupy.float32)
            counts = cupy.maximum(self.count(labels), 1).astype(cupy.float32)
            self.centres = belongs.T @ points / counts[:, None]
        cupy.cuda.Device().synchronize()
        print(f"{(time.perf_counter() - start) / (ITERATIONS - WARM_UP) * 1e3:.2f} ms/step")


if __name__ == "__main__":
    KMeans(1024).fit(cupy.random.default_rng(0).random((500_000, 256), dtype=cupy.float32))
