"""Uses an installed ksweep as docs/python.md does, in the current folder."""

import re
import subprocess
import sys
from pathlib import Path

import ksweep

page = Path(sys.argv[1]).read_text()
for name, text in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
    Path(name).write_text(text)
exec(re.findall(r"```python\n(import ksweep.*?)```", page, re.DOTALL)[0])

results = ksweep.run("sweep.json", "--only", "blocked,BLOCK=128", output="one.json.gz")
assert [winner.shape["n"] for winner in results.winners] == [256, 4096]
assert ksweep.load("one.json.gz") == results

subprocess.run(
    [sys.executable, "-m", "ksweep", "export", "one.json.gz", "-o", "table.json"], check=True
)
for table in (results.table(), ksweep.Table.load("table.json")):
    assert table.select(n=300) == {"implementation": "blocked", "parameters": {"BLOCK": 128}}
    assert table.covers(n=256) and not table.covers(n=5000)

try:
    ksweep.run("absent.json", output="never.json")
except ksweep.Error as error:
    assert error.code == 2 and "absent.json" in str(error)
else:
    sys.exit("a missing sweep raised nothing")
