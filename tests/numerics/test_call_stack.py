import pytest

from decision_eval.numerics.call_stack import with_deep_stack

resource = pytest.importorskip("resource")


def test_calls_at_any_depth_ask_the_system_for_no_memory():
    def descend(depth):
        return descend(depth - 1) + 1 if depth else 0

    @with_deep_stack
    def page_faults(turns):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        assert all(descend(500) == 500 for _ in range(turns))
        return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

    assert page_faults(1000) < 1000  # without the room, each turn has about ten
