"""The first screen of real jobs' reports: the answer, the phases, and folded library frames."""

from harness import REAL_JOBS, ROOT, TRAINING, cuflame

LIGHTNING = REAL_JOBS / "lightning.json.gz"


def names(page):
    return {box["name"] for box in page.boxes()}


def test_the_answer_comes_first_and_leads_to_the_line(page, tmp_path):
    cuflame("export", TRAINING, "-o", tmp_path / "page.html", cwd=ROOT)
    page.open((tmp_path / "page.html").as_uri()).keep_picture("report")
    assert page.text("#steps").startswith("30 steps of 436 ms. The GPU works 24% of a step.")
    assert page.text("#findings code").startswith('return [WORDS["".join(')
    assert page.rows()[0][:3] == ["train.py:main:54accelerator.backward(loss)", "52.7%", "59.4 ms"]
    page.click("train.py:encode:20", "#findings")
    assert {"[on the host]", "train.py:collate:24", "train.py:encode:20"} <= names(page)
    page.keep_picture("idle")


def test_what_was_set_aside_is_one_click_away(show):
    page = show("export", REAL_JOBS / "flax.json.gz")
    steady = page.facts("#totals")["GPU time"]
    page.find_all('[data-key="phase-all"]')[0].click()
    assert (steady, page.facts("#totals")["GPU time"]) == ("684 ms", "1.89 s")


def test_runs_of_library_frames_fold_and_open_on_a_click_or_a_search(show):
    page = show("export", LIGHTNING)
    folded = names(page)
    assert "lightning_lora.py:Tuner.training_step:55" in folded
    assert any(name.startswith("[GPU]") for name in folded)
    assert "trainer.py:Trainer.fit:584" not in folded
    page.click_box(next(name for name in folded if name.startswith("⋯") and "training_step" in name))
    assert "trainer.py:Trainer.fit:584" in names(page)
    page.press("ESCAPE")
    assert names(page) == folded
    page.press("/", "Trainer.fit")
    assert "trainer.py:Trainer.fit:584" in names(page)
