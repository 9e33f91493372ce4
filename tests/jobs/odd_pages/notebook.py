import pathlib
import sys

import cuflame

profile = cuflame.Profile()._read(pathlib.Path(sys.argv[1]).read_bytes())
pathlib.Path(sys.argv[2]).write_text("<!DOCTYPE html><meta charset=utf-8>" + profile._repr_html_())
