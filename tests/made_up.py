"""Profiles that no GPU recorded, for cases that a real one cannot be made to hold."""

import json
from dataclasses import dataclass, field

BASE_S = 1_790_000_000 // 64 * 64  # a multiple of every width used
HOSTILE = [
    "</script><img src=x onerror=\"document.title='taken'\">",
    "<!--<script>",
    "semi;colon",
    "new\nline 7",
    "\x1b[2J\x1b]0;taken\x07",
    "bidi\u202egnp",
    "__proto__",
    "\"quoted\\' &amp; ${x} %s%n",
]


@dataclass
class Work:
    """A frame is (kind, name, file, line), or a text: "file.py:function:line", or else a kernel's name."""

    stack: list
    ns: int
    calls: int = 1
    size: int = 0
    start_ms: int = 0
    width_ms: int = 250
    labels: dict = field(default_factory=dict)
    coverage: float = 1


def frame_of(frame):
    if not isinstance(frame, str):
        return frame
    if ".py:" not in frame:
        return ("kernel", frame, "", 0)
    file, function, line = frame.split(":")
    return ("python", function, file, int(line))


def columns(names, rows):
    return {name: [row[i] for row in rows] for i, name in enumerate(names.split())}


def write_profile(path, work, losses=None, **process):
    strings, frames, stacks, label_sets, buckets = {}, {}, {}, {}, {}

    def number(table, key):
        return table.setdefault(key, len(table))

    process = {
        "id": path.name.encode(errors="replace").decode(),
        "run": "run",
        "host": "host",
        "command": "job.py",
        "pid": 1,
    } | process
    samples, durations = [], []
    for each in work:
        stack = 0
        for kind, name, file, line in map(frame_of, each.stack):
            frame = number(frames, (*(number(strings, text) for text in (kind, name, file)), line))
            stack = 1 + number(stacks, (stack, frame))
        labels = {"process": process["id"]} | each.labels
        label_set = tuple(
            number(strings, text) for pair in labels.items() if pair[1] is not None for text in pair
        )
        samples.append(
            (
                number(buckets, (each.start_ms, each.width_ms, each.coverage)),
                stack,
                number(label_sets, label_set),
            )
        )
        mean = each.ns // each.calls
        durations.append((mean, mean, float(mean * each.ns), 1, mean.bit_length(), each.calls))
    length_ns = max((each.start_ms + each.width_ms for each in work), default=250) * 10**6
    metrics = {"gpu-time": ("ns", "ns"), "count": ("1", "calls"), "bytes": ("bytes", "size")}
    profile = {
        "format": "cuflame-profile",
        "version": 1,
        "base_s": BASE_S,
        "processes": [
            {"start_ns": 0, "end_ns": length_ns, "recorded_ns": length_ns, "complete": True} | process
        ],
        "gpus": [],
        "losses": losses or {},
        "strings": list(strings),
        "frames": columns("kind name file line", frames),
        "stacks": columns("parent frame", stacks),
        "label_sets": list(label_sets),
        "buckets": columns("start_ms width_ms coverage", buckets),
        "samples": columns("bucket stack labels", samples),
        "metrics": {
            name: {"unit": unit, "value": [getattr(each, key) for each in work]}
            for name, (unit, key) in metrics.items()
        },
        "durations": columns("min max sum_of_squares bins_used bin bin_count", durations),
        "series": {},
    }
    path.write_text(json.dumps(profile))
    return path


def write_estimated(path, recorded, coverage, from_s=0, scale=1):
    """A recorded profile, with this coverage from a second on. `scale` inflates busy and exposed time."""
    profile = json.loads(recorded.read_text())
    buckets = profile["buckets"]
    start_ms = min(process["start_ns"] for process in profile["processes"]) // (250 * 10**6) * 250
    buckets["coverage"] = [
        coverage if width and start + width > start_ms + from_s * 1000 else 1
        for start, width in zip(buckets["start_ms"], buckets["width_ms"])
    ]
    for name in {"busy", "states"} & profile["series"].keys():
        profile["series"][name]["value"] = [ns * scale for ns in profile["series"][name]["value"]]
    path.write_text(json.dumps(profile))
    return path


def write_half_estimated(path):
    """A second of 100 exact launches, and then one of 900 of which 18 were recorded: 11.8% in all."""
    exact = Work(["job.py:warm:1", "fill"], 10**8, 100, width_ms=1000, labels={"task": "warm"})
    scaled = Work(["job.py:step:2", "gemm"], 9 * 10**8, 900, 0, 1000, 1000, {"task": "step"}, 1 / 50)
    return write_profile(path, [exact, scaled])


def notice(share, side=""):
    about = side and f" ({side})"
    return f"Estimated{about}: at least {share} of launches were recorded, and the figures are scaled up."


def write_hostile(path):
    """Each hostile text is a function, a file, a kernel, a label's key and its value, for 1 ms."""
    work = [
        Work([("python", text, f"/src/{text}", 1), text], 10**6, labels={"task": text, text: "key"})
        for text in HOSTILE
    ]
    return write_profile(path, work, command=HOSTILE[0], host=HOSTILE[0] + HOSTILE[4], complete=False)


def random_work(chance, count):
    """With recursion, stacks that end within others, zeros, nested buckets, and labels that some lack."""
    callers = [f"job.py:{name}:{line}" for name in "fg" for line in (2, 9, 10)] + [
        "/site-packages/lib/nn.py:forward:5",
        "/site-packages/lib/nn.py:wrapper:6",
        ("native", "at::_ops::mm::call(int)", "/lib/libtorch.so", 0),
        ("native", "PyEval", "/lib/libpython3.so", 0),
        ("call", "cuLaunchKernel", "", 0),
        "gemm<int>",
    ]
    leaves = ["gemm<int>", "gemm<float>", "relu", ("copy", "memcpy HtoD", "", 0), ("memset", "memset", "", 0)]
    work = []
    for _ in range(count):
        leaf, calls, width = (
            chance.choice(leaves),
            chance.randint(1, 9),
            250 << chance.choice([0, 0, 0, 1, 2]),
        )
        labels = {key: chance.choice("abc") for key in ("task", "rank") if chance.random() < 0.8}
        stack = [*chance.choices(callers, k=chance.randrange(6)), leaf]
        ns, size = calls * chance.choice([0, 1, 900, 10**6, 10**9]), 0 if isinstance(leaf, str) else 4096
        work.append(Work(stack, ns, calls, size, chance.randrange(8000 // width) * width, width, labels))
    return work
