"""Real Ray with worker processes. These tests run in an environment that has Ray."""

import collections
import json
import sys
from pathlib import Path

import pytest
from harness import CUFLAME, TESTS, Recording, cuflame, need, parse_folded
from isolation import run_isolated

pytestmark = pytest.mark.full


class Job:
    def __init__(self, cuda, name):
        need("ray")
        here = Path(__file__).parent
        env = cuda.environment(CUFLAME_TEST_PROGRAM=CUFLAME)
        env["PYTHONPATH"] += f":{TESTS}:{here}"
        self.process = run_isolated([sys.executable, here / "ray_jobs.py", name], env, cwd=cuda.folder)
        self.found = json.loads((cuda.folder / "found.json").read_text())
        self.pushed = cuda.folder / "pushed.json"
        cuflame("export", *(cuda.folder / "pushed").iterdir(), "-o", self.pushed)

    def kernels(self, key, source=None):
        """The count of each kernel with each value of the label."""
        folded = cuflame("export", source or self.pushed, "--metric", "count", "--group-by", key).stdout
        counts = collections.Counter()
        for stack, count in parse_folded(folded).items():
            counts[stack[-1].removeprefix("[GPU] "), stack[0].partition("=")[2] or None] += count
        return dict(counts)

    def values(self, key):
        """Each kernel's one value of the label."""
        pairs = list(self.kernels(key))
        assert len(dict(pairs)) == len(pairs), pairs
        return dict(pairs)

    def assert_whole(self):
        assert "cuflame:" not in self.process.stdout + self.process.stderr
        Recording(self.pushed).assert_nothing_lost()


def test_tasks_are_labelled_by_function_in_a_reused_worker(cuda):
    job = Job(cuda, "tasks")
    assert len(set(job.found["pids"])) == 1
    assert job.found["items"] == [0, 1, 2, 3]
    assert "as it should" in job.found["error"]
    assert job.kernels("task") == {
        ("blur", "blur"): 9,
        ("sharpen", "sharpen"): 5,
        ("fail", "fail"): 1,
        ("argument", None): 1,
        ("stream", "stream"): 4,
    }
    unphased = dict.fromkeys(["blur", "fail", "argument"])
    assert job.values("phase") == {"sharpen": "edges", "stream": "streaming"} | unphased
    assert set(job.values("team").values()) == {"vision"}
    assert sorted(count for (name, _), count in job.kernels("worker").items() if name == "blur") == [3, 6]
    # The two workers did not overlap in time, and yet are one run.
    assert job.kernels("task", cuda.folder / "saved") == job.kernels("task")
    job.assert_whole()


def test_actors_are_labelled_by_class_and_method(cuda):
    job = Job(cuda, "actors")
    assert job.found["items"] == [[0, 1], [0, 1, 2, 3, 4]]
    assert job.kernels("task") == {
        ("plain_init", "__init__"): 2,
        ("plain_step", "step"): 6,
        ("plain_thread", "step"): 2,
        ("plain_static", "static"): 1,
        ("plain_items", "items"): 2,
        ("threaded_left", "left"): 10,
        ("threaded_right", "right"): 10,
        ("awaiting_init", "__init__"): 1,
        ("awaiting_direct", "direct"): 5,
        ("awaiting_child", "through_child"): 5,
        ("awaiting_items", "items"): 5,
        ("awaiting_blocking", "blocking"): 1,
        ("awaiting_fiber", "__ray_call__"): 1,
    }
    actors, workers = job.values("actor"), job.values("worker")
    assert actors == {name: name.partition("_")[0].title() for name in actors}
    assert len({(actors[name], workers[name]) for name in actors}) == len(set(workers.values())) == 3
    assert workers["plain_thread"] == job.found["worker"][:12]
    job.assert_whole()


def test_nothing_of_cuda_is_loaded_until_a_task_starts_it(cuda):
    job = Job(cuda, "untouched")
    cpu, gpu = job.found["cpu"], job.found["gpu"]
    for moment in (cpu["hook"], cpu["before"], cpu["after"], gpu["hook"], gpu["before"]):
        assert (moment["libraries"], moment["threads"]) == ([], [])
    assert gpu["before"]["visible"]
    assert gpu["before"]["period"] == "200ms"
    assert gpu["after"]["libraries"] == ["libcuda.so", "libcupti", "libcurl"]
    threads = set(gpu["after"]["threads"]) - {"cuflame-beacon"}  # it starts once the first record has come
    assert threads == {"cuflame", "cuflame-files", "cuflame-host", "cuflame-push"}
    assert job.kernels("task") == {("late", "look"): 1}
    assert len(list((cuda.folder / "cuflame-out").glob("*.json"))) == 1
    job.assert_whole()


def test_what_each_end_of_an_actor_keeps(cuda):
    job = Job(cuda, "endings")
    whole = {"terminated", "exited", "stopped", "killed", "killed_later"}
    kernels = {name: count for (name, _), count in job.kernels("task").items()}
    if tuple(map(int, job.found["version"].split(".")[:2])) >= (2, 61) or "out_of_scope" in kernels:
        whole.add("out_of_scope")  # earlier releases may kill it
    whole |= {"shut_down"} & kernels.keys()  # it may exit in good order before it is killed
    assert kernels == dict.fromkeys(whole, 5)
    complete = {
        process["pid"] for process in Recording(job.pushed).summary["processes"] if process["complete"]
    }
    assert complete == {job.found["pids"][name] for name in whole}


def test_a_rank_counts_if_it_is_set_before_cuda_starts(cuda):
    job = Job(cuda, "ranks")
    assert job.kernels("rank") == {("placed_first", "3"): 1, ("started_first", None): 1}
    assert job.values("local_rank")["placed_first"] == "1"
    assert len(set(job.values("worker").values()) - {None}) == 2
    job.assert_whole()


def test_trouble_costs_one_warning_and_no_task(cuda):
    job = Job(cuda, "troubles")
    assert job.found.pop("none") == []
    causes = {"missing": "it is not installed", "tool": "names another tool", "url": "must begin with http"}
    for name, (warning,) in job.found.items():
        assert causes.pop(name) in warning
    assert not causes
    assert job.kernels("task") == {("none", "work"): 1}


def test_a_submitted_job_names_the_hook_in_its_yaml(cuda):
    need("aiohttp")  # for Ray's job server
    job = Job(cuda, "submitted")
    assert job.kernels("task") == {("blur", "blur"): 3, ("plain_init", "__init__"): 2}
    assert job.values("actor") == {"blur": None, "plain_init": "Plain"}
    job.assert_whole()
