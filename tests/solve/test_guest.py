"""HiGHS is shared with whatever else runs in the process."""

from concurrent.futures import ThreadPoolExecutor

import highspy
import pytest

from causalbound.solve import highs
from tests.solve.test_engines import ends, study


def host_solve(threads):
    """Whether another library's solve on so many threads succeeds."""
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("threads", threads)
    solver.addVar(0, 1)
    return solver.run() == highspy.HighsStatus.kOk


def in_new_thread(work):
    """Each thread has a scheduler of its own, so other tests leave no trace in this one."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def test_bounds_are_right_after_a_threaded_solve_and_the_host_can_go_on():
    spec = study(0, 2, 2, 2)
    assert in_new_thread(lambda: (host_solve(2), ends(spec), host_solve(2))) == (
        True,
        pytest.approx(ends(spec)),
        True,
    )


def test_the_host_may_choose_its_threads_after_us():
    assert in_new_thread(lambda: ends(study(0, 2, 2, 2)) and host_solve(3))


@pytest.mark.parametrize("thread_from", [0, highs._THREAD_FROM])
def test_concurrent_calls_agree_with_single_ones(monkeypatch, thread_from):
    monkeypatch.setattr(highs, "_THREAD_FROM", thread_from)
    specs = [study(seed, 3, 3, 3) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(ends, specs))
    assert together == [pytest.approx(ends(spec)) for spec in specs]
