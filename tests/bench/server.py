"""Loads `cuflame serve` with made-up deltas, on two cores that the senders share with it."""

import argparse
import asyncio
import json
import os
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from chromium import chromium
from harness import MIB, wait_for
from made_up import BASE_S
from made_up_sender import Sender
from serving import Server
from viewer_page import ViewerPage

QUERIES = {name: f"/v1/export?format={name}" for name in ("folded", "pprof", "speedscope", "json", "html")}
QUERIES["live page"] = "/data?frames=default"


def processor_s(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def verdict(server, expected_ns):
    total_ns = server.total()
    return "exact" if total_ns == expected_ns else f"WRONG by {total_ns - expected_ns} ns"


async def send_each_second(server, sender, start, seconds, waits, refusals):
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    for second in range(seconds):
        await asyncio.sleep(start + second - time.time())
        body = sender.delta(second, int(start) - 1)
        while True:
            writer.write(b"POST /v1/deltas HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
            head = await reader.readuntil(b"\r\n\r\n")
            if head.startswith(b"HTTP/1.1 204"):
                break
            refusals.append(await reader.readline())
            await asyncio.sleep(2)
        waits.append(time.time() - start - second)
    writer.close()


def steady(folder, senders, seconds, with_queries):
    """In real time. A wait counts from when the delta was due."""
    fleet = [Sender(rank, variants=2) for rank in range(senders)]
    waits, refusals, memory, disk, answered = [], [], [], [], []
    done = threading.Event()

    def keep_asking():
        while with_queries and not done.is_set():
            start = time.monotonic()
            server.export(format="html")
            answered.append(time.monotonic() - start)

    async def watch():
        for _ in range(seconds * 2):
            await asyncio.sleep(0.5)
            memory.append(server.memory_bytes() / MIB)
            disk.append(server.disk_bytes() / MIB)

    async def run():
        start = int(time.time()) + 1
        starts = [start + rank / senders for rank in range(senders)]
        sending = [send_each_second(server, *each, seconds, waits, refusals) for each in zip(fleet, starts)]
        await asyncio.gather(watch(), *sending)

    with Server(folder, "--max-disk", "256MiB") as server, ThreadPoolExecutor() as pool:
        asking = [pool.submit(keep_asking) for _ in range(2)]
        asyncio.run(run())
        cores = processor_s(server) / seconds
        done.set()
        for each in asking:
            each.result()
        totals = verdict(server, sum(sender.total_ns(range(seconds)) for sender in fleet))
    waits.sort()
    quarters = [memory[len(memory) * n // 4 : len(memory) * (n + 1) // 4] for n in range(4)]
    print(f"{senders} senders for {seconds} s{', with two readers asking without pause' * with_queries}")
    print(
        f"  totals {totals}; {len(refusals)} times 503; {cores:.2f} cores; at most {max(disk):.0f} of 256 MiB"
    )
    median_ms, high_ms = (1e3 * waits[len(waits) * percent // 100] for percent in (50, 99))
    print(f"  answered in {median_ms:.0f} ms; 99% in {high_ms:.0f} ms")
    print(f"  most memory in each quarter: {', '.join(f'{max(each):.0f}' for each in quarters)} MiB")
    if with_queries:
        print(f"  {len(answered)} queries, the slowest {max(answered):.1f} s")


def history(folder, senders, stacks, seconds):
    """Posts it as fast as it is taken. Returns the figures, by name."""
    fleet = [Sender(rank, stacks, variants=2) for rank in range(senders)]

    def send(second, part):
        for sender in fleet[part :: len(connections)]:
            server.post(sender.delta(second), connections[part])

    with Server(folder) as server, ThreadPoolExecutor(8) as pool:
        connections = [server.connect() for _ in range(8)]
        for second in range(seconds):
            list(pool.map(send, [second] * 8, range(8)))
        wait_for(lambda: not server.metrics()["server_inbox_bytes"])
        figures = {"ingest, s": processor_s(server), "ingest, MiB": server.memory_bytes("VmHWM") / MIB}
        server.fold()
        inner = range(seconds // 97, seconds - seconds // 89)
        queries = QUERIES | {
            "cut, folded": f"/v1/export?from={BASE_S + inner.start}&to={BASE_S + inner.stop}"
        }
        queries["cut, html"] = queries["cut, folded"] + "&format=html"
        for name, path in queries.items():
            times = []
            for _ in range(3):
                start = time.monotonic()
                assert server.ask(path).status == 200
                times.append(time.monotonic() - start)
            figures[f"{name}, s"] = statistics.median(times)
        figures["queries, MiB"] = server.memory_bytes("VmHWM") / MIB
        figures["disk, MiB"] = server.disk_bytes() / MIB
        assert verdict(server, sum(sender.total_ns(range(seconds)) for sender in fleet)) == "exact"
    return figures


def scaling(folder, seconds):
    sizes = {"usual": (16, 200, seconds), "senders": (160, 200, seconds), "stacks": (16, 2000, seconds)}
    sizes["time"] = (16, 200, 10 * seconds)
    results = {name: history(folder / name, *size) for name, size in sizes.items()}
    print(f"16 senders of 200 stacks for {seconds} s, and ten times each of those; all totals exact")
    print(f"{'':16}" + "".join(f"{name:>18}" for name in results))
    for figure, usual in results["usual"].items():
        cells = [f"{each[figure]:.2f} ({each[figure] / usual:.1f}x)" for each in results.values()]
        print(f"{figure:16}" + "".join(f"{cell:>18}" for cell in cells), flush=True)


def listing(folder, jobs):
    """Each job has a process with a minute of history."""
    with Server(folder) as server, chromium(1400, 1000) as driver:
        for number in range(jobs):
            sender = Sender(number, variants=1, run=f"run{number}", command=f"job{number}.py")
            for second in range(60):
                server.post(sender.delta(second, int(time.time()) // 3600 * 3600 - 3600))
        for when in ("as it has arrived", "after a restart"):
            times = []
            wait_for(lambda: len(json.loads(server.ask("/v1/jobs").body)["jobs"]) == jobs)
            for _ in range(7):
                start = time.monotonic()
                rows = len(ViewerPage(driver).open(server.url).find_all("#job-rows tr"))
                times.append(time.monotonic() - start)
                assert rows == jobs
            print(f"{jobs} jobs, {when}: open in {statistics.median(times):.2f} s, at most {max(times):.2f}")
            driver.get("about:blank")
            server.stop()
            server.start()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["steady", "queried", "scaling", "list"])
    parser.add_argument("--seconds", type=int, default=360, help="ten times the default is an hour")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as name:
        if arguments.part in (None, "steady"):
            steady(Path(name, "steady"), 200, arguments.seconds, False)
        if arguments.part in (None, "queried"):
            steady(Path(name, "queried"), 200, arguments.seconds // 3, True)
        if arguments.part in (None, "list"):
            listing(Path(name, "list"), 200)
        if arguments.part in (None, "scaling"):
            scaling(Path(name), arguments.seconds)


if __name__ == "__main__":
    main()
