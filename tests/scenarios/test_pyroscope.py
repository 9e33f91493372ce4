"""Pushing to a stand-in for Pyroscope, which holds each request to the contract of its ingest API."""

import collections
import itertools
import re
import time
import urllib.parse

import pytest
from harness import BUILD, MS, cuflame, job_source
from receiver import Receiver, accept

JOB = job_source("pyroscope/plain")


class Pyroscope(Receiver):
    def read(self, body):
        return body

    def add(self, body):
        """Like the real one, it adds repeats too."""
        _, path, _, _ = self.requests[-1]
        route, _, query = path.partition("?")
        words = dict(urllib.parse.parse_qsl(query, strict_parsing=True, errors="strict"))
        application, tags = re.fullmatch(r"([\w.-]+)\.wall\{([^{}]*)\}", words["name"], re.ASCII).groups()
        tags = dict(re.fullmatch(r"([a-zA-Z]\w*)=([^=]+)", tag, re.ASCII).groups() for tag in tags.split(","))
        assert (route, words["format"], words["sampleRate"]) == ("/base/ingest", "folded", "1000000000")
        assert int(words["from"]) < int(words["until"])
        assert len(tags) <= 25
        assert not {"service_name", "profile_id"} & tags.keys()
        assert len(body) < 2_000_000
        lines = [line.rpartition(" ") for line in body.decode().splitlines()]
        assert max(map(len, body.splitlines())) < 65536
        stacks = {tuple(stack.split(";")): int(count) for stack, _, count in lines}
        self.deltas.append((application, tags, int(words["from"]), stacks))

    def stacks(self, application):
        parts = [collections.Counter(stacks) for name, _, _, stacks in self.deltas if name == application]
        return dict(sum(parts, collections.Counter()))


def push(cuda, pyroscope, source=JOB, query="?name=train&tenant=team-a", **variables):
    options = ["--push", f"pyroscope+{pyroscope.url}/base{query}", "--push-period", "1s"]
    return cuda.record_python(source, options=options, **variables)


def test_it_gets_each_time_under_a_name_of_its_own(cuda):
    with Pyroscope() as pyroscope:
        recording = push(cuda, pyroscope, CUFLAME_PUSH_TOKEN="s3cret", RANK=3, WORLD_SIZE=4)
    assert recording.warnings == []
    for application, metric in [("train", "gpu-time"), ("train-host", "host-time"), ("train-idle", "idle")]:
        assert pyroscope.stacks(application) == recording.stacks("--metric", metric) != {}
    assert {(each["X-Scope-OrgID"], each["Authorization"]) for _, _, each, _ in pyroscope.requests} == {
        ("team-a", "Bearer s3cret")
    }
    tags = [tags for name, tags, _, _ in pyroscope.deltas if name == "train"]
    assert {(each["rank"], each["estimated"], each["gpu"][:4]) for each in tags} == {("3", "false", "GPU-")}
    assert {(each.get("my_key"), each.get("x9")) for each in tags} == {
        (None, None),
        ("a_b__c_ é&%41_", "x" * 200),
    }
    series = [(name, str(tags), from_s) for name, tags, from_s, _ in pyroscope.deltas]
    assert len(set(series)) == len(series)
    assert len({from_s for _, _, from_s in series}) > 1


def test_long_stacks_and_many_labels_keep_their_time(stand_in):
    source = job_source("pyroscope/long_stacks")
    with Pyroscope() as pyroscope:
        recording = push(stand_in, pyroscope, source, "")
    stacks = pyroscope.stacks("cuflame")
    assert sum(stacks.values()) == recording.totals["kernel_ns"]
    (deep,) = [stack for stack in stacks if "[truncated]" in stack]
    assert (deep[0], deep[-1]) == ("job.py:<module>:8", "[GPU] spin")
    assert max(collections.Counter((name, from_s) for name, _, from_s, _ in pyroscope.deltas).values()) <= 66


@pytest.mark.parametrize(
    ("answer", "counts", "warning"),
    [
        (429, False, "will keep trying"),
        (503, False, "will keep trying"),
        (None, True, "it would count twice if sent again"),
        (504, True, "it would count twice if sent again"),
    ],
)
def test_it_is_sent_again_only_what_it_cannot_have_counted(stand_in, answer, counts, warning):
    calls = itertools.count()

    def behave(add, body):
        if next(calls) != 1:
            return accept(add, body)
        if counts:
            add()
        return answer

    with Pyroscope(behave) as pyroscope:
        recording = push(stand_in, pyroscope)
    (line,) = recording.warnings
    assert warning in line
    for application, metric in [("train", "gpu-time"), ("train-host", "host-time"), ("train-idle", "idle")]:
        assert pyroscope.stacks(application) == recording.stacks("--metric", metric)


@pytest.mark.full
def test_what_could_not_connect_after_a_success_is_kept(stand_in):
    def go_down(add, body):
        pyroscope.server.shutdown()
        pyroscope.server.socket.close()
        return accept(add, body)

    with Pyroscope(go_down) as pyroscope:
        recording = push(stand_in, pyroscope)
    assert len(pyroscope.deltas) == 1
    first, last = recording.warnings
    assert ("will keep trying" in first, "gave up pushing" in last) == (True, True)


@pytest.mark.parametrize("rest", ["http://localhost?name=a{b}", "http://localhost?app=x", "unix:/socket"])
def test_a_wrong_url_is_refused_at_once(rest):
    result = cuflame("run", "--push", f"pyroscope+{rest}", "true", status=2)
    assert "pyroscope" in result.stderr.lower()


def test_a_label_with_many_values_goes_alone(stand_in):
    source = job_source("pyroscope/many_values")
    with Pyroscope() as pyroscope:
        push(stand_in, pyroscope, source)
    sent = [(tags, stacks) for name, tags, _, stacks in pyroscope.deltas if name == "train"]
    assert {(tags["phase"], tags["xservice_name"], tags["xprofile_id"]) for tags, _ in sent} == {
        ("train", "mine", "1")
    }
    assert sum(sum(stacks.values()) for _, stacks in sent) == 3 * MS
    assert len({str(tags) for tags, _ in sent}) <= 65


def test_a_large_delta_goes_in_parts_that_are_no_replicas(stand_in):
    source = job_source("pyroscope/large_delta")
    with Pyroscope() as pyroscope:
        push(stand_in, pyroscope, source)
    assert sum(pyroscope.stacks("train").values()) == 3 * MS
    series = [(name, str(tags), from_s) for name, tags, from_s, _ in pyroscope.deltas]
    assert len(set(series)) == len(series)


def test_work_from_an_outage_of_hours_is_not_too_old(stand_in):
    source = job_source("pyroscope/outage")

    def behave(add, body):
        if not (stand_in.folder / "back").exists():
            return 503
        from_s = int(re.search(r"from=(\d+)", pyroscope.requests[-1][1])[1])
        return accept(add, body) if from_s > time.time() + 7200 - 3600 else 400

    with Pyroscope(behave) as pyroscope:
        push(stand_in, pyroscope, source, LD_PRELOAD=BUILD / "programs/libclock_step.so")
    assert sum(pyroscope.stacks("train").values()) == 2 * MS


def test_without_room_for_more_series_the_time_goes_without_tags(stand_in):
    with Pyroscope(
        lambda add, body: (
            429 if "host" in pyroscope.requests[-1][1].partition("%7B")[2] else accept(add, body)
        )
    ) as pyroscope:
        pyroscope.refusal = b"profile with labels {" + b'key="value", ' * 100 + b"} is over the series limit"
        recording = push(stand_in, pyroscope)
    assert pyroscope.stacks("train") == recording.stacks()
    assert recording.warnings[0].endswith("is over the series limit")
