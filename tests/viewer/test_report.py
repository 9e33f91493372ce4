"""The report in Chromium, on profiles from a real GPU."""

import json

import pytest
from harness import (
    DASK_JOBS,
    GPT,
    GPT_CHANGED,
    MODULES,
    TORCH_JOBS,
    cuflame,
    job_source,
    parse_folded,
    under,
    wait_for,
)


def summary_of(*arguments):
    return json.loads(cuflame("summary", *arguments, "--json").stdout)


def width(box):
    return box["right"] - box["left"]


def names(page):
    return {box["name"] for box in page.boxes()}


def test_widths_colours_and_tooltips(show):
    page = show("export", GPT)
    stacks = parse_folded(cuflame("export", GPT).stdout)
    assert page.facts("#totals") == {
        "GPU time": "1.47 s",
        "Busy": "17.0%",
        "Kernels": "34,105",
        "Copies and memsets": "9,040 · 72.7 MiB",
    }
    line = page.box("gpt.py:train:43")
    assert width(line) / width(page.box("all")) == pytest.approx(
        under(stacks, line["name"]) / under(stacks), abs=0.002
    )
    assert "/examples/gpt.py:43" in page.hover(line)
    assert (
        page.facts("#tooltip").items()
        >= {"GPU time": "1.01 s (69.1%)", "Calls": "31,202", "Mean": "32.5 µs"}.items()
    )
    assert "at::native::ReduceOp<c10::BFloat16" in page.hover(page.box("[GPU] reduce_kernel<sum_functor>"))

    kinds = {
        "your code": "gpt.py:train:43",
        "library code": "_tensor.py:backward:631",
        "native": "at::mm",
        "API call": "cuLaunchKernelEx",
        "kernel": "[GPU] reduce_kernel<sum_functor>",
    }
    legend = {
        entry.text: [
            int(part) for part in swatch.value_of_css_property("background-color")[5:].split(",")[:3]
        ]
        for entry, swatch in zip(page.find_all("#legend span"), page.find_all("#legend i"))
    }
    assert list(legend) == [*kinds, "copy"]
    for kind, name in kinds.items():
        drawn = page.colour(page.box(name))
        assert min(legend, key=lambda each: sum(abs(a - b) for a, b in zip(legend[each], drawn))) == kind
    assert page.text("#losses") == ""


def test_a_click_zooms_and_the_url_keeps_it(show):
    page = show("export", GPT)
    page.click_box("gpt.py:train:41")
    assert width(page.box("gpt.py:train:41")) == width(page.box("all"))
    assert "gpt.py:train:43" not in names(page) | {row[0] for row in page.rows()}
    page.click("Operations")
    page.click("Kernels")
    page.click("Mean")
    page.press("/", "linear", "ENTER", "t")
    seen = (page.boxes(), page.rows(), page.text("#found"))

    page.open(page.driver.current_url)
    assert (page.boxes(), page.rows(), page.text("#found")) == seen
    assert page.find_all("html[data-theme=dark]")
    page.click_box("all")
    assert "gpt.py:train:43" in names(page)
    page.driver.back()
    wait_for(lambda: page.boxes() == seen[0])


def test_search_gives_the_matched_share(show):
    page = show("export", GPT)
    plain = page.colour(page.box("at::mm"))
    page.press("/", "AT::MM|cublasgemm")  # one is within the other, and must count once
    stacks = parse_folded(cuflame("export", GPT).stdout)
    assert page.text("#found").startswith(f"{under(stacks, 'at::mm') / under(stacks):.1%} of the graph")
    assert page.colour(page.box("at::mm")) != plain
    assert page.colour(page.box("all"))[3] < page.colour(page.box("at::mm"))[3]
    assert [row[0] for row in page.rows()] == ["gpt.py:train:43"]
    page.press("(")
    assert (page.text("#found"), page.text("#table")) == ("no match", "None here.")
    page.press("ESCAPE")
    assert (page.text("#found"), page.colour(page.box("at::mm"))) == ("", plain)


def test_dragging_on_the_strip_chooses_one_of_the_jobs(show):
    page = show("export", TORCH_JOBS)
    page.drag_on_strip(17.6 / 21.75, 15.9 / 21.75)
    assert "15.75 s – 17.75 s" in page.text("#limits")  # noqa: RUF001
    assert page.driver.current_url.endswith("#from=15.75&to=17.75")
    summary = summary_of(TORCH_JOBS, "--from", "15.75", "--to", "17.75")
    assert page.facts("#totals")["Kernels"] == f"{summary['totals']['kernels']:,}"
    assert [row[:2] for row in page.rows()] == [["torch_jobs.py:step:46", "100.0%"]]
    assert "cuGraphLaunch" in names(page)

    page.drag_on_strip(0.1, 0.2)
    assert "No GPU work is left" in page.text("#nothing")
    page.drag_on_strip(0.5, 0.5)
    assert page.facts("#totals")["Kernels"] == "752,081"


def test_switches(show):
    page = show("export", TORCH_JOBS)
    page.click("Bytes")
    assert width(page.box("[GPU] memcpy DtoD")) / width(page.box("all")) == pytest.approx(
        45.05 / 79.1, abs=0.003
    )
    page.click("Bottom-up")
    assert {box["depth"] for box in page.boxes() if box["name"].startswith("[GPU] ")} == {1}
    page.click("Native")
    wait_for(lambda: not any(".py:" in name for name in names(page)))
    page.click("Python")
    wait_for(lambda: "torch_jobs.py:<lambda>:55" in names(page))
    assert not any(name.startswith("at::") for name in names(page))


def test_tables_sort_and_a_kernel_shows_who_launches_it(show):
    page = show("export", GPT)
    page.click("Kernels")
    kernels = summary_of(GPT)["kernels"]
    assert [row[0] for row in page.rows()] == [row["name"] for row in kernels[:25]]
    page.click(f"Show more of {len(kernels)}")
    page.click("Calls")
    calls = [f"{count:,}" for count in sorted(row["calls"] for row in kernels)]
    assert [row[3] for row in page.rows()] == calls[::-1]
    page.click("Calls")
    assert [row[3] for row in page.rows()] == calls
    page.click("Share")

    kernel = "vectorized_layer_norm_kernel"
    page.click(kernel, "#table")
    launchers = [["gpt.py:forward:30", "50"], ["gpt.py:forward:31", "50"]]
    assert sorted([name, f"{float(share[:-1]):.0f}"] for name, share, _ in page.rows("#details")) == launchers
    assert {name for name in names(page) if name.startswith("[GPU]")} == {f"[GPU] {kernel}"}
    bars = [bar.get_attribute("title") for bar in page.find_all("#details .histogram i")]
    assert sum(int(bar.split()[-2].replace(",", "")) for bar in bars) == 1600
    page.press("t")

    page.press("ESCAPE")
    page.click_box("[GPU] reduce_kernel<sum_functor>")
    assert [row[0] for row in page.rows("#details")] == ["gpt.py:train:43"]


def test_filters_and_groups(show):
    page = show("export", DASK_JOBS)
    assert [menu.get_attribute("data-key") for menu in page.find_all("select")] == [
        "label.task",
        "label.worker",
        "group",
    ]
    worker = page.choices("label.worker")[1]
    page.choose("label.worker", worker)
    page.choose("label.task", "train")
    totals = summary_of(DASK_JOBS, "--label", f"worker={worker}", "--label", "task=train")["totals"]
    assert page.facts("#totals")["Kernels"] == f"{totals['kernels']:,}"
    assert "Busy" not in page.facts("#totals")  # it is known for a process, and not for a task
    page.find_all(".chip")[0].click()
    page.choose("group", "worker")
    assert [box["name"] for box in page.boxes() if box["depth"] == 1] == [
        f"worker={each}" for each in page.choices("label.worker")[1:]
    ]


def test_the_keyboard_alone(show):
    page = show("export", GPT)
    page.press("g", "DOWN", "DOWN")
    assert page.text("#tooltip .name") == "gpt.py:train:43"
    page.press("LEFT", "ENTER")
    assert "gpt.py:train:42" in page.text("#limits")
    assert "gpt.py:train:42" in page.find_all("#spoken")[0].get_attribute("textContent")
    page.press("BACKSPACE")
    assert "gpt.py:<module>:50" in page.text("#limits")
    page.press("ESCAPE", "m", "b")
    assert page.driver.current_url.endswith("#metric=count&direction=bottom-up")

    page.find_all("#strip")[0].send_keys("")
    page.press("RIGHT", "RIGHT")
    assert page.driver.current_url.endswith("from=0.75&to=1")
    page.press("ESCAPE", "TAB", "TAB", "TAB", "ENTER")
    assert page.find_all("#tabs [aria-selected=true]")[0].text == "Kernels"
    page.press("?")
    assert "Light or dark" in page.text("#help")


def test_a_zoom_outlasts_a_pick_and_other_frames(show):
    page = show("export", GPT)
    page.click_box("gpt.py:train:41")
    page.click("Kernels")
    before = [row[:4] for row in page.rows()]
    page.click("vectorized_elementwise_kernel<CUDAFunctor_add>", "#table")
    assert [row[:4] for row in page.rows()] == before
    assert page.facts("#details")["Calls"] == "1,600"  # of 4,800
    page.press("ESCAPE")
    page.click_box("gpt.py:feed_forward:26")
    page.click("All")
    wait_for(lambda: "_PyEval_EvalFrameDefault" in names(page))
    assert "gpt.py:feed_forward:26" in page.text("#limits")
    assert "gpt.py:feed_forward:26" in page.open(page.driver.current_url).text("#limits")


def test_stepping_through_matches_and_copying_a_name(show):
    page = show("export", GPT)
    page.press("/", "feed_forward", "ENTER")
    for key, line in [("n", 26), ("n", 27), ("n", 26), ("N", 27)]:
        page.press(key)
        assert f"gpt.py:feed_forward:{line}" in page.text("#limits")
    page.press("g", "c", "/")
    page.find_all("#search")[0].send_keys("\ue009v")  # Ctrl+V
    assert page.find_all("#search")[0].get_attribute("value") == "/src/cuflame/examples/gpt.py:27"


def test_dark_follows_the_system(show):
    page = show("export", GPT)
    light = page.colour(page.box("all"))
    dark = [{"name": "prefers-color-scheme", "value": "dark"}]
    page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": dark})
    try:
        wait_for(lambda: max(page.colour(page.box("all"))[:3]) < 128 < min(light))
    finally:
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


def test_a_diff_is_red_and_blue(show, tmp_path):
    (tmp_path / "before.json").symlink_to(GPT)
    (tmp_path / "after.json").symlink_to(GPT_CHANGED)
    page = show("diff", "before.json", "after.json")
    assert page.text("#title") == "before.json → after.json"
    assert page.facts("#totals")["Change"] == "+245 ms (+16.7%)"
    red, _, blue, _ = page.colour(page.box("CopySlices"))
    assert red > blue + 100
    red, _, blue, _ = page.colour(page.box("GeluBackward0"))
    assert blue > red + 100
    red, _, blue, _ = page.colour(page.box("gpt.py:train:44"))  # it was line 42
    assert abs(red - blue) < 10
    page.hover(page.box("gpt.py:train:46"))
    assert page.facts("#tooltip")["GPU time"] == "33.3 ms → 114 ms"
    assert [row[:2] for row in page.rows()[:2]] == [
        ["gpt.py:train:45", "+167 ms"],
        ["gpt.py:train:46", "+81.0 ms"],
    ]
    page.keep_picture("diff")
    page.click("After", "#switches")
    assert names(page) & {"CopySlices", "GeluBackward0"} == {"CopySlices"}


def test_modules_have_a_table_and_a_view(show):
    page = show("export", MODULES)
    first, _, wide = page.rows()[:3]
    assert first[0].startswith("model.layers.*.mlp")
    assert (wide[0].split("Llama")[0].strip(), wide[1], wide[3]) == ("model.layers.5.mlp", "25.4%", "66.9%")
    page.click("Modules", "#switches")
    assert width(page.box("model.layers.5.mlp (LlamaMLP)")) / width(page.box("all")) == pytest.approx(
        0.254, abs=0.002
    )
    assert {"model.layers.* (LlamaDecoderLayer)", "[backward]"} < names(page)
    page.keep_picture("modules")
    assert page.errors() == []


def test_collectives_have_their_bytes_and_bus_bandwidth(show, stand_in):
    recording = stand_in.record_python(job_source("payloads/nccl"))
    page = show("export", recording.folder, "--phase", "all", fragment="#table=collectives")
    assert sorted(row[3:] for row in page.rows() if row[1] == "2.00 ms") == [
        ["15.3 MiB", "\N{EN DASH}"],
        ["191 MiB", "150 GB/s"],
    ]
