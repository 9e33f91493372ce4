"""The database over time: its cap, damage, and its first version."""

import contextlib
import json
import shutil
import sqlite3
from datetime import datetime

from harness import CUFLAME, MIB, TESTS, cuflame, wait_for
from made_up import BASE_S
from made_up_sender import Sender


def seconds_of(reply):
    ends = [datetime.fromisoformat(reply.headers[name]) for name in ("Cuflame-From", "Cuflame-To")]
    return range(*(int(end.timestamp()) - BASE_S for end in ends))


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


def test_a_damaged_delta_is_set_aside_and_the_rest_goes_on(server):
    sender = Sender(0, 4)
    for second in range(3):
        server.post(sender.delta(second))
    server.stop()
    with contextlib.closing(sqlite3.connect(server.folder / "cuflame.db")) as database, database:
        database.execute("INSERT INTO pieces VALUES (1000, 0, -1, 0, 0, 1, 2, 0, 0, 1, 3)")
        database.execute("INSERT INTO bodies VALUES (1000, x'1f8b00')")
    server.start()
    wait_for(lambda: "piece 1000 of the database is damaged" in server.log)
    server.fold()
    assert server.total() == sender.total_ns(range(3))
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
