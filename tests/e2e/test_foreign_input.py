"""Files as other tools and editors leave them give what clean ones do, within the stated limits."""

import gzip
import json
import re
import shutil
import subprocess

import pytest
from harness import COMMUNICATION, MIB, TESTS, cuflame, draw
from made_up import Work, write_profile
from test_bad_input import refusal

CLEAN = "main (jöb.py:3);load data (jöb.py:9) 1500\nmain (jöb.py:3);step 2;😀 25\n"
TIME = re.compile(r"\d (ns|us|ms|s)\b|nanoseconds|GPU time")
SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "gzip of utf-16": lambda text: gzip.compress(text.encode("utf-16")),
    "gzip in two members": lambda text: gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode()),
}
FOLDED_SAVINGS = SAVINGS | {
    "comments": lambda text: f"# from perf\n\n{text} \t\n  #old;stack 5\n".encode(),
    "tab": lambda text: re.sub(r" (\d+)\n", r"\t\1 \n", text).encode(),
    "spaces": lambda text: re.sub(r" (\d+)\n", r"     \1\n", text).encode(),
    "reals": lambda text: text.replace("1500", "1.5e+03").replace("25", "25.000").encode(),
    "joined with their marks": lambda text: b"".join(
        line.encode("utf-8-sig") for line in text.splitlines(True)
    ),
}


def written(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("saving", FOLDED_SAVINGS)
def test_folded_text_however_it_was_saved(tmp_path, saving):
    result = cuflame("export", written(tmp_path / "in", FOLDED_SAVINGS[saving](CLEAN)))
    assert (result.stdout, result.stderr) == (CLEAN, "")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        pytest.param(" 13", "[no stack] 13", id="py-spy, outside Python"),
        pytest.param("thread (0x7F1A): worker 1;<module> (<string>:1) 191", None, id="py-spy --threads"),
        pytest.param(
            ";[unknown];do_syscall_64_[k] 10101010", "[unknown];do_syscall_64_[k] 10101010", id="perf"
        ),
        pytest.param(
            "[C2 Compiler tid=71];java/util/Map.get_[j] 9007199254740993", None, id="async-profiler"
        ),
        pytest.param("job.py(4):_<module>;<built-in_method_mm_of_type_object_at_0x7f> 87", None, id="torch"),
    ],
)
def test_what_other_tools_write(line, expected):
    result = cuflame("export", "-", input=line + "\n")
    assert (result.stdout, result.stderr) == ((expected or line) + "\n", "")


def test_a_two_column_diff_is_refused_by_name():
    assert "line 2 and all after it end in two counts, so it is a two-column diff" in (
        cuflame("export", "-", input="#\na 1 2\nb 0 3", status=2).stderr
    )


@pytest.mark.parametrize("text", ["thread 1 2\nthread 2 3", "a 1\t2\nb 0\t3", "a 1 2\nb 3"])
def test_names_that_end_in_numbers_are_no_diff(text):
    assert cuflame("summary", "-", input=text).stdout.startswith("Folded stacks: 5 in all")


def test_a_stack_may_begin_with_a_hash():
    stacks = "#1;eval;f 5\n#<Class:Foo>#run;bar 12\nmain;baz 3\n"
    assert cuflame("export", "-", input="# made in 2026\n#samples: 20\n#comment\n" + stacks).stdout == stacks


def test_py_spy_may_name_a_subprocess_over_several_lines():
    text = """process 101:"python ps.py";<module> (ps.py:5) 95
process 101:"python ps.py";process 102:"python -c import time
t = 3

while t: pass";<module> (<string>:3) 58
"""
    assert [line.rpartition(" ")[2] for line in cuflame("export", "-", input=text).stdout.splitlines()] == [
        "95",
        "58",
    ]


def test_fractions_reach_every_output(tmp_path):
    text = "a;b 1234.5\na;c 0.125\n"
    path, saved = written(tmp_path / "in", text), tmp_path / "saved.json"
    cuflame("export", path, "-o", saved)
    assert cuflame("export", saved).stdout == text
    assert cuflame("export", saved, "-", "--match", "b", input="a;b 2").stdout == "a;b 1236.5\n"
    assert "<title>b (1,234" in draw(text)
    assert "1,234.625 in all" in cuflame("summary", path).stdout
    summary = json.loads(cuflame("summary", path, "--json").stdout)
    assert (summary["totals"]["folded"], summary["leaves"][1]) == (1234.625, {"name": "c", "folded": 0.125})
    (drawn,) = json.loads(cuflame("export", path, "--format", "speedscope").stdout)["profiles"]
    assert (drawn["unit"], drawn["weights"], drawn["endValue"]) == ("none", [1234.5, 0.125], 1234.625)
    cuflame("export", path, "-o", tmp_path / "out.pb.gz")
    assert b"unknown/1000" in gzip.decompress((tmp_path / "out.pb.gz").read_bytes())
    diff = cuflame("diff", "-", path, "--format", "folded", "--fail-above", "1 %", input="a;b 1000", status=1)
    assert diff.stdout == "a;b 1000 1234.5\na;c 0 0.125\n"
    assert "from 1,000 to 1,234.625" in diff.stderr


@pytest.mark.parametrize(
    ("text", "options"), [(CLEAN, []), (CLEAN, ["--match", "nothing"]), ("a 0\n", []), ("# none\n", [])]
)
def test_folded_counts_never_read_as_time(tmp_path, text, options):
    path, saved = written(tmp_path / "in", text), tmp_path / "saved.json"
    cuflame("export", path, *options, "-o", saved)
    assert list(json.loads(saved.read_text())["metrics"]) == ["folded"]
    for words in (["summary", path], ["diff", path, path], ["export", path, "--format", "speedscope"]):
        assert not TIME.search(cuflame(*words, *options).stdout)
    assert not TIME.search(cuflame("summary", saved).stdout)


def test_folded_counts_do_not_join_a_profile_without_gpu_work(tmp_path):
    profile = json.loads(COMMUNICATION.read_text())
    profile["metrics"] = {"host-time": profile["metrics"]["host-time"]}
    path = written(tmp_path / "calls.json", json.dumps(profile))
    assert "no known unit" in refusal("summary", path, "-", input=CLEAN)


@pytest.fixture(scope="module")
def clean_summary():
    return cuflame("summary", COMMUNICATION, "--json").stdout


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_profile_however_it_was_saved(tmp_path, saving, clean_summary):
    text = json.dumps(json.loads(COMMUNICATION.read_text()), indent="\t", sort_keys=True)
    assert (
        cuflame("summary", written(tmp_path / "in", SAVINGS[saving](text)), "--json").stdout == clean_summary
    )


@pytest.mark.parametrize("spelling", ["{}.0", "{:.16e}"])
def test_a_profile_that_went_through_doubles(spelling, clean_summary):
    def respell(token):
        if token[0].startswith('"'):
            return '"' + "".join(f"\\u{ord(each):04x}" for each in json.loads(token[0])) + '"'
        number = json.loads(token[0])
        return spelling.format(int(number)) if number == int(number) else token[0]

    backwards = json.loads(COMMUNICATION.read_text(), object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    text = re.sub(r'"(\\.|[^"])*"|-?\d[\d.e+-]*', respell, json.dumps(backwards))
    assert cuflame("summary", "-", "--json", input=text).stdout == clean_summary


def test_a_sum_of_squares_as_javascript_spells_it(tmp_path):
    profile = json.loads(write_profile(tmp_path / "p.json", [Work(["k"], 10**10)]).read_text())
    profile["durations"]["sum_of_squares"] = [10**20]
    saved = cuflame("export", "-", "--format", "json", input=json.dumps(profile)).stdout
    assert json.loads(saved)["durations"]["sum_of_squares"] == [1e20]
    profile["metrics"]["gpu-time"]["value"] = [2**63]
    assert "gpu-time.value[0] is not a whole number" in refusal("summary", "-", input=json.dumps(profile))


@pytest.mark.parametrize("name", ["cuflame-20260101T000000-a.json", "mine.json"])
def test_a_folder_that_was_gzipped(tmp_path, name, clean_summary):
    original = tmp_path / name
    shutil.copy(COMMUNICATION, original)
    written(tmp_path / f"{name}.gz", gzip.compress(original.read_bytes()))
    assert cuflame("summary", tmp_path, "--json").stdout == clean_summary
    original.unlink()
    assert cuflame("summary", tmp_path, "--json").stdout == clean_summary


def test_options_in_any_spelling():
    plain = cuflame("export", COMMUNICATION, "--metric", "host-time", "--group-by", "pid", "--from", "0.5")
    spelt = cuflame("EXPORT", COMMUNICATION, "--Metric=HOST_TIME", "--GROUP_BY", "pid", "--from", "500 MS")
    assert (spelt.stdout, spelt.stderr) == (plain.stdout, plain.stderr)
    assert plain.stdout


def test_variables_in_any_spelling(stand_in):
    variables = {"CUFLAME_TRACE": " On", "CUFLAME_TRACE_LIMIT": "1.5 mib"}
    recording = stand_in.record_python("gpu.attach(); gpu.spin(1)", **variables)
    (trace,) = recording.folder.glob("*.trace")
    assert int.from_bytes(trace.read_bytes()[24:32], "big") == 1.5 * MIB
    assert not recording.warnings


def test_limits(tmp_path):
    assert cuflame("export", "-", input="a;" * 16384 + " 1").stdout.count("a") == 16384
    assert "line 2: the stack is over 16384 frames" in refusal(
        "export", "-", input="a 1\n" + "a;" * 16385 + " 1"
    )
    assert "line 1 holds zero bytes" in refusal("export", "/dev/zero")
    with subprocess.Popen(
        ["sh", "-c", "echo a 1; exec tr '\\0' a </dev/zero"], stdout=subprocess.PIPE
    ) as endless:
        assert "line 2 is over the limit of 64 MiB" in refusal("export", "-", stdin=endless.stdout)
    bomb = written(tmp_path / "bomb", gzip.compress(b"a 1\n" * MIB) * 1000)
    assert "over 500 times its size" in refusal("export", bomb)
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(1024 * MIB + 1)
    assert "over the limit of 1024 MiB" in refusal("export", huge.name)


def test_a_stored_profile_of_fractions_opens():
    assert (
        cuflame("export", TESTS / "samples/profile-v1-folded.json").stdout
        == "main;load 0.125\nmain;step 20\n"
    )
