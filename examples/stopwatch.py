"""Times one job in two libraries, for the examples beside this file."""

import time


def side_by_side(**jobs):
    """Runs each job twice, prints the times, and gives the results. TEAL's first run includes compiling."""
    results = []
    for name, job in jobs.items():
        seconds = []
        for _ in range(2):
            start = time.perf_counter()
            result = job()
            seconds.append(time.perf_counter() - start)
        print(f"{name:10}{seconds[0]:8.3f} s at first, {seconds[1]:8.3f} s again")
        results.append(result)
    return results
