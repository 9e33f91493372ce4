"""The database over time: its cap, damage, and its first version."""

import contextlib
import json
import shutil
import sqlite3
import time
from datetime import datetime

import pytest
from harness import CUFLAME, MIB, TESTS, cuflame, wait_for
from made_up import BASE_S, Work, write_profile
from made_up_sender import Sender


def seconds_of(reply):
    ends = [datetime.fromisoformat(reply.headers[name]) for name in ("Cuflame-From", "Cuflame-To")]
    return range(*(int(end.timestamp()) - BASE_S for end in ends))


def run_sql(server, statement):
    with contextlib.closing(sqlite3.connect(server.folder / "cuflame.db")) as database, database:
        database.execute(statement)


def test_old_time_coarsens_under_the_cap_and_totals_stay(serve):
    sender = Sender(0, 1000, variants=3)
    sent = range(0, 1600, 4)

    def assert_coarser_when_older():
        assert server.total() == sender.total_ns(sent)
        lengths = []
        for second in (sent[0], sent[-1]):
            words = {"from": BASE_S + second, "to": BASE_S + second + 1}
            shown = seconds_of(server.export(**words))
            assert server.total(**words) == sender.total_ns(each for each in sent if each in shown)
            lengths.append(len(shown))
        assert lengths[0] > lengths[1] == 1
        return lengths[0]

    with serve("--max-disk", "96MiB", program=CUFLAME) as server:
        for second in sent:
            server.post(sender.delta(second))
            assert server.disk_bytes() <= 96 * MIB
        server.fold()
        oldest = assert_coarser_when_older()
        assert server.disk_bytes() > 32 * MIB
    with serve("--max-disk", "32MiB") as server:
        wait_for(lambda: server.disk_bytes() <= 24 * MIB)
        assert assert_coarser_when_older() >= oldest
        assert server.metrics()["server_expired_pieces_total"] == 0


def test_time_that_is_dated_ahead_coarsens_before_the_present(serve):
    sender = Sender(0, 1000, variants=1)
    now = int(time.time()) // 4 * 4
    with serve("--max-disk", "32MiB", program=CUFLAME) as server:
        for second in [*range(-40, 0, 4), *range(10**7, 10**7 + 600, 4)]:
            server.post(sender.delta(second, now))
        server.fold()

        def width_at(second):
            return len(seconds_of(server.export(**{"from": now + second, "to": now + second + 1})))

        wait_for(lambda: width_at(10**7 + 520) > 1)  # the cap is applied after the inbox is empty
        assert width_at(-40) == 1


def test_labels_without_end_cost_neither_the_steady_ones_nor_what_is_still_stored(serve, tmp_path):
    deltas, tasks = 48, 2000
    with serve("--max-disk", "32MiB", program=CUFLAME) as server:
        for number in range(deltas):
            job = "ab"[number % 2]
            work = [
                Work(["gemm"], 1000, start_ms=number * 250, labels={"team": job, "task": f"{number}-{task}"})
                for task in range(tasks)
            ]
            server.post(
                write_profile(
                    tmp_path / job, work, end_ns=number * 250 * 10**6 + 1, recorded_ns=1
                ).read_bytes()
            )
        for second in range(100, 200, 4):  # so that the first are joined
            server.post(write_profile(tmp_path / "c", [], end_ns=second * 10**9, recorded_ns=1).read_bytes())
        server.fold()
        wait_for(lambda: "unlabelled=" in server.export().headers.get("Cuflame-Losses", ""))
        assert [server.total(label=f"task={number}-1999") for number in (0, 20, 40)] == [1000] * 3
        server.stop()
        run_sql(server, "DELETE FROM pieces WHERE parent != 0")  # as the cap will
        server.start()
        assert server.total(label="team=a") == server.total() / 2 == 1000 * tasks * deltas / 2


def test_a_profile_of_many_short_processes_stays_within_the_cap(serve, tmp_path):
    work = [Work(["gemm"], 1000, start_ms=n % 500 * 4000, labels={"process": f"p{n}"}) for n in range(4000)]
    profile = json.loads(write_profile(tmp_path / "many", work).read_text())
    profile["processes"] = [
        profile["processes"][0]
        | {
            "id": f"p{n}",
            "start_ns": n % 500 * 4 * 10**9,
            "end_ns": (n % 500 * 4 + 1) * 10**9,
            "recorded_ns": 10**9,
        }
        for n in range(4000)
    ]
    with serve("--max-disk", "32MiB", program=CUFLAME) as server:
        server.post(json.dumps(profile))
        server.fold()
        assert server.disk_bytes() < 8 * MIB
        assert [process["recorded_ns"] for process in server.profile()["processes"]] == [10**9] * 4000


@pytest.mark.parametrize("which", ["level = 0 AND parent != 0", "level = 1 AND parent = 0"])
def test_a_damaged_piece_is_set_aside_and_costs_no_total(server, which):
    sender = Sender(0, 4)
    for second in range(3):
        server.post(sender.delta(second))
    server.fold()
    run_sql(
        server, f"UPDATE bodies SET body = x'1f8b00' WHERE id = (SELECT min(id) FROM pieces WHERE {which})"
    )
    replies = [server.ask(f"/v1/export?{words}") for words in ("", f"to={BASE_S + 1}")]
    assert any(reply.status == 500 and "is damaged" in reply.text for reply in replies)
    wait_for(lambda: "it is set aside" in server.log)
    assert server.total() == sender.total_ns(range(3))
    assert server.total(to=BASE_S + 1) >= sender.total_ns([0])
    assert server.ask("/healthz").status == 200


def test_the_first_schema_opens_whole(serve):
    """It has 160 s of made-up deltas at several levels, and the sample delta still in its inbox."""
    delta = TESTS / "samples/delta-v1.json"
    server = serve()
    server.folder.mkdir()
    shutil.copy(TESTS / "samples/server-v1.db", server.folder / "cuflame.db")
    with server:
        server.post(delta.read_bytes())
        assert server.total(label="rank=0") == 1402009520
        assert server.total(**{"from": BASE_S + 3, "to": BASE_S + 71}) == 597641400
        process = json.loads(delta.read_text())["processes"][0]["id"]
        assert server.export(label=f"process={process}").text == cuflame("export", delta).stdout
