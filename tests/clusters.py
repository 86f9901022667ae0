"""A real Dask scheduler and workers on loopback."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import distributed


@contextmanager
def cluster_that_loses_a_worker(folder, when):
    """Two workers that run in `folder`. One is killed once `when()` holds.

    Yields the address, and a future of what `when` then gave.
    """
    with ExitStack() as stack:
        cluster = stack.enter_context(
            distributed.LocalCluster(
                n_workers=0,
                host="127.0.0.1",
                dashboard_address=None,
                processes=False,
                protocol="tcp://",
            )
        )
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [
            stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            for _ in range(2)
        ]
        for worker in workers:
            stack.callback(worker.kill)
        cluster.wait_for_workers(2, timeout=120)

        def kill_one():
            moment = wait_until(when)
            workers[0].kill()
            return moment

        yield cluster.scheduler_address, stack.enter_context(ThreadPoolExecutor(1)).submit(kill_one)


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return value
