import subprocess
import sys

code = "import gpu, os; os.chdir('/'); gpu.attach(); gpu.spin(1); gpu.synchronise()"
for child in [subprocess.Popen([sys.executable, "-c", code]) for _ in range(3)]:
    assert child.wait() == 0
