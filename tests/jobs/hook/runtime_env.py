import json
import sys

import theirs

import cuflame

sys.modules["ray"] = None
for hook in (theirs.hook, "theirs.hook"):
    base = {"pip": ["x"], "env_vars": {"A": "1", "CUFLAME_PUSH": "old"}, "worker_process_setup_hook": hook}
    before = repr(base)
    made = cuflame.ray.runtime_env(base, push="unix:new", output="out", budget=1.5)
    assert repr(base) == before
    made.pop("worker_process_setup_hook")()
print(json.dumps(made))
