"""No language's strings or comments reach a report, however its file was saved."""

import json
import zlib

import pytest
from harness import TESTS, cuflame

CASES = {
    "a.cu": [
        (r'f("a \" secret", 1); // secret', 'f("...", 1);'),
        (r"""g('"', 1'000'000, '\''); /* secret""", "g('...', 1'000'000, '...');"),
        ('secret */ h(R"x(secret )" secret', 'h(R"..."'),
        ('secret)x", 2);', ", 2);"),
        ("#error it's", "#error it'...'"),
        ('k("http://secret");', 'k("...");'),
    ],
    "a.F90": [
        (r"call f('it''s a secret\', x) ! secret", "call f('...''...', x)"),
        ('call g("secret &', 'call g("..."'),
        ('&secret", y)', ", y)"),
    ],
    "a.f": [("C it's a secret", None), ("      CALL F('secret')", "CALL F('...')")],
    "a.jl": [
        ("y = x' * f(x)' #= a #= secret =# secret =# + 1 # secret", "y = x' * f(x)'  + 1"),
        ("""run(`secret`, '"', "a $(get(ENV, "secret", ")")) secret")""", "run(`...`, '...', \"...\")"),
        ('f("""secret " secret', 'f("..."'),
        ('secret""", raw"$(secret")', ', raw"...")'),
    ],
}
SAVED = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", CASES)
def test_strings_and_comments_are_left_out(tmp_path, name, saved):
    source = tmp_path / name
    source.write_bytes(SAVED[saved]("".join(f"{line}\n" for line, _ in CASES[name])))
    profile = json.loads((TESTS / "samples/profile-v1-lines.json").read_text())
    profile["strings"] = [str(source) if text.endswith("solver.c") else text for text in profile["strings"]]
    profile["processes"][0]["sources"] = f"{zlib.crc32(source.read_bytes()):08x} {source}\n"
    lines = profile["frames"]["line"]
    for number, (_, shown) in enumerate(CASES[name], 1):
        profile["frames"]["line"] = [line and number for line in lines]
        summary = json.loads(cuflame("summary", "-", "--json", input=json.dumps(profile)).stdout)
        assert summary["lines"][0].get("source") == shown
