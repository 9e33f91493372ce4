"""The Profile page, as a user sees it."""

import sys
from pathlib import Path

import pytest
import tasks
from browser import profile_page
from clusters import ROOT, register
from harness import frame_at, wait_for

HOSTILE = "<img src=x onerror=document.title=1>"


@pytest.mark.skipif(
    sys.version_info[:2] == (3, 11), reason="on Python 3.11 Dask disables the page's controls"
)
def test_a_kernel_shows_under_the_tasks_line(connect):
    client = register(connect(n_workers=2))
    client.gather(client.map(tasks.heavy, range(6)) + client.map(tasks.light, range(6)))
    client.submit(tasks.launch, "odd", 100, key=f"a{HOSTILE}-1").result()
    with profile_page(client) as page:
        kernel = page.box("[GPU] blur")
        callers = page.callers(kernel)
        assert [box["name"] for box in callers[1:3]] == [ROOT, "heavy"]
        line = callers[3]
        assert f"{Path(line['file']).name}:{line['name']}:{line['line']}" == frame_at(
            Path(tasks.__file__), "heavy", "# the heavy line"
        )
        assert "6 calls, " in page.tooltip(kernel)
        (odd,) = [box for box in page.boxes() if "onerror" in box["name"]]
        assert HOSTILE[1:-1] in page.tooltip(odd)
        assert page.driver.title != "1"

        page.choose("[GPU] light")
        wait_for(lambda: page.boxes()[-1]["name"] == "[GPU] sharpen" and len(page.boxes()) < 12)
        assert {(box["left"], round(box["right"], 6)) for box in page.boxes()} == {(0, 1)}
