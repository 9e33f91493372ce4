"""cuflame diff."""

import re

import pytest
from harness import GPT, GPT_CHANGED, cuflame, draw
from made_up import Work, write_profile


@pytest.fixture
def write(tmp_path):
    """A profile, or folded text, from each stack's nanoseconds."""

    def write_side(name, stacks):
        if name.endswith(".json"):
            return write_profile(
                tmp_path / name, [Work(stack.split(";"), ns) for stack, ns in stacks.items()]
            )
        (tmp_path / name).write_text("".join(f"{stack} {ns}\n" for stack, ns in stacks.items()))
        return tmp_path / name

    return write_side


def columns(*arguments):
    lines = [
        line.rsplit(" ", 2) for line in cuflame("diff", *arguments, "--format", "folded").stdout.splitlines()
    ]
    return {stack.replace("[GPU] ", ""): (int(before), int(after)) for stack, before, after in lines}


def test_a_real_change_with_every_line_moved():
    """The later run has two more lines at the top, another folder, ReLU for GELU and an unfused optimiser."""
    headline, lines, kernels, copies = cuflame("diff", GPT, GPT_CHANGED, "--top", "99").stdout.split("\n\n")
    assert headline == "GPU time: 1.47 s before, 1.71 s after: +245 ms (+16.7%)"
    assert [line.split()[-1] for line in lines.splitlines()[1:4]] == [
        "gpt.py:train:45",
        "gpt.py:train:46",
        "gpt.py:feed_forward:28",
    ]
    assert not re.search("new|gone", lines)
    assert re.search(r"gone .* -800  vectorized_elementwise_kernel<GeluCUDAKernelImpl>", kernels)
    assert re.search(r"\+147 ms +new .* memcpy DtoD", copies)


def test_flamegraph_pl_draws_the_two_columns():
    svg = draw(cuflame("diff", GPT, GPT_CHANGED, "--format", "folded").stdout)
    red, green, _ = map(
        int, re.search(r"<title>\[GPU\] memcpy DtoD \(.*?; \+.*?rgb\((\d+),(\d+),(\d+)\)", svg, re.S).groups()
    )
    assert red > green


@pytest.mark.parametrize("suffix", [".json", ".folded"])
@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        pytest.param("10a 11b", "13a 14b", "13a=1,1 14b=2,2", id="shifted"),
        pytest.param("10a 11a 12a", "11a 12a 13a", "11a=1,1 12a=2,2 13a=3,3", id="alike and shifted"),
        pytest.param("10a 11a 12a", "11a 12a", "10a=1,0 11a=2,1 12a=3,2", id="alike and one is idle"),
        pytest.param("10a 11b", "10b 11a", "10b=2,1 11a=1,2", id="swapped"),
        pytest.param("10a 11b", "10a 11c 12b", "10a=1,1 11c=0,2 12b=2,3", id="inserted"),
        pytest.param("10a 11b 12c", "10a 11c", "10a=1,1 old11b=2,0 11c=3,2", id="removed"),
        pytest.param(
            "10a 11b 12c", "15a 16d 17c", "15a=1,1 16b=2,0 16d=0,2 17c=3,3", id="rewritten and shifted"
        ),
        pytest.param("10a 20b", "10a 40c", "10a=1,1 20b=2,0 40c=0,2", id="unrelated"),
    ],
)
def test_lines_that_moved_still_match(write, suffix, before, after, expected):
    """A word is a line of one function, and the kernel that it launches. The nth word takes n nanoseconds."""

    def stack(word):
        old, line, kernel = re.fullmatch(r"(old)?(\d+)(\w)", word).groups()
        return f"job.py:step{' (old)' if old else ''}:{line};{kernel}"

    sides = [
        write(name + suffix, {stack(word): n for n, word in enumerate(words.split(), 1)})
        for name, words in (("a", before), ("b", after))
    ]
    pairs = [word.split("=") for word in expected.split()]
    assert columns(*sides) == {stack(word): tuple(map(int, values.split(","))) for word, values in pairs}


def test_a_pattern_sees_the_later_runs_lines():
    text = cuflame("diff", GPT, GPT_CHANGED, "--match", "gpt.py:train:45").stdout
    assert text.startswith("GPU time: 1.01 s before, 1.18 s after")


def test_files_of_one_name_and_programs_are_followed_to_another_folder(tmp_path):
    def write_side(root, line):
        stacks = [
            [f"/{root}/encoder/model.py:forward:{line}"],
            [f"/{root}/decoder/model.py:forward:10"],
            [("native", "solve()", f"/{root}/app", 0)],
        ]
        return write_profile(
            tmp_path / f"{root}.json", [Work([*stack, "k"], 1 << n) for n, stack in enumerate(stacks)]
        )

    assert (
        cuflame("diff", write_side("old", 10), write_side("new", 13)).stdout
        == "GPU time: 7 ns before, 7 ns after: 0 ns (0%)\n"
    )


def test_other_profilers_folded_lines_match_too(write):
    sides = write("a", {"step (job.py:10);f": 1}), write("b", {"step (job.py:12);f": 2})
    assert columns(*sides) == {"step (job.py:12);f": (1, 2)}


@pytest.mark.parametrize(
    ("after", "limit", "status"),
    [
        (1050, "5", 0),
        (1051, "5", 1),
        (1051, "5.1%", 0),
        (1007, "0.7", 0),
        (1000, "0", 0),
        (1001, "0", 1),
        (1, "0", 0),
    ],
)
def test_fail_above(write, tmp_path, after, limit, status):
    sides = write("a.json", {"k": 1000}), write("b.json", {"k": after})
    result = cuflame("diff", *sides, "--fail-above", limit, "-o", tmp_path / "diff.html", status=status)
    assert result.stdout.startswith("GPU time: 1.00 us before")
    assert ("GPU time grew" in result.stderr) == bool(status)
    assert (tmp_path / "diff.html").exists()
    cuflame("diff", *sides)


def test_a_guard_never_passes_for_want_of_work(write):
    full, empty = write("a.json", {"k": 1000}), write("b.json", {})
    for arguments in (
        [full, empty, "--match", "k"],
        [empty, full],
        [full, full, "--match", "renamed"],
        [full, full, "--metric", "bytes"],
    ):
        assert "no GPU work to compare" in cuflame("diff", *arguments, "--fail-above", "5", status=2).stderr
    more = write("c.json", {"k": 1000, "copy": 1})
    cuflame("diff", full, more, "--match", "copy", "--fail-above", "500", status=1)
    cuflame("diff", more, full, "--match", "copy", "--fail-above", "0")


def test_losses_say_which_side_they_are_on(write, tmp_path):
    lossy = write_profile(tmp_path / "b.json", [Work(["k"], 1)], losses={"backlog": 7})
    assert (
        "Warning: after, 7 operations were dropped"
        in cuflame("diff", write("a.json", {"k": 1}), lossy).stdout
    )
