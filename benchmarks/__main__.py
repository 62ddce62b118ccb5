"""Time foretell beside its peers, check that the answers agree, and print a Markdown table.

The status is 1 if a job fails or its answers disagree. A missed target shows only in the table.
"""

import argparse
import sys
import traceback
import warnings
from contextlib import redirect_stdout
from importlib import import_module

from benchmarks.harness import HEADER, JOBS, Row, Scale, Skipped

TOPICS = ("conjugate", "linear", "counts", "awkward", "hierarchical", "samplers", "large", "scaling")


def run(name, scale):
    """Print a job's rows, and return whether it ran without a fault."""
    table = sys.stdout
    try:
        with redirect_stdout(sys.stderr):  # some peers print
            for row in JOBS[name](scale):
                print(row.markdown(name), file=table, flush=True)
    except Skipped as reason:
        print(Row(f"Skipped: {reason}", "").markdown(name), flush=True)
    except Exception as error:
        traceback.print_exc()
        print(Row(f"Failed: {error!r:.200}", "", met=False).markdown(name), flush=True)
        return False
    return True


def main():
    for topic in TOPICS:
        import_module(f"benchmarks.{topic}")
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", choices=JOBS, metavar="name", help="any of %(choices)s; by default all")
    parser.add_argument("--quick", action="store_true", help="small inputs, no warm-up: the times mean nothing")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", category=FutureWarning, module="bambi")
    print(HEADER, flush=True)
    outcomes = [run(name, Scale(options.quick)) for name in options.names or JOBS]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
