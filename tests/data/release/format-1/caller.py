"""An engine written against the release's generated module. It must pass for ever."""

import runpy
import sys

table = runpy.run_path(sys.argv[1])
select = table["select"]

assert table["AXES"] == {"n": 8, "mode": "plain"}
assert table["DEVICES"] == ["AMD EPYC"]
assert select() == {"implementation": "simple", "parameters": {"UNROLL": 1}}
assert select(n=100, mode="halved") == {"implementation": "wide", "parameters": {"WIDTH": 4}}
assert select(n=256, device="AMD EPYC") in table["VARIANTS"]
assert select(n=256)["parameters"] == {"WIDTH": 16}
assert select(device="another card") is None
