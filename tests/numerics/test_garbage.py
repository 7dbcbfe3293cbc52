import subprocess
import sys

PROGRAM = """
import gc, weakref
from decision_eval.numerics.garbage import collect_rarely

class Cycle:
    def __init__(self):
        self.me = self

collect_rarely()
import asyncio
gc.collect(0)
cycle = weakref.ref(Cycle())
gc.collect(0)
print(cycle() is None, any(found is asyncio.run for found in gc.get_objects()))
"""


def test_libraries_are_set_aside_and_later_cycles_are_still_collected():
    printed = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["True", "False"]
