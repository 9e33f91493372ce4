"""Ray drivers, for isolation.py to run: `ray_jobs.py NAME`. Each leaves `found.json` and `pushed/`.

Each place launches a kernel of its own name, so the name says what its labels must be.
"""

import asyncio
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import isolation
import ray
from destination import TOKEN, receiving
from harness import wait_for

import cuflame.ray

SHARE = {"num_cpus": 0, "num_gpus": 0.05}
STORE_BYTES = 80 << 20
ONLY_AT_THE_END = {"CUFLAME_PUSH_PERIOD": "60m"}


def launch(name, count=1):
    import gpu  # which loads the driver

    gpu.attach()
    for _ in range(count):
        gpu.spin(0.1, name=name.encode())
    gpu.synchronise()
    return os.getpid()


def in_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start()
    thread.join()


def task(function, **options):
    return ray.remote(**SHARE | options)(function)


def actor(cls, *arguments, **options):
    return ray.remote(**SHARE | options)(cls).remote(*arguments)


def run_on(handle, function):
    return ray.get(handle.__ray_call__.remote(lambda _: function()))


def wait_for_exit(pid):
    def has_ended():
        try:
            return "(zombie)" in Path(f"/proc/{pid}/status").read_text()
        except OSError:
            return True

    wait_for(has_ended)


def terminate(handle):
    pid = run_on(handle, os.getpid)
    handle.__ray_terminate__.remote()
    wait_for_exit(pid)


@contextmanager
def cluster(variables=None, base=None, **options):
    isolation.check()
    with receiving(Path("pushed")) as url:
        base = {"env_vars": {"CUFLAME_PUSH_TOKEN": TOKEN} | (variables or {})} | (base or {})
        environment = cuflame.ray.runtime_env(base, push=url, **options)
        ray.init(
            "local",
            num_cpus=1,
            num_gpus=1,
            object_store_memory=STORE_BYTES,
            include_dashboard=False,
            runtime_env=environment,
        )
        try:
            yield
        finally:
            ray.shutdown()


def blur():
    return launch("blur", 3)


def sharpen():
    with cuflame.label(phase="edges"):
        return launch("sharpen", 5)


def fail():
    launch("fail")
    raise KeyError("as it should")


def stream():
    with cuflame.label(phase="streaming"):
        for number in range(4):
            launch("stream")
            yield number


class Copied:
    """Unpickling it uses the GPU, as a tensor's does."""

    def __reduce__(self):
        return launch, ("argument",)


class Plain:
    def __init__(self):
        launch("plain_init", 2)

    def step(self):
        in_thread(launch, "plain_thread")
        return launch("plain_step", 3)

    @staticmethod
    def static():
        launch("plain_static")

    def items(self):
        for number in range(2):
            launch("plain_items")
            yield number


class Threaded:
    def __init__(self):
        self.both = threading.Barrier(2, timeout=60)

    def in_turn(self, name):
        for _ in range(10):
            self.both.wait()
            launch(name)

    def left(self):
        self.in_turn("threaded_left")

    def right(self):
        self.in_turn("threaded_right")


class Awaiting:
    def __init__(self):
        launch("awaiting_init")
        self.arrived = 0

    async def meet(self):
        """Returns once all three callers have come, so that their steps alternate."""
        self.arrived += 1
        goal = -(-self.arrived // 3) * 3
        while self.arrived < goal:
            await asyncio.sleep(0.001)

    async def direct(self):
        for _ in range(5):
            await self.meet()
            launch("awaiting_direct")

    async def through_child(self):
        for _ in range(5):
            await self.meet()
            await asyncio.create_task(asyncio.to_thread(launch, "awaiting_child"))

    async def items(self):
        for number in range(5):
            await self.meet()
            launch("awaiting_items")
            yield number

    def blocking(self):
        launch("awaiting_blocking")


def tasks():
    def reused(function):
        return task(function, num_cpus=1, max_calls=0)

    def ignore(_):
        return os.getpid()

    def end():
        cuflame.stop()
        return os.getpid()

    with cluster({"CUFLAME_LABEL": "team=vision"} | ONLY_AT_THE_END, output="saved"):
        wait_for_exit(ray.get(task(blur).remote()))  # by default a GPU task's worker ends with it
        found = {"pids": [ray.get(reused(each).remote()) for each in (blur, sharpen, blur)]}
        try:
            ray.get(reused(fail).remote())
        except KeyError as error:
            found["error"] = str(error)
        found["pids"].append(ray.get(reused(ignore).remote(Copied())))
        found["items"] = [ray.get(item) for item in reused(stream).remote()]
        found["pids"].append(ray.get(reused(end).remote()))
    return found


def actors():
    with cluster(ONLY_AT_THE_END):
        plain, threaded, awaiting = actor(Plain), actor(Threaded, max_concurrency=2), actor(Awaiting)
        streams = [plain.items.remote(), awaiting.items.remote()]
        calls = [plain.step, plain.step, plain.static, threaded.left, threaded.right]
        calls += [awaiting.direct, awaiting.through_child, awaiting.blocking]
        ray.get([call.remote() for call in calls])
        found = {
            "items": [[ray.get(item) for item in items] for items in streams],
            "worker": run_on(plain, lambda: ray.get_runtime_context().get_worker_id()),
        }
        run_on(awaiting, lambda: launch("awaiting_fiber"))  # Ray runs this on a stack of its own making
        for each in (plain, threaded, awaiting):
            terminate(each)
    return found


def loaded():
    maps = Path("/proc/self/maps").read_text()
    threads = [path.read_text().strip() for path in Path("/proc/self/task").glob("*/comm")]
    return {
        "libraries": [name for name in ("libcuda.so", "libcupti", "libcurl") if name in maps],
        "threads": sorted(name for name in threads if name.startswith("cuflame")),
        "period": os.environ.get("CUFLAME_PUSH_PERIOD"),
        "visible": os.environ.get("CUDA_VISIBLE_DEVICES"),
    }


def untouched():
    def users_hook():
        os.environ["IN_HOOK"] = json.dumps(loaded())

    def look(use_gpu):
        before = loaded()
        pid = launch("late") if use_gpu else None
        return {"hook": json.loads(os.environ["IN_HOOK"]), "before": before, "after": loaded(), "pid": pid}

    with cluster(base={"worker_process_setup_hook": users_hook}):
        found = {"cpu": ray.get(ray.remote(look).remote(False)), "gpu": ray.get(task(look).remote(True))}
        wait_for_exit(found["gpu"]["pid"])
    return found


class Launcher:
    def launch(self, name):
        return launch(name, 5)

    def leave(self):
        ray.actor.exit_actor()


def endings():
    def started(name, **options):
        handle = actor(Launcher, **options)
        pids[name] = ray.get(handle.launch.remote(name))
        return handle

    pids = {}
    with cluster(ONLY_AT_THE_END):
        terminate(started("terminated"))
        leaving = started("exited")
        leaving.leave.remote()
        started("out_of_scope")
        stopped = started("stopped")
        run_on(stopped, cuflame.stop)
        ray.kill(stopped)
        killed = started("killed")  # a handle that went out of scope could end it first
        ray.kill(killed)
        late = started("killed_later", runtime_env={"env_vars": {"CUFLAME_PUSH_PERIOD": "100ms"}})
        time.sleep(3)
        ray.kill(late)
        for pid in pids.values():
            wait_for_exit(pid)
        alive = started("shut_down")
    del alive
    return {"pids": pids, "version": ray.__version__}


def ranks():
    """As Ray Train does: one call sets the variables, and another starts the training's thread."""

    def place():
        os.environ.update(RANK="3", LOCAL_RANK="1", WORLD_SIZE="4")

    with cluster():
        early, late = actor(Launcher), actor(Launcher)
        run_on(early, place)
        run_on(early, lambda: in_thread(launch, "placed_first"))
        run_on(late, lambda: launch("none", 0))
        run_on(late, place)
        run_on(late, lambda: in_thread(launch, "started_first"))
        terminate(early)
        terminate(late)


def troubles():
    """Returns each worker's warnings."""

    def work(name):
        pid = launch(name)
        lines = Path(f"/proc/{pid}/fd/2").resolve().read_text().splitlines()
        return pid, [line for line in lines if line.startswith("cuflame:")]

    def warnings(name, **variables):
        pid, lines = ray.get(task(work, runtime_env={"env_vars": variables}).remote(name))
        wait_for_exit(pid)
        return lines

    Path("hidden").mkdir()
    Path("hidden/cuflame.py").write_text("raise ImportError('it is not installed')")
    with cluster():
        return {
            "none": warnings("none"),
            "missing": warnings(
                "missing", PYTHONPATH=f"{Path('hidden').resolve()}:{os.environ['PYTHONPATH']}"
            ),
            "tool": warnings("tool", CUDA_INJECTION64_PATH=str(Path("other.so").resolve())),
            "url": warnings("url", CUFLAME_PUSH="nonsense"),
        }


def submitted():
    """A cluster that outlives the job. Its processes end with the namespace."""
    isolation.check()
    command = [sys.executable, "-m", "ray.scripts.scripts"]
    subprocess.run([*command, "get-auth-token", "--generate"], capture_output=True)  # if this Ray has them
    resources = ["--num-cpus=1", "--num-gpus=1", f"--object-store-memory={STORE_BYTES}"]
    subprocess.run([*command, "start", "--head", "--disable-usage-stats", *resources], check=True)
    with receiving(Path("pushed")) as url:
        Path("job.yaml").write_text(
            "worker_process_setup_hook: cuflame.ray.setup\n"
            f"env_vars:\n  CUFLAME_PUSH: {url}\n  CUFLAME_PUSH_TOKEN: {TOKEN}\n"
        )
        options = ["--address=http://127.0.0.1:8265", "--runtime-env=job.yaml"]
        job = [sys.executable, __file__, "entry_point"]
        subprocess.run([*command, "job", "submit", *options, "--", *job], check=True)


def entry_point():
    isolation.check()
    wait_for_exit(ray.get(task(blur).remote()))
    terminate(actor(Plain))


if __name__ == "__main__":
    Path("found.json").write_text(json.dumps(globals()[sys.argv[1]]()))
