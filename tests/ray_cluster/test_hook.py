"""What needs no Ray."""

import json
import sys

import isolation
import pytest
from harness import TESTS, Recording, clean_environment, execute, job_source

WITHOUT_RAY = "import sys\nsys.modules['ray'] = None\nimport cuflame\n"


def test_runtime_env_keeps_the_users_settings_and_hook(stand_in):
    (stand_in.folder / "theirs.py").write_text("def hook():\n    print('theirs')\n")
    source = job_source("hook/runtime_env")
    *hooks, made = stand_in.run_python(source).stdout.splitlines()
    assert hooks == ["theirs", "theirs"]
    ours = {"CUFLAME_PUSH": "unix:new", "CUFLAME_OUTPUT": f"{stand_in.folder}/out", "CUFLAME_BUDGET": "1.5"}
    assert json.loads(made) == {"pip": ["x"], "env_vars": {"A": "1"} | ours}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'unix:socket'", "TypeError: the runtime environment must be a dict"),
        ("push=4242", "TypeError: push must be a URL"),
        ("output=''", "ValueError: the output folder's name is empty"),
        ("budget=-1", "ValueError: "),
        ("{'worker_process_setup_hook': 'setup'}", "TypeError: a set-up hook must be"),
    ],
)
def test_bad_arguments_raise_on_the_driver(stand_in, arguments, message):
    script = stand_in.script(f"{WITHOUT_RAY}cuflame.ray.runtime_env({arguments})")
    result = execute([sys.executable, script], env=stand_in.environment(), status=1)
    assert result.stderr.splitlines()[-1].startswith(message)


@pytest.mark.parametrize("before", ["", "gpu.attach()"], ids=["first", "after CUDA has started"])
def test_a_ray_that_has_changed_costs_only_the_labels(cuda, before):
    source = (
        f"{before}\ncuflame.ray.setup()\ncuflame.ray.setup()\ngpu.attach()\ngpu.spin(1)\ngpu.synchronise()"
    )
    recording = Recording(cuda.folder / "cuflame-out", cuda.run_python(WITHOUT_RAY + source))
    assert [line.partition(" does not work here: ")[0] for line in recording.warnings] == [
        "cuflame: labelling the worker",
        "cuflame: making the job one run",
        "cuflame: labelling an actor's threads",
        "cuflame: labelling tasks",
    ]
    assert recording.totals["kernels"] == 1
    recording.assert_nothing_lost()


def test_generators_keep_their_protocol_and_hold_labels_only_within_a_step(stand_in):
    source = job_source("hook/generators")
    lines = stand_in.run_python(source).stdout.splitlines()
    assert lines == ["got x {'task': 't'}", "1 2 {}", "closed {'task': 't'}"] * 2


def test_nothing_runs_outside_a_network_of_its_own():
    env = clean_environment(PYTHONPATH=TESTS, TEST_OUTER_NETWORK=isolation.network(), **isolation.QUIET)
    result = execute([sys.executable, isolation.__file__, "echo", "ran"], env=env, status=1)
    assert result.stdout == ""
    assert result.stderr.startswith("not starting Ray: the network is not its own")
