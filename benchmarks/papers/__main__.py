"""Rerun the papers' experiments: ``python -m benchmarks.papers DATA``.

Each experiment writes a table of means and a plot. docs/findings.md says what they show.
"""

import argparse
import time
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.papers import ncnmf, rwmf, signed, survey
from benchmarks.papers.protocol import Study
from nmf_kernel import ConvergenceWarning

SECTIONS = {
    "survey-matrices": survey.matrices,
    "survey-models": survey.models,
    "survey-constraints": survey.constraints,
    "ncnmf-rivals": ncnmf.rivals,
    "ncnmf-ablations": ncnmf.ablations,
    "ncnmf-grid": ncnmf.grid,
    "rwmf": rwmf.sweeps,
    "signed": signed.sweeps,
}


def main() -> None:
    """Run the chosen sections."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real networks")
    parser.add_argument("--out", type=Path, default=Path("results"), help="default: results")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument(
        "--runs",
        type=int,
        default=20,
        help="runs to average (default 20); large graphs and grids get a fixed share of them",
    )
    given = parser.parse_args()
    if given.runs < 1:
        parser.error("--runs must be at least 1")
    given.out.mkdir(parents=True, exist_ok=True)
    study = Study(given.data, given.out, given.runs)
    # The papers cap the iterations. The tables count the fits that reach the cap.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        for name in given.sections:
            began = time.process_time()
            SECTIONS[name](study)
            print(f"\n{name} took {time.process_time() - began:.0f} CPU seconds.", flush=True)


if __name__ == "__main__":
    main()
