"""How fast the viewer draws and zooms, how large a report is, and how fast profiles merge. Needs no GPU.

Each figure stands beside its target and a yardstick from the same run. It fails if a target is missed.
"""

import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from chromium import chromium, in_page
from harness import DEMO, WHOLE_RUN, cuflame
from made_up import Work, write_profile
from viewer_page import ViewerPage

STACKS, PROFILES, ROUNDS = 100_000, 1000, 5


def program_like(path):
    """A call tree that forks as it goes, 12 to 40 deep, with skewed times, in 64 buckets."""
    chance = random.Random(1)
    stacks = [("job.py:main:1",)]
    leaves = set()
    while len(leaves) < STACKS:
        base = chance.choice(stacks)
        stack = base[: max(1, len(base) - int(chance.expovariate(0.25)))]
        while len(stack) < 11 or (len(stack) < 39 and chance.random() < 0.75):
            file = f"{chance.choice(['', '/site-packages/'])}module{chance.randrange(30)}.py"
            stack += (f"{file}:function{chance.randrange(10)}:{chance.randrange(1, 9)}",)
        stacks.append(stack)
        leaves.add((*stack, f"kernel{chance.randrange(500)}"))
    work = [
        Work(leaf, int(1000 * chance.paretovariate(1.5)), start_ms=250 * chance.randrange(64))
        for leaf in sorted(leaves)
    ]
    return write_profile(path, work)


def unshared(path):
    """The hardest kind: 20 frames picked by chance, so that stacks share next to nothing."""
    chance = random.Random(1)
    names = [f"function{number}" for number in range(12)]
    path.write_text(
        "".join(f"{';'.join(chance.choices(names, k=20))} {chance.randint(1, 99)}\n" for _ in range(STACKS))
    )
    return path


def time_page(page, profile, report):
    """Milliseconds to draw, to zoom, and for the rest to follow. Each round loads the page anew."""
    cuflame("export", profile, "-o", report)
    draws, zooms = [], []
    chance = random.Random(1)
    for _ in range(ROUNDS):
        page.open(report.as_uri())
        time.sleep(0.5)
        draws.append(page.driver.execute_script("return window.paintedAt"))
        corner = page.find_all("#flame-canvas")[0].rect
        for depth in (1, 2, 4, 6, 0):
            x = corner["x"] + chance.random() * corner["width"]
            zooms.append(page.driver.execute_async_script(in_page("zoom"), x, corner["y"] + 20 * depth + 10))
            time.sleep(0.1)
        assert "zoom" not in page.driver.current_url
    return draws, *zip(*zooms)


def time_merge(folder):
    """Seconds for each way of naming the profiles, and for Python's json module only to parse them."""
    text = WHOLE_RUN.read_text()
    process = json.loads(text)["processes"][0]["id"]
    paths = [folder / f"cuflame-{process}{number}.json" for number in range(PROFILES)]
    for number, path in enumerate(paths):
        path.write_text(text.replace(process, f"{process}{number}"))
    kernels = json.loads(cuflame("summary", WHOLE_RUN, "--json").stdout)["totals"]["kernels"]
    assert json.loads(cuflame("summary", folder, "--json").stdout)["totals"]["kernels"] == PROFILES * kernels

    def seconds(function):
        start = time.perf_counter()
        function()
        return time.perf_counter() - start

    jobs = {
        "parse": lambda: all(json.loads(path.read_bytes()) for path in paths),
        "the files, into a summary": lambda: cuflame("summary", *paths),
        "their folder, into a report": lambda: cuflame("export", folder, "-o", folder / "all.html"),
    }
    return {name: statistics.median(seconds(job) for _ in range(3)) for name, job in jobs.items()}


def show(name, figure, target, unit, yardstick=""):
    print(f"{name:58}{figure:8.2f} {unit:3}{figure / target:6.0%} of the target  {yardstick}")
    return figure < target


def show_page(times, small_times, shape, report):
    print(
        f"{STACKS:,} stacks, {shape.replace('_', '-')}, in a report of {report.stat().st_size / 1e6:.1f} MB"
    )
    met = []
    for name, target, each, small in zip(("draw", "zoom"), (1000, 50), times, small_times):
        median = statistics.median(each)
        yardstick = f"{median / statistics.median(small):.1f} times a small report's"
        met.append(
            show(f"  {name}: median of {len(each)}, at most {max(each):.0f}", median, target, "ms", yardstick)
        )
    print(f"  the strip and the tables have followed a zoom after {statistics.median(times[2]):.0f} ms")
    return met


def main():
    met = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        report = folder / "report.html"
        with chromium(1400, 1000) as driver:
            driver.execute_cdp_cmd(
                "Page.addScriptToEvaluateOnNewDocument",
                {"source": f"(function () {{ {in_page('watchFirstPaint')} }})()"},
            )
            page = ViewerPage(driver)
            small = time_page(page, DEMO, report)
            for make in (program_like, unshared):
                met += show_page(
                    time_page(page, make(folder / "input"), report), small, make.__name__, report
                )
        cuflame("export", WHOLE_RUN, "-o", report)
        met.append(show("the report of torch_jobs.py", report.stat().st_size / 1e6, 2, "MB"))
        (folder / "many").mkdir()
        merges = time_merge(folder / "many")
        parse = merges.pop("parse")
        for how, seconds in merges.items():
            met.append(
                show(
                    f"merging {PROFILES:,} such: {how}",
                    seconds,
                    10,
                    "s",
                    f"{seconds / parse:.1f} times Python's parsing alone",
                )
            )
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
