"""Source text: when it shows, what is left out of it, and who never reads it."""

import base64
import gzip
import json
import re
import sys

import pytest
from harness import cuflame
from serving import Server

LAUNCH = "gpu.driver.cuLaunchKernel(*gpu.launch_arguments(1))"


def page_text(html):
    blocks = re.findall(r'id="packed-\w+">([^<]*)<', html)
    return "".join(gzip.decompress(base64.b64decode(block)).decode() for block in blocks)


def record(stand_in, line, newline="\n", **options):
    script = stand_in.folder / "job.py"
    text = f'import gpu\n"""It\'s\nlong"""\ngpu.attach()\n{line}\ngpu.synchronise()\n'
    script.write_bytes(text.replace("\n", newline).encode())
    return script, stand_in.record(sys.executable, script, **options)


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        (f"{LAUNCH}  # secret", LAUNCH),
        (f"""a = 'secret\\'', b"secret#", ""; {LAUNCH}""", f"""a = '...', b"...", ""; {LAUNCH}"""),
        (f"""a = f"{{'secret'}}{{{{secret"; {LAUNCH}""", f'a = f"..."; {LAUNCH}'),
        (f"""a = '''x\nsecret'''; {LAUNCH}; a = '''secret\n'''""", f"'''; {LAUNCH}; a = '''..."),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_line_shows_without_its_strings_and_its_comment(stand_in, line, shown, newline):
    _, recording = record(stand_in, line, newline)
    assert recording.summary["lines"][0]["source"] == shown
    assert shown in recording.process.stderr
    page = page_text((recording.folder / "report.html").read_text())
    assert json.dumps(shown) in page
    assert "secret" not in page + recording.process.stderr


def test_only_a_file_that_is_as_it_was_is_shown_wherever_it_is_now(stand_in):
    script, recording = record(stand_in, LAUNCH)
    (stand_in.folder / "checkout").mkdir()
    moved = script.rename(stand_in.folder / "checkout/job.py")
    assert LAUNCH not in cuflame("summary", recording.folder).stdout
    assert LAUNCH in cuflame("summary", recording.folder, cwd=moved.parent).stdout
    script.write_text(moved.read_text() + "# changed\n")
    assert LAUNCH not in cuflame("summary", recording.folder).stdout


def test_no_source_leaves_it_out_and_profiles_never_hold_it(stand_in):
    _, recording = record(stand_in, LAUNCH, options=["--no-source"])
    folder = recording.folder
    outputs = [
        recording.process.stderr,
        page_text((folder / "report.html").read_text()),
        page_text(cuflame("export", folder, "--format", "html", "--no-source").stdout),
        cuflame("summary", folder, "--no-source", "--all").stdout,
        cuflame("summary", folder, "--no-source", "--json").stdout,
        cuflame("export", folder, "--format", "json").stdout,
        *(path.read_text() for path in folder.glob("cuflame-*")),
    ]
    assert not any(LAUNCH in output for output in outputs)
    assert LAUNCH in page_text(cuflame("export", folder, "--format", "html").stdout)


def test_the_server_opens_no_path_that_a_profile_names(stand_in):
    with Server(stand_in.folder / "data") as server:
        record(stand_in, LAUNCH, options=["--push", server.url])
        page = page_text(server.export(format="html").text)
    assert "job.py:<module>:5" in page
    assert LAUNCH not in page
