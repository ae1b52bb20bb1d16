"""`python timed.py COMMAND...` prints a command's seconds, CPU seconds and peak bytes.

It is a program of its own, and a small one, because a child's peak memory starts at its parent's.
"""

import resource
import subprocess
import sys
from time import perf_counter

started = perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
sys.exit(status)
