"""Estimates in the report."""

import pytest
from chromium import in_page
from harness import SYNCHRONISE, SYNCHRONISE_MENDED
from made_up import notice, write_estimated, write_half_estimated


def point_at_strip(page, share):
    strip = page.find_all("#strip")[0].rect
    page.mouse((strip["x"] + strip["width"] * share, strip["y"] + 20))
    return page.facts("#tooltip")


def test_the_marks_follow_the_selection(show, tmp_path):
    page = show("export", write_half_estimated(tmp_path / "half.json"))
    assert (page.text("#estimate"), page.text("#losses")) == (notice("11.8%"), "")
    assert page.facts("#totals")["Kernels"] == "≈ 1,000"
    assert page.driver.execute_script(in_page("hatched")) == [False, True]
    assert "Hatched time is estimated" in page.text("#strip-scale")
    assert point_at_strip(page, 0.25) == {"GPU time": "100 ms"}
    assert point_at_strip(page, 0.75) == {"GPU time": "≈ 900 ms"}
    assert notice("2.0%") in page.text("#tooltip")

    assert notice("2.0%") in page.hover(page.box("[GPU] gemm"))
    assert page.facts("#tooltip")["Calls"] == "≈ 900"
    assert "stimated" not in page.hover(page.box("[GPU] fill"))
    assert page.facts("#tooltip")["Calls"] == "100"
    page.click_box("[GPU] gemm")
    assert notice("2.0%") in page.text("#details")
    assert page.facts("#details")["Calls"] == "≈ 900"
    page.press("ESCAPE")

    page.drag_on_strip(0.6, 0.9)
    assert page.text("#estimate") == notice("2.0%")
    page.drag_on_strip(0.1, 0.4)
    assert page.text("#estimate").startswith("What is selected is exact.")
    assert page.facts("#totals")["Kernels"] == "100"
    page.press("ESCAPE", "/", "gemm")
    assert page.text("#found").endswith("≈ 900 ms")


def test_an_exact_profile_has_no_mark(show):
    page = show("export", SYNCHRONISE)
    assert "≈" not in page.text("body")
    assert "stimated" not in page.text("body")
    assert page.driver.execute_script(in_page("hatched")) == [False, False]


def test_findings_are_marked_and_waits_and_memory_are_not(show, tmp_path):
    profile = write_estimated(tmp_path / "p.json", SYNCHRONISE, 1 / 47)
    page = show("export", profile, fragment="#metric=host-time&direction=bottom-up")
    assert "an estimated 271 ms (" in page.text("#findings")
    assert page.facts("#totals")["Peak memory"] == "166 MiB"
    assert "≈" not in page.hover(page.box("cudaStreamSynchronize"))
    assert "≈" in page.hover(page.box("cudaLaunchKernel"))
    page = show("export", profile, fragment="#metric=alloc")
    assert "≈" not in page.hover(page.boxes()[0])


def test_an_estimate_above_the_recorded_time_gives_no_share_above_all(show, tmp_path):
    page = show("export", write_estimated(tmp_path / "p.json", SYNCHRONISE, 0.02, scale=9))
    assert page.facts("#totals")["Busy"] == "≈ 100.0%"
    assert "The top is 100% of one GPU" in page.text("#strip-scale")
    assert point_at_strip(page, 0.5)["Busy"] == "≈ 100.0% of one GPU"
    page.click("What ran")
    assert sum(float(row[1].strip("<%")) for row in page.rows()) == pytest.approx(100, abs=0.5)


def test_a_diff_marks_the_estimated_side(show, tmp_path):
    page = show("diff", SYNCHRONISE, write_estimated(tmp_path / "p.json", SYNCHRONISE_MENDED, 1 / 47))
    assert page.text("#estimate") == notice("2.1%", "after")
    totals = page.facts("#totals")
    assert (totals["GPU time before"], totals["After"], totals["Change"][0]) == ("516 ms", "≈ 515 ms", "≈")
    assert notice("2.1%", "after") in page.hover(page.boxes()[0])
    assert page.facts("#tooltip")["GPU time"] == "516 ms → ≈ 515 ms"
