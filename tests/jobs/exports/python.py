import pathlib
import sys

import cuflame

profile = cuflame.Profile()._read(pathlib.Path(sys.argv[1]).read_bytes())
profile.export("python.html", group_by="task")
pathlib.Path("python.pprof").write_bytes(profile.export(format="pprof", group_by="task"))
pathlib.Path("python.speedscope").write_text(profile.export(format="speedscope", group_by="task"))
