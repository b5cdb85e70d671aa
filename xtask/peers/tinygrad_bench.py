"""Compares tinygrad on Weft's OpenCL driver with tinygrad on NVIDIA's: results, cold start and steady step.

It needs the system's OpenCL loader, and `pip install tinygrad==0.14.0 numpy`.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np  # type: ignore[import-not-found, unused-ignore]

MODELS = ["convnet", "transformer"]
# Relative to the norm of a step's result. The drivers may contract and approximate differently.
TOLERANCE = 1e-4
# Relative to the norm of what a step adds to the weights and momenta. Where rounding decides a ReLU or a maximum, one of
# some 70,000 terms of a gradient moves whole, which is about 5e-3 of it.
UPDATE_TOLERANCE = 1e-2
NO_CACHES = {"CACHELEVEL": "0", "CUDA_CACHE_DISABLE": "1"}


def run(driver: str, model: str, batch: int, records: list[Path]) -> dict[str, Any]:
    """Runs a model in a new process whose first platform is this driver's. Without records, it only measures."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "only.icd").write_text(driver)
        command = [sys.executable, str(Path(__file__).with_name("tinygrad_models.py")), model, str(batch)]
        environment = os.environ | NO_CACHES | {"DEV": "CL", "OCL_ICD_VENDORS": folder, "OCL_ICD_FILENAMES": driver}
        start = time.time()
        printed = subprocess.run([*command, *map(str, records)], env=environment, stdout=subprocess.PIPE, check=True)
        report: dict[str, Any] = json.loads(printed.stdout.splitlines()[-1])
        return report | {"cold_start": report["first_result"] - start}


def by_step(record: Path, kind: str) -> list[Any]:
    """A record's floats of one kind, as a vector for each step."""
    steps: dict[str, list[Any]] = {}
    for name, array in np.load(record).items():
        if name.startswith(kind) and array.dtype.kind == "f":
            steps.setdefault(name.split()[1], []).append(array.ravel())
    return [np.concatenate(arrays) for arrays in steps.values()]


def within(what: str, differences: list[float], tolerance: float) -> bool:
    if differences:
        print(f"  the steps' {what} differ by {', '.join(f'{each:.0e}' for each in differences)}")
    return all(each <= tolerance for each in differences)


def agree(our_record: Path, their_record: Path) -> bool:
    norm = np.linalg.norm
    ours, theirs = by_step(our_record, "result"), by_step(their_record, "result")
    results = [float(norm(our - their) / norm(their)) for our, their in zip(ours, theirs, strict=True)]
    ours, theirs = by_step(our_record, "state"), by_step(their_record, "state")
    updates = [float(norm(our - their) / norm(their - old)) for our, their, old in zip(ours[1:], theirs[1:], theirs)]
    return all([within("results", results, TOLERANCE), within("updates", updates, UPDATE_TOLERANCE)])


def compare(drivers: list[str], model: str, batch: int, starts: int) -> bool:
    """Prints the figures, and says whether the results agree.

    Training magnifies rounding from step to step. So the peer leads: each of our checked steps starts from its state.
    """
    with tempfile.TemporaryDirectory() as folder:
        our_record, their_record = Path(folder, "ours.npz"), Path(folder, "theirs.npz")
        their = run(drivers[1], model, batch, [their_record, their_record])
        our = run(drivers[0], model, batch, [our_record, their_record])
        print(f"{model}: {our['device']} against {their['device']}")
        if our["device"] == their["device"]:
            sys.exit("the loader gave both runs the same driver")
        agreement = agree(our_record, their_record)
    rounds = [[our, their]] + [[run(driver, model, batch, []) for driver in drivers] for _ in range(starts - 1)]
    our_start, their_start = (statistics.median(each["cold_start"] for each in side) for side in zip(*rounds))
    our_step, their_step = (1e3 * statistics.median(each["step"] for each in side) for side in zip(*rounds))
    our_means, their_means = ("{:.5g} to {:.5g}".format(*side["means"]) for side in (our, their))
    print(
        f"  over all steps the result's mean goes from {our_means} against {their_means}\n"
        f"  cold start {our_start:.2f} s against {their_start:.2f} s: {their_start / our_start:.2f}x as fast\n"
        f"  step {our_step:.3f} ms against {their_step:.3f} ms: {their_step / our_step:.2f}x as fast",
        flush=True,
    )
    return agreement


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("driver", type=Path, help="libweftc_opencl.so, of a release build")
    parser.add_argument("--peer", default="libnvidia-opencl.so.1", help="the other driver's library")
    parser.add_argument("--batch", type=int, default=128, help="images in a batch, and half the tokens of a sequence")
    parser.add_argument("--starts", type=int, default=5, help="processes on each driver, of which the median is taken")
    arguments = parser.parse_args()
    drivers = [str(arguments.driver.resolve()), arguments.peer]
    agreements = [compare(drivers, model, arguments.batch, arguments.starts) for model in MODELS]
    sys.exit(0 if all(agreements) else "the results differ")


if __name__ == "__main__":
    main()
