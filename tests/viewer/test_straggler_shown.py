"""The ranks side by side."""

import pytest
from chromium import in_page
from harness import SYNCHRONISE
from made_up import HOSTILE
from made_up_ranks import EVEN, ON_GPU, ON_HOST, kernel, nccl_job, worker, write_ranks

WIDTHS = "return [...arguments[0].children].map(part => part.getBoundingClientRect().width)"


@pytest.mark.parametrize(
    ("profile", "metric", "line"),
    [(ON_GPU, "GPU time", "straggler.py:augment:27"), (ON_HOST, "Idle time", "straggler.py:load:22")],
)
def test_the_straggler_is_named_and_its_line_leads_to_the_graph(show, profile, metric, line):
    page = show("export", profile)
    assert "Straggler: rank 1, by its" in page.text("#verdict")
    assert line in page.text("#verdict")
    if profile == ON_GPU:
        page.keep_picture("ranks")
    bars = page.rows("#rank-bars")
    page.find_all("#rank-lines td button")[0].click()
    assert page.text("#switches [aria-pressed=true]") == metric
    assert page.text("#limits").split() == [
        "rank",
        "1",
        "\N{MULTIPLICATION SIGN}",
        "only",
        line,
        "\N{MULTIPLICATION SIGN}",
    ]
    assert page.box(line)
    assert page.rows("#rank-bars") == bars


def test_a_bar_has_work_idle_time_and_waiting_to_scale_and_the_median(show):
    page = show("export", ON_GPU)
    slow, fast = (page.driver.execute_script(WIDTHS, bar) for bar in page.find_all(".rank-bar"))
    assert [width / slow[0] * 2.38 for width in slow[1:3] + fast[:3]] == pytest.approx(
        [0.217, 0.762, 0.058, 0.342, 2.95], abs=0.02
    )
    assert slow[3] == pytest.approx(fast[0] + fast[1], abs=1)


def test_even_ranks_take_one_line_until_opened_and_one_process_none(show):
    page = show("export", EVEN)
    assert page.text("#ranks").startswith("No straggler: the 2 ranks are even.")
    assert page.text("#rank-bars") == ""
    page.find_all("#verdict")[0].click()
    assert "waiting for others" in page.text("#rank-bars")
    assert show("export", SYNCHRONISE).text("#ranks") == ""
    assert show("diff", ON_GPU, EVEN).text("#ranks") == ""


def test_it_follows_the_chosen_time_and_job(show, tmp_path):
    jobs = [
        *nccl_job(3, {0: 300}, "a"),
        *nccl_job(3, {2: 500}, "a", seconds=range(4, 8)),
        *nccl_job(2, {}, "b"),
    ]
    page = show("export", write_ranks(tmp_path / "p.json", jobs))
    assert page.text("#verdict").startswith("Straggler in job a in run run: rank 2,")
    page.drag_on_strip(0.1, 0.4)
    assert page.text("#verdict").startswith("Straggler in job a: rank 0,")
    page.choose("label.job", "b")
    assert page.text("#verdict").startswith("No straggler: the 2 ranks")


def test_of_a_thousand_ranks_a_few_show_until_all_are_asked_for(show, tmp_path):
    page = show("export", write_ranks(tmp_path / "p.json", nccl_job(1000, {617: 200}, seconds=range(1))))
    assert [row[0] for row in page.rows("#rank-bars")] == [
        "617",
        "0",
        "1",
        "2",
        "3",
        "499 (middle)",
        "999 (fastest)",
    ]
    page.click("Show all 1,000", "#ranks")
    assert len(page.rows("#rank-bars")) == 1000
    page.click("617", "#rank-bars")
    assert page.facts("#totals")["GPU time"] == "620 ms"


def test_any_name_stays_text_and_a_narrow_window_holds_it(show, tmp_path):
    slow = HOSTILE[0] + "x" * 300
    workers = [worker(name, (kernel(1), 100 + 300 * (name == slow))) for name in [slow, *HOSTILE[1:]]]
    page = show("export", write_ranks(tmp_path / "p.json", workers))
    assert f"Straggler: worker {slow}, by" in page.text("#verdict")
    assert page.find_all("#ranks img") == []
    assert page.driver.execute_script(in_page("overflowWhenNarrow")) == [0, 0, 0]
