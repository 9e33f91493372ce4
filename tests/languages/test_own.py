"""--own, for code that is installed like a library."""

import json
import shutil
import sys

import pytest
from harness import PROGRAMS, cuflame, frame_at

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
