"""An output's name says its format."""

import gzip

import pytest
from harness import GPT, GPT_CHANGED, cuflame


@pytest.mark.parametrize("name", ["x.json", "x.html", "x.speedscope.json", "x.folded", "x"])
@pytest.mark.parametrize("suffix", [".gz", ".GZ"])
def test_gz_is_the_rest_of_the_name_gzipped(tmp_path, name, suffix):
    for each in name, name + suffix:
        cuflame("export", GPT, "-o", tmp_path / each)
    assert gzip.decompress((tmp_path / (name + suffix)).read_bytes()) == (tmp_path / name).read_bytes()


def test_pprof_is_gzipped_once(tmp_path):
    cuflame("export", GPT, "-o", tmp_path / "x.pb.gz")
    assert gzip.decompress((tmp_path / "x.pb.gz").read_bytes())[:2] != b"\x1f\x8b"


def test_a_diff_is_gzipped_too(tmp_path):
    cuflame("diff", GPT, GPT_CHANGED, "-o", tmp_path / "x.html.gz")
    assert gzip.decompress((tmp_path / "x.html.gz").read_bytes()).startswith(b"<!DOCTYPE html")


@pytest.mark.parametrize("name", ["x.png", "x.SVG", "x.svg.gz", "x.pdf", "x.csv", "x.json.zst", "x.zip"])
def test_a_format_that_cannot_be_written_is_refused_unless_one_is_given(tmp_path, name):
    assert "cannot export" in cuflame("export", GPT, "-o", tmp_path / name, status=2).stderr
    cuflame("diff", GPT, GPT_CHANGED, "-o", tmp_path / name, status=2)
    assert not (tmp_path / name).exists()
    cuflame("export", GPT, "-o", tmp_path / name, "--format", "folded")
    assert cuflame("export", tmp_path / name).stdout == cuflame("export", GPT).stdout


@pytest.mark.parametrize("name", ["x.txt", "x.out", "run-1.2", "x.collapsed"])
def test_other_names_are_folded(tmp_path, name):
    cuflame("export", GPT, "-o", tmp_path / name)
    assert (tmp_path / name).read_text() == cuflame("export", GPT).stdout
