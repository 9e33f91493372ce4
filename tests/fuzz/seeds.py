"""usage: seeds.py FOLDER LIBRARY. Writes each fuzzer's first inputs, from the repository's samples."""

import gzip
import json
import shutil
import sys
from itertools import accumulate
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
SAMPLES = TESTS / "samples"
KEPT_ROWS = 24
TRACE_HEADER_BYTES = 96
QUERIES = [
    "from=-5m&to=2036-01-31T12:00:00.5%2B01:00&format=json",
    "from=1790000000.25&to=2036-01-31&label=gpu%3DGPU-1&match=at::(mm|add).*&exclude=%5BGPU%5D&range=step+%23",
    "format=pprof&metric=host-time&frames=python&group-by=pid&match=^[a-z_]{2,8}$",
    "from=1790000000000&to=1890000000000&frames=all&within=label%3Dpid%3D1%26from%3D-1h30m",
]
OPTIONS = ["500ms", "1h 30min", "1.5e3 us", "64MiB", "2.5%", "10", "rank=0,note=a\\,b", "unix:///run/socket"]
OPTIONS += ["https://user:secret@[::1]:4242/v1/deltas?a#b", "pyroscope+http://localhost/?name=job&tenant=a"]


def rows_of(table, rows):
    return {
        key: [column[row] for row in rows] if isinstance(column, list) else column
        for key, column in table.items()
    }


def thinned(profile):
    """A few samples of each kind, without their native frames. A whole recording would make each run slow."""
    strings, frames, stacks = profile["strings"], profile["frames"], profile["stacks"]
    count = len(profile["samples"]["stack"])
    rankings = [
        sorted(range(count), key=metric["value"].__getitem__) for metric in profile["metrics"].values()
    ]
    rows = sorted({row for ranking in rankings for row in ranking[-KEPT_ROWS // len(rankings) :]})
    new_strings, new_frames, new_stacks = {}, {}, {}

    def string(old):
        return new_strings.setdefault(strings[old][-40:], len(new_strings))

    def stack(old):
        if not old:
            return 0
        parent, frame = stack(stacks["parent"][old - 1]), stacks["frame"][old - 1]
        if strings[frames["kind"][frame]] == "native":
            return parent
        return new_stacks.setdefault(
            (parent, new_frames.setdefault(frame, len(new_frames))), len(new_stacks) + 1
        )

    samples = rows_of(profile["samples"], rows)
    samples["stack"] = [stack(old) for old in samples["stack"]]
    frames = rows_of(frames, new_frames)
    durations = profile["durations"]
    ends = list(accumulate(durations["bins_used"], initial=0))
    bins = {key: durations.pop(key) for key in ("bin", "bin_count")}
    return profile | {
        "samples": samples,
        "stacks": dict(zip(("parent", "frame"), zip(*new_stacks))),
        "frames": frames | {key: [string(old) for old in frames[key]] for key in ("kind", "name", "file")},
        "label_sets": [
            [new_strings.setdefault(strings[old], len(new_strings)) for old in labels]
            for labels in profile["label_sets"]
        ],
        "strings": list(new_strings),
        "metrics": {name: rows_of(metric, rows) for name, metric in profile["metrics"].items()},
        "durations": rows_of(durations, rows)
        | rows_of(bins, [at for row in rows for at in range(*ends[row : row + 2])]),
        "series": {
            name: rows_of(series, range(len(series["value"]))[-KEPT_ROWS:])
            for name, series in profile["series"].items()
        },
    }


def records_of(trace):
    records, at = b"", TRACE_HEADER_BYTES
    while at < len(trace):
        end = at + 4 + int.from_bytes(trace[at : at + 4], "big")
        records, at = records + gzip.decompress(trace[at + 4 : end]), end
    return records


def with_savings(text):
    windows = text.decode().replace("\n", "\r\n").encode("utf-16")
    return [text, windows, gzip.compress(text, mtime=0)]


def seeds(library):
    recordings = [SAMPLES / "profile-v1-whole-run.json", TESTS / "profiles/synchronise-h100.json"]
    recordings += [TESTS / "profiles/straggler-gpu-h100.json", SAMPLES / "profile-v1-memory.json"]
    recordings.append(SAMPLES / "profile-v1-stuck.json")
    profiles = [
        json.dumps(thinned(json.loads(path.read_text())), separators=",:").encode() for path in recordings
    ]
    with_modules = json.loads(gzip.decompress((TESTS / "profiles/jobs/llama-modules.json.gz").read_bytes()))
    profiles.append(json.dumps(thinned(with_modules), separators=",:").encode())
    profiles += [(SAMPLES / name).read_bytes() for name in ("profile-v1.json", "profile-v1-folded.json")]
    delta, trace = ((SAMPLES / name).read_bytes() for name in ("delta-v1.json", "trace-v1.trace"))
    code = compile(Path(__file__).read_text(), "", "exec")
    functions = [each for each in code.co_consts if isinstance(each, type(code))]
    return {
        "delta": with_savings(delta) + profiles,
        "elf": [library.read_bytes()],
        "folded": [
            (SAMPLES / "profile-v1.folded").read_bytes(),
            *with_savings(b"# a\n\nf (a.py:1);g\t1.5e-3\n 13"),
        ],
        "line_table": [function.co_linetable for function in functions],
        "options": [text.encode() for text in OPTIONS],
        "profile": profiles + with_savings(profiles[-1]),
        "query": [text.encode() for text in QUERIES],
        "trace": [trace, gzip.compress(trace * 2, mtime=0), records_of(trace)],
    }


def main(folder, library):
    shutil.rmtree(folder, ignore_errors=True)
    for target, inputs in seeds(library).items():
        (folder / target).mkdir(parents=True)
        for number, content in enumerate(inputs):
            (folder / target / str(number)).write_bytes(content)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
