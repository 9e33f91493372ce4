"""A sender of made-up deltas, fast enough to load a server."""

import gzip
import json
import random
import tempfile
from pathlib import Path

from made_up import BASE_S, Work, write_profile

PACK_FROM_BYTES = 16 << 10
VARIANTS = 7


def stack_of(number):
    callers = [f"train.py:main:{40 + number % 3}", f"model.py:block{number % 8}:{number % 5 + 1}"]
    library = [f"/site-packages/torch/nn/layer{number % 11}.py:forward:{depth + 1}" for depth in range(6)]
    operation = (
        "native",
        f"at::_ops::operation{number % 40}::call(at::Tensor const&)",
        "/lib/libtorch.so",
        0,
    )
    leaf = [operation, ("call", "cudaLaunchKernel", "", 0), f"kernel{number % 50}<float, {number}>"]
    return [*callers, f"model.py:step:{number + 1}", *library, *leaf]


class Sender:
    """Each delta is a second long, has every stack once, and is one of a few that differ in their times."""

    def __init__(self, rank, stacks=200, variants=VARIANTS, **process):
        self.name = f"sender{rank}"
        self.sequence = 0
        self.totals_ns, self.ends = [], []
        labels = {"rank": str(rank), "host": f"node{rank // 8}", "gpu": f"GPU-{rank:08x}", "thread": "python"}
        chance = random.Random(rank)
        with tempfile.TemporaryDirectory() as folder:
            for _ in range(variants):
                work = [
                    Work(stack_of(n), 4 * chance.randrange(10**3, 10**6), 4, 0, n % 4 * 250, labels=labels)
                    for n in range(stacks)
                ]
                profile = json.loads(write_profile(Path(folder, self.name), work, pid=rank + 1).read_text())
                profile["processes"][0] |= {"end_ns": 10**9, "recorded_ns": 10**9} | process
                del profile["base_s"]
                self.totals_ns.append(sum(each.ns for each in work))
                self.ends.append(json.dumps(profile, separators=(",", ":"))[1:].encode())

    def total_ns(self, seconds):
        return sum(self.totals_ns[second % len(self.ends)] for second in seconds)

    def delta(self, second, base_s=BASE_S):
        """The next one, for that second after the base."""
        self.sequence += 1
        start = f'{{"sender":"{self.name}","sequence":{self.sequence},"base_s":{base_s + second},'
        body = start.encode() + self.ends[second % len(self.ends)]
        return gzip.compress(body, 1) if len(body) >= PACK_FROM_BYTES else body
