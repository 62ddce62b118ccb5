"""Run the examples of the README and the manual.

A page's `python` blocks run in order, in one namespace, in a temporary folder with a copy of `examples/`.
An `output` block straight after one holds what it prints, and the page's pictures are those that its code saves.

python tests/docs/pages.py refresh [PAGE ...]    rewrite the outputs and the pictures
python tests/docs/pages.py first-example         check the README's first block, without `examples/`
"""

import io
import math
import re
import shutil
import sys
import tempfile
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]

_EXAMPLE = re.compile(r"^```python\n(?P<code>.*?)^```\n(?:\n```output\n(?P<output>.*?)^```\n)?", re.M | re.S)
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")


@contextmanager
def workspace():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(ROOT / "examples", "examples")
        yield Path(folder)


def run(page):
    """Run each example in turn, and yield its match and what it printed."""
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for example in _EXAMPLE.finditer(text):
        # Padded, so that a traceback names the line of the page.
        code = "\n" * text.count("\n", 0, example.start("code")) + example["code"]
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(code, page, "exec"), namespace)
        plt.close("all")
        yield example, printed.getvalue()


def _is_close(printed, shown):
    """Within 2%, or for a decimal one step in its last digit: rounding differs between machines."""
    step = 10.0 ** -len(shown.partition(".")[2]) if "." in shown else 0.0
    return math.isclose(float(printed), float(shown), rel_tol=0.02, abs_tol=1.01 * step)


def agrees(printed, shown):
    """Whether two outputs have the same words and nearly the same numbers."""
    words = [re.findall(r"\w+", _NUMBER.sub("0", text)) for text in (printed, shown)]
    return words[0] == words[1] and all(map(_is_close, _NUMBER.findall(printed), _NUMBER.findall(shown), strict=True))


def check(example, printed):
    shown = example["output"]
    assert shown is None or agrees(printed, shown), (
        f"this code:\n{example['code']}\nprints:\n{printed}\nnot:\n{shown}\nIf that is right, run `make refresh-docs`."
    )


def pictures(page):
    """The names of the pictures that a page shows."""
    return re.findall(r"\]\((?:docs/)?pictures/([^)]+)\)", page.read_text(encoding="utf-8"))


def refresh(page):
    text = page.read_text(encoding="utf-8")
    with workspace() as folder:
        outputs = [
            (*example.span("output"), printed) for example, printed in run(page) if example["output"] is not None
        ]
        for name in pictures(page):
            shutil.copy(folder / name, ROOT / "docs" / "pictures")
    for start, end, printed in reversed(outputs):
        text = text[:start] + printed + text[end:]
    if outputs:
        page.write_text(text, encoding="utf-8")


def first_example():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        check(*next(run(README)))
        assert Path(pictures(README)[0]).stat().st_size


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["refresh", *names]:
            for page in [Path(name).resolve() for name in names] or PAGES:
                refresh(page)
        case ["first-example"]:
            first_example()
        case _:
            sys.exit(__doc__)
