"""Runs every benchmark in turn, which takes two hours: python -m benchmarks

It needs the test extra, a JDK, Maven, PostgreSQL, Chromium, and:
pip install -r benchmarks/requirements.txt
"""

import subprocess
import sys

PARTS = [
    *("steady cost", "steady rate", "steady sweeps", "service", "refits", "kernels", "graphs"),
    *("scale", "people", "rhythm_and_outlook_cost", "wide", "reading", "reading_formats"),
    *("sink", "dashboard"),
]

for part in PARTS:
    print(f"\n## {part}\n", flush=True)
    subprocess.run([sys.executable, "-m", *f"benchmarks.{part}".split()], check=True)
