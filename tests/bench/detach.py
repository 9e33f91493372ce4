"""What a job on a GPU survives when a bare CUPTI client leaves it with cuptiFinalize, and what that costs.

cuflame stays in a process: docs/budget.md has the reasons. This tries them on another CUPTI.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import TESTS, execute

CYCLE = "subscribe,on,launch,sync,off"
CASES = {
    "Launches before, with records, without, and after": "storm,subscribe,on,storm,off,storm,leave,storm",
    "A graph whose last replay was recorded": "graph,subscribe,on,replay,sync,off,leave,replay,sync",
    "One whose last was not": "graph,subscribe,on,replay,sync,off,replay,sync,leave,replay,sync",
    "Leaving beside a kernel that waits": f"{CYCLE},thread,spin,watch,leave,rest",
    "Returning beside one": "thread,spin,watch,subscribe,rest",
    "Staying beside one": f"{CYCLE},thread,spin,watch,rest",
    "Memory over the cycles": f"cycles=300,{CYCLE},leave",
    "Leaving within a call, beside three threads": f"thread,thread,thread,cycles=300,{CYCLE},leave-in-call",
}


def main():
    cupti = Path(shutil.which("nvcc")).resolve().parent.parent / "extras/CUPTI"
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "detach")
        flags = [f"-I{cupti}/include", f"-L{cupti}/lib64", "-Xlinker", f"-rpath={cupti}/lib64", "-lcupti"]
        execute(["nvcc", "-O2", "-arch=native", TESTS / "bench/workloads/detach.cu", *flags, "-o", program])
        for title, steps in CASES.items():
            print(f"{title}:", flush=True)
            subprocess.run(["timeout", "60", program, steps], check=False)


if __name__ == "__main__":
    main()
