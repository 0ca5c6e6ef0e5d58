"""Checks a goldref command against the table of output hashes, on each of its SIMD targets."""

import argparse
import sys
import tempfile
from pathlib import Path

from hashes.table import Suite, commit_table, committed_table, differences, simd_targets

parser = argparse.ArgumentParser(prog="python -m hashes", description=__doc__)
parser.add_argument("--rewrite", action="store_true", help="first write the table from the best target")
parser.add_argument("command", nargs=argparse.REMAINDER, help="with absolute paths, after any emulator")
arguments = parser.parse_args()

failed = False
with tempfile.TemporaryDirectory() as folder:
    suite = Suite(Path(folder))
    for i, target in enumerate(simd_targets(arguments.command)):
        table = suite.table(arguments.command, "--simd", target)
        if arguments.rewrite and i == 0:
            commit_table(table)
        faults = differences(table, committed_table())
        print(f"{target}: {len(faults)} of {len(table)} rows differ", *faults, sep="\n  ", flush=True)
        failed |= bool(faults)
sys.exit(failed)
