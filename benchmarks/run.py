"""Run the benchmarks. They need the extra of that name, and the public data in ../shared.

python benchmarks/run.py [NAME ...]     # by default, all of them
"""

import subprocess
import sys
from pathlib import Path

NAMES = ["ranking", "accuracy", "validation", "monitoring", "speed", "sql_cost", "database", "database_spark"]

if __name__ == "__main__":
    failed = False
    for name in sys.argv[1:] or NAMES:
        print(f"\n== {name}", flush=True)
        failed |= subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")]).returncode != 0
    sys.exit(failed)
