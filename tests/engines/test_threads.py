import threading

import pytest

from sapwood.engines.threads import even_ranges, spread, thread_count


def test_negative_counts_leave_cores_free_but_never_all():
    assert thread_count(None) == thread_count(-1) == thread_count(0) >= 1
    assert thread_count(-2) == max(1, thread_count(None) - 1)
    assert (thread_count(-999), thread_count(5)) == (1, 5)


def test_spreading_ranges_covers_everything_in_order():
    assert spread(lambda span: list(range(*span)), even_ranges(7, 3), 2) == [[0, 1], [2, 3], [4, 5, 6]]


@pytest.mark.parametrize("error", [ValueError, IndexError])
def test_a_failure_on_any_thread_is_raised_and_leaves_the_rest_undone(error):
    both_working, done = threading.Barrier(2), []

    def work(item):
        if item < 2:
            both_working.wait(30)
            raise error(item)
        done.append(item)

    with pytest.raises(error):
        spread(work, range(100), 2)
    assert not done
