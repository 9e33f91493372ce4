"""--own, for code that is installed like a library."""

import json
import shutil
import sys

import pytest
from harness import PROGRAMS, cuflame, frame_at
from lines import KERNEL, SOURCES, build

LAYER = """import gpu


def forward():
    gpu.call("cuLaunchKernel", *gpu.launch_arguments(2))  # its own
"""


@pytest.fixture
def installed(stand_in):
    """In a project, and an environment, that are named like the package."""
    packages = stand_in.folder / "shop/.venv/lib/python3.12/site-packages"
    (packages / "shop/models").mkdir(parents=True)
    (packages / "shop/models/layer.py").write_text(LAYER)
    for name in ["gpu.py", "spin.ptx"]:
        shutil.copy(PROGRAMS / name, packages)
    script = stand_in.script(
        "from shop.models import layer\ngpu.attach()\nlayer.forward()\ngpu.synchronise()"
    )

    def record(*options):
        return stand_in.record(sys.executable, script, options=["--trace", *options], PYTHONPATH=packages)

    record.line = frame_at(packages / "shop/models/layer.py", "forward", "# its own")
    record.caller = frame_at(script, "<module>", "forward")
    record.packages = packages
    return record


def top_line(folder, *options, **more):
    return json.loads(cuflame("summary", folder, "--json", *options, **more).stdout)["lines"][0]


def test_patterns(installed, stand_in):
    folder = installed().folder
    assert top_line(folder)["name"] == installed.caller
    for pattern in [
        "shop",
        "shop/",
        "shop.models",
        "shop/models",
        "sh*",
        "*/site-packages/shop/*",
        "layer",
        "layer.py",
        "./shop",
        installed.packages / "shop",
    ]:
        assert top_line(folder, "--own", pattern, cwd=installed.packages)["name"] == installed.line, pattern
    for pattern in ["sho", "hop", "shop.other", stand_in.folder / "shop", ".venv"]:
        assert top_line(folder, "--own", pattern)["name"] == installed.caller, pattern
    assert top_line(folder, "--own", "other", "--own", "shop")["name"] == installed.line
    assert top_line(folder, env=stand_in.environment(CUFLAME_OWN="other::shop"))["name"] == installed.line


def test_its_text_shows_while_the_file_is_what_ran(installed):
    folder = installed().folder
    assert top_line(folder, "--own", "shop")["source"] == 'gpu.call("...", *gpu.launch_arguments(2))'
    (installed.packages / "shop/models/layer.py").write_text(LAYER.replace("2", "3"))
    assert "source" not in top_line(folder, "--own", "shop")


def test_in_every_command(installed):
    recording = installed("--own", "shop")
    assert installed.line in recording.process.stderr
    (installed.packages / "shop/models/layer.py").write_text(LAYER.replace("2", "3"))
    for command in [("trace", recording.folder), ("diff", recording.folder, installed().folder)]:
        assert installed.line in cuflame(*command, "--own", "shop").stdout
        assert installed.line not in cuflame(*command).stdout
    for command in ["export", "status", "attach", "serve"]:
        assert "--own PATTERN" in cuflame(command, "--own", "shop", "--help").stdout


def test_mistakes_are_named(installed):
    folder = installed().folder
    assert "fits --own shoq" in cuflame("summary", folder, "--own", "shoq").stderr
    assert "without a colon" in cuflame("summary", folder, "--own", "a:b", status=2).stderr
    assert "No such file" in cuflame("summary", folder, "--own", "./nowhere", status=2).stderr


@pytest.mark.parametrize("recorded_with", [[], ["--own", "libdriver"]])
def test_a_wait_is_found_whichever_code_was_the_users_while_recording(stand_in, recorded_with):
    source = SOURCES / "solver.c"
    recording = stand_in.record(build(source, stand_in.folder), 500, options=recorded_with, **KERNEL)
    assert " ".join(["--all", *recorded_with]) + "\n" in recording.process.stderr
    for options, line in [
        ([], frame_at(source, "step", "planted")),
        (["--own", "libdriver"], "gpu_wait"),
        (["--own", "libdriver", "--own", "!libdr*"], frame_at(source, "step", "planted")),
    ]:
        summary = json.loads(cuflame("summary", recording.folder, "--json", *options).stdout)
        assert [finding["name"] for finding in summary["findings"] if finding["kind"] == "synchronise"] == [
            line
        ]
        assert f"launch gaps after a wait at {line}" in [row["name"] for row in summary["gaps"]]


def test_a_wrapper_can_be_disowned(stand_in):
    script = stand_in.script("gpu.attach(); gpu.spin(1); gpu.synchronise()  # launches")
    shutil.copytree(PROGRAMS, stand_in.folder / "third_party", ignore=shutil.ignore_patterns("site-packages"))
    folder = stand_in.record(sys.executable, script, PYTHONPATH=stand_in.folder / "third_party").folder
    assert top_line(folder)["name"].startswith("gpu.py:call:")
    assert top_line(folder, "--own", "!third-party")["name"] == frame_at(script, "<module>", "# launches")


def test_a_script_that_pip_wrote_gets_a_hint(installed, stand_in):
    script = stand_in.folder / "bin/train"
    script.parent.mkdir()
    script.write_text(
        "from shop.models.layer import forward, gpu\ngpu.attach()\nforward()\ngpu.synchronise()"
    )
    recording = stand_in.record(sys.executable, script, PYTHONPATH=installed.packages)
    assert "add --own shop\n" in recording.process.stderr
    assert "\ntrain on a" in recording.process.stderr
    assert "add --own" not in cuflame("summary", recording.folder, "--own", "shop").stdout
