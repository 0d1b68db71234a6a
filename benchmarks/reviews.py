"""Time and peak memory of loading generated Yelp reviews, each size in a process of its own."""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

LOAD = """
import resource, sys, time
from freeriding import scenarios
start = time.perf_counter()
scenarios.yelp(ratings=sys.argv[1])
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3)
"""

rng, text = random.Random(0), json.dumps("A review of an ordinary length. " * 18)
businesses = [f"{rng.getrandbits(88):022x}" for _ in range(150_000)]
with tempfile.TemporaryDirectory() as folder, Path(folder, "review.json").open("w") as file:
    written, first = 0, None
    for size in 1_000_000, 5_000_000:
        for i in range(written, size):
            business = businesses[int(len(businesses) * rng.random() ** 3)]
            file.write(
                f'{{"review_id":"{i:022}","business_id":"{business}",'
                f'"stars":{1 + i % 5}.0,"useful":0,"text":{text}}}\n'
            )
        file.flush()
        written = size
        printed = subprocess.check_output([sys.executable, "-c", LOAD, file.name])
        seconds, megabytes = map(float, printed.split())
        first = first or seconds
        print(f"{size:,} reviews: {seconds:.1f} s ({seconds / first:.1f}×), {megabytes:.0f} MB")
