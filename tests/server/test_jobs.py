"""The server's list of jobs, and each job apart from the others."""

import json
import shutil

from chromium import chromium
from harness import MS, REAL_JOBS, TESTS, Recording, cuflame, execute, need_program, wait_for
from made_up import HOSTILE
from made_up_heartbeats import beat, behind, job_now
from made_up_ranks import kernel, nccl_job, rank, stall
from viewer_page import ViewerPage

WORKING = beat("job.py:step:1", quiet_s=0)


def post(server, *job, **more):
    server.post(json.dumps(job_now(*job, **more)).encode())


def post_three(server):
    post(server, "slow", nccl_job(4, {2: 300}), ["ended"] * 4, command="slow.py", ago_s=30)
    post(server, "even", nccl_job(4, {}), [WORKING] * 4, command="even.py")
    hung = [rank(0, (kernel(1), 400), (stall(1), 600))]
    post(server, "hung", hung, [behind("solve")], command=HOSTILE[0], host=HOSTILE[0], ago_s=10)


def listed(server):
    """By id, once all are analysed."""
    jobs = {}

    def are_analysed():
        jobs.update({job["id"]: job for job in json.loads(server.ask("/v1/jobs").body)["jobs"]})
        return jobs and all(job["is_analysed"] for job in jobs.values())

    wait_for(are_analysed)
    return jobs


def test_each_job_has_its_own_row_and_findings_also_after_a_restart(server):
    post_three(server)
    before = listed(server)
    server.fold()
    for jobs in (before, listed(server)):
        assert [(id_, job["state"], job["processes"]) for id_, job in jobs.items()] == [
            ("even-0", "working", 4),
            ("hung-0", "stuck", 1),
            ("slow-0", "ended", 4),
        ]
        assert jobs["slow-0"]["finding"] == {
            "title": "Straggler rank 2",
            "line": "job.py:step:2",
            "stake": "1.20 s slower",
        }
        assert jobs["even-0"]["finding"] is None
        hung = jobs["hung-0"]
        assert (hung["finding"]["title"], hung["finding"]["line"]) == ("The job is stuck", "job.py:step:3")
        assert (hung["idle_ns"], hung["wasted_ns"]) == (2400 * MS, 22_400 * MS)
    assert server.total(job="even-0") == 4 * 4 * 420 * MS
    assert server.total(job="slow-3", label="rank=1") == 4 * 720 * MS
    assert server.total(job="slow-0", label="process=slow-1") == 4 * 720 * MS
    blend = json.loads(cuflame("summary", "-", "--json", input=server.export(format="json").text).stdout)
    assert blend["findings"] == []
    assert [each["straggler"] for each in blend["comparisons"]].count("2") == 1


def test_an_unknown_job_is_named(server):
    post_three(server)
    for path in ("/v1/export?job=", "/v1/status?job=", "/diff.html?before=even-0&after="):
        reply = server.ask(f"{path}gone")
        assert (reply.status, 'no job "gone"' in reply.text) == (404, True)


def test_alerts_see_the_stuck_job(server):
    post_three(server)
    stuck = [name for name, value in server.metrics().items() if 'state="stuck"' in name and value]
    assert ['id="hung-0"' in name for name in stuck] == [True]
    assert [value for name, value in server.metrics().items() if "no_progress_seconds" in name] == [20]
    checked = execute([need_program("promtool"), "check", "metrics"], input=server.ask("/metrics").text)
    assert checked.stdout + checked.stderr == ""


def test_the_jobs_of_the_first_schema_are_listed(serve):
    server = serve()
    server.folder.mkdir()
    shutil.copy(TESTS / "samples/server-v1.db", server.folder / "cuflame.db")
    with server:
        wait_for(lambda: not server.metrics()["server_inbox_bytes"])
        jobs = listed(server)
        assert len(jobs) == 2
        assert sum(server.total(job=id_) for id_ in jobs) == server.total() > 0


def test_real_jobs_are_listed_with_their_first_findings(server):
    paths = [TESTS / "samples/profile-v1-stuck.json", TESTS / "profiles/straggler-gpu-h100.json"]
    paths += [REAL_JOBS / f"{name}.json.gz" for name in ("kmeans", "diffusion")]
    for path in paths:
        server.post(path.read_bytes())
    lines = {job["finding"]["line"] for job in listed(server).values()}
    assert lines == {"straggler.py:augment:27"} | {
        Recording(path).summary["findings"][0]["name"] for path in paths if "straggler" not in path.name
    }
    with chromium(1400, 900) as driver:
        page = ViewerPage(driver).open(server.url)
        assert len(page.rows("#jobs")) == len(paths)
        page.keep_picture("jobs")


def test_the_list_sorts_searches_and_compares(server):
    post_three(server)
    listed(server)
    with chromium(1400, 900) as driver:
        page = ViewerPage(driver).open(server.url)

        def commands():
            return [row[1] for row in page.rows("#jobs")]

        hostile = commands()[0]
        assert "onerror" in hostile
        assert (commands()[1:], page.find_all("img")) == (["even.py", "slow.py"], [])
        page.click("Wasted")
        assert commands() == [hostile, "slow.py", "even.py"]
        page.click("Wasted")
        assert commands() == ["even.py", "slow.py", hostile]
        page.find_all("#job-search")[0].send_keys(".PY")
        assert commands() == ["even.py", "slow.py"]
        for id_ in ("even-0", "slow-0"):
            driver.execute_script(f"document.querySelector('[data-key=tick-{id_}]').click()")
        page.open(driver.execute_script("return document.querySelector('#job-comparison a').href"))
        assert driver.current_url.endswith("diff.html?before=slow-0&after=even-0")
        assert "job.py:step:2" in page.text("body")
        page.open(f"{server.url}/?job=hung-0")
        assert "The kernel solve, launched at job.py:step:3" in page.text("#findings")
        assert page.rows("#now")[0][2] == "stuck"
        assert page.errors() == []
