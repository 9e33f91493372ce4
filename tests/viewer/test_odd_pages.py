"""Reports of nothing, of losses and of hostile names, and in a notebook."""

import sys

import pytest
from harness import GPT, SITE, clean_environment, cuflame, execute, job_source, wait_for
from made_up import HOSTILE, Work, write_hostile, write_profile


def as_shown(text):
    pictures = {ord(each): 0x2400 + ord(each) for each in "\n\x1b\x07"}
    return text.translate(pictures | {0x202E: 0xFFFD})


def assert_nothing_became_markup(page):
    assert page.find_all("img") == []
    assert page.driver.title != "taken"


@pytest.mark.parametrize("command", ["export", "diff"])
def test_hostile_names_stay_text(show, tmp_path, command):
    profile = write_hostile(tmp_path / "<img src=x>\udcff.json")
    page = show(command, *[profile] * (1 if command == "export" else 2), "--exclude", "<img src=y>\udcff")
    assert HOSTILE[0] in page.text("#losses")
    assert "--exclude <img src=y>\ufffd" in page.text("#notes")
    page.click("All")
    page.click("Kernels")
    assert {row[0] for row in page.rows()} >= {as_shown(text) for text in HOSTILE[2:7]}
    assert set(page.choices("label.task")[1:]) == {as_shown(text) for text in HOSTILE}
    for text in HOSTILE:
        assert as_shown(f"/src/{text}:1") in page.hover(
            page.box(as_shown(f"{text.rpartition('/')[2]}:{text}:1"))
        )
        assert as_shown(text) in page.hover(page.box(as_shown(f"[GPU] {text}")))
    page.choose("label.task", HOSTILE[0])
    page.choose("group", "task")
    page.find_all("#table tbody tr")[0].click()
    page.press("/", HOSTILE[0])
    page.open(page.driver.current_url)
    assert HOSTILE[0] in page.text("#limits")
    assert HOSTILE[0] in page.text("#details")
    assert page.box(f"task={HOSTILE[0]}")["depth"] == 1
    assert_nothing_became_markup(page)


def test_folded_text_with_bytes_that_are_not_utf8(show, tmp_path):
    (tmp_path / "in").write_bytes(b"main;bad\xff\xc0 3\nmain;[GPU] k 1\n")
    page = show("export", tmp_path / "in")
    assert page.rows() == [["bad\ufffd\ufffd", "75.0%", "3"], ["[GPU] k", "25.0%", "1"]]
    assert page.box("bad\ufffd\ufffd")["depth"] == 2
    assert (page.text("#activity"), page.text("#switches").split()) == ("", ["Top-down", "Bottom-up"])


def test_folded_counts_keep_their_fractions(show, tmp_path):
    (tmp_path / "in").write_text("main;a 1234.125\nmain;b 100\n")
    page = show("export", tmp_path / "in")
    assert page.rows() == [["a", "92.5%", "1,234.125"], ["b", "7.5%", "100"]]
    assert "Total, of unknown unit\n1,334.125" in page.text("body")


def test_a_url_of_nonsense_shows_the_whole(show):
    fragment = (
        "#metric=__proto__&frames=page&zoom=a.b&pick=c&table=d&sort=e&from=x&to=1e999&direction=f&latest=-1"
    )
    page = show("export", GPT, fragment=fragment)
    assert page.rows()[0][:2] == ["gpt.py:train:43", "69.1%"]
    assert page.box("gpt.py:train:43")["depth"] == 2


def test_losses_are_in_plain_sight(show, tmp_path):
    work = [Work([("marker", "[unattributed]", "", 0), "k"], 1000, calls=5)]
    page = show("export", write_profile(tmp_path / "p.json", work, losses={"cupti-dropped": 1234}))
    assert page.text("#losses").split("\n\n") == [
        "1,234 operations were dropped by CUPTI.",
        "5 operations were counted under [unattributed], for want of a stack.",
    ]


def test_filters_for_rank_gpu_and_thread(show, tmp_path):
    labels = [{"rank": str(n), "gpu": f"GPU-{n % 2}", "thread": f"t{n % 3}"} for n in range(12)]
    work = [Work(["k"], 1000, calls=1 << n, labels=each) for n, each in enumerate(labels)]
    page = show("export", write_profile(tmp_path / "p.json", work))
    assert page.choices("label.rank") == ["all", *map(str, range(12))]
    page.choose("label.gpu", "GPU-1")
    page.choose("label.thread", "t0")
    assert page.facts("#totals")["Kernels"] == str(2**3 + 2**9)
    page.choose("label.rank", "9")
    assert page.facts("#totals")["Kernels"] == str(2**9)


def test_a_very_deep_stack_scrolls(show, tmp_path):
    (tmp_path / "in").write_text(";".join(f"f{depth}" for depth in range(16000)) + " 1\n")
    page = show("export", tmp_path / "in")
    page.driver.execute_script('document.getElementById("flame").scrollTop = 1e9')
    assert page.boxes()[-1]["name"] == "f15999"


def test_in_a_large_profile_the_tables_follow_a_zoom(show, tmp_path):
    (tmp_path / "in").write_text("".join(f"half{n % 2};f{n} {n}\n" for n in range(20_000)))
    page = show("export", tmp_path / "in")
    page.click_box("half0")
    wait_for(lambda: page.rows()[0][0] == "f19998")
    page.mouse((700, page.box("half0")["y"] + 20))
    assert "One of 9,999 narrow boxes" in page.text("#tooltip")
    name = page.text("#tooltip .name")
    page.mouse("click")
    assert page.boxes()[-1]["name"] == name


def test_every_run_leaves_a_report(page, stand_in):
    recording = stand_in.record_python("gpu.attach()\ngpu.spin(2)\ngpu.synchronise()")
    report = recording.folder / "report.html"
    assert f"  {report}\n" in recording.process.stderr
    assert page.open(report.as_uri()).box("job.py:<module>:3")["depth"] == 1

    cuflame("run", "-o", recording.folder, "false", env=stand_in.environment(), status=1)
    assert "the command failed, and had not started CUDA" in page.open(report.as_uri()).text("#empty")
    assert "cuflame doctor" in page.text("#empty")


def test_a_notebook_shows_the_viewer(page, tmp_path):
    script = job_source("odd_pages/notebook")
    notebook = tmp_path / "notebook.html"
    execute([sys.executable, "-c", script, GPT, notebook], env=clean_environment(PYTHONPATH=SITE))
    page.open(notebook.as_uri()).click_box("gpt.py:train:42")
    assert [row[0] for row in page.rows()] == ["gpt.py:train:42"]
    assert page.driver.current_url == notebook.as_uri()


def test_a_pause_is_marked_in_the_strip(show, stand_in):
    recording = stand_in.record_python(job_source("odd_pages/pause"))
    page = show("export", recording.folder)
    page.keep_picture("paused")
    assert "went unrecorded" in page.text("#losses")
    strip = page.find_all("#strip")[0].rect
    for share, is_paused in [(0.5, True), (0.01, False)]:
        page.mouse((strip["x"] + strip["width"] * share, strip["y"] + 20))
        assert ("Not recorded" in page.text("#tooltip")) == is_paused
