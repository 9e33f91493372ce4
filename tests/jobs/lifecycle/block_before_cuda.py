import subprocess
import sys

import cuflame

with cuflame.profile():
    subprocess.run([sys.executable, "-c", "import gpu; gpu.attach(); gpu.spin(1)"], check=True)
