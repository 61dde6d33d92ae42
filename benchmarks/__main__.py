"""Runs every benchmark in turn, which takes an hour: python -m benchmarks

It needs the test extra, Java, Maven, Chromium, and: pip install -r benchmarks/requirements.txt
"""

import subprocess
import sys

for name in "kernels", "service", "graphs", "scale", "wide", "reading", "dashboard":
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
