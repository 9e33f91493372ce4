import json
import pickle
import sys
from pathlib import Path

import cuflame

p = pickle.loads(pickle.dumps(cuflame.Profile()._read(Path(sys.argv[1]).read_bytes())))
summaries = [p.summary(), p.select(task="warm").summary()]
print(json.dumps([[each.coverage, each.estimated, str(each)] for each in summaries]))
