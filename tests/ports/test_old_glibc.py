"""The wheel on RHEL 8's glibc: its own loader and libraries, and none of the system's."""

import gzip
import json
import platform
import re
import sys
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, clean_environment, execute, parse_folded, wait_for
from made_up_sender import Sender
from serving import Server
from sysroots import build_against, glibc_in, sysroot_for


@pytest.fixture
def sysroot():
    return sysroot_for(platform.machine())


@pytest.fixture
def libraries(sysroot):
    return glibc_in(sysroot) / "lib64"


def move_to(libraries, program, copy):
    (loader,) = libraries.glob("ld-linux-*")
    execute(["patchelf", "--set-interpreter", loader, "--output", copy, program])
    execute(["patchelf", "--force-rpath", "--set-rpath", libraries, "--no-default-lib", copy])
    copy.chmod(0o755)
    return copy


@pytest.fixture
def program(wheel, libraries, tmp_path):
    execute([sys.executable, "-m", "pip", "install", "--no-index", "--target", tmp_path / "site", wheel])
    installed = tmp_path / "site/bin/cuflame"
    return move_to(libraries, installed, installed)


@pytest.mark.usefixtures("sysroot")
def test_auditwheel_agrees_with_the_tag(wheel):
    tag = f"manylinux_2_28_{platform.machine()}"
    assert wheel.name.endswith(f"-py3-none-{tag}.whl")
    report = " ".join(execute(["auditwheel", "show", wheel]).stdout.split())
    assert f'is consistent with the following platform tag: "{tag}"' in report


def test_it_records_summarises_and_exports(program, sysroot, libraries, tmp_path):
    build = build_against(sysroot, BUILD / "old-glibc", "driver_api", "fake_cupti")
    job = move_to(libraries, build / "programs/driver_api", tmp_path / "job")
    out = tmp_path / "out"
    env = clean_environment(LD_LIBRARY_PATH=f"{libraries}:{build / 'fake_cuda'}", LD_DEBUG="files")
    log = execute([program, "run", "--trace", "-o", out, job, PROGRAMS / "spin.ptx", "ratio"], env=env).stderr
    loaded = {Path(path) for path in re.findall(r"calling init: (\S+)", log)}
    assert {path.parent for path in loaded} == {libraries, build / "fake_cuda", tmp_path / "site/cuflame/lib"}

    summary = json.loads(execute([program, "summary", out, "--json"]).stdout)
    assert not any(summary["losses"].values())
    assert [process["complete"] for process in summary["processes"]] == [True]
    stacks = parse_folded(execute([program, "export", out]).stdout)
    by_function = {stack[1].rsplit(":", 1)[0]: ns for stack, ns in stacks.items()}
    assert by_function.pop("driver_api.c:heavy") > by_function.pop("driver_api.c:light") > 0
    assert by_function == {}
    execute([program, "export", out, "-o", tmp_path / "gpu.pb.gz"])
    assert b"heavy_then_light" in gzip.decompress((tmp_path / "gpu.pb.gz").read_bytes())


@pytest.mark.full
def test_its_server_folds_what_it_is_sent(program, libraries, tmp_path):
    sender = Sender(0, stacks=20, variants=1)
    with Server(tmp_path / "data", program=program) as server:
        assert f"{libraries.resolve()}/libc-2.28.so" in Path(f"/proc/{server.process.pid}/maps").read_text()
        server.post(sender.delta(0))
        wait_for(lambda: not server.metrics()["server_inbox_bytes"])
        assert server.total() == sender.total_ns([0])
