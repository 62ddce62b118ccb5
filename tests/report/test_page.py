import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import foretell as ft
from foretell.report import write_report

MARKUP = "<img src=x onerror=alert(1)>{{ 7*7 }}$\\x$"
LONG = "a_very_long_column_name_" * 6 + "結果"

# Lays the report out in a frame of the given width, and writes down what it sees there.
PROBE = """<!doctype html><pre></pre><iframe style="width: {width}px; border: 0" srcdoc="{page}"></iframe><script>
onload = () => {{
  const page = document.querySelector("iframe").contentDocument, root = page.documentElement;
  document.querySelector("pre").textContent = JSON.stringify({{
    overflow: root.scrollWidth - root.clientWidth,
    pictures: [...page.images].map(image => image.naturalWidth && image.width),
    text: page.body.innerText,
  }});
  document.querySelector("iframe").remove();
}};
</script>"""


def page_of(model, folder, **options):
    write_report(model, folder / "report.html", **options)
    return (folder / "report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def awkward_page(tmp_path_factory):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {MARKUP: rng.normal(size=60), "kind": rng.choice([MARKUP, LONG], 60), LONG: rng.normal(size=60)}
    )
    model = ft.fit(f"`{LONG}` ~ `{MARKUP}` + kind", rows, family="gaussian")
    return page_of(model, tmp_path_factory.mktemp("report"), new=rows.head(3))


def test_the_page_needs_nothing_else(awkward_page):
    tags = " ".join(re.findall(r"<[a-z][^>]*>", re.sub(r'alt="[^"]*"', "", awkward_page)))
    assert all(address.startswith(('"data:image/', '"#')) for address in re.findall(r"(?:src|href)=(\S+)", tags))
    assert "<script" not in awkward_page
    assert MARKUP not in awkward_page


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_fits_the_screen_and_keeps_text_as_text(awkward_page, tmp_path, width):
    probe = tmp_path / "probe.html"
    probe.write_text('<meta charset="utf-8">' + PROBE.format(width=width, page=html.escape(awkward_page)), "utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    command = ["chromium", *flags.split(), "--disable-component-update", f"--user-data-dir={tmp_path / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    dom = subprocess.run([*command, "--dump-dom", probe.as_uri()], capture_output=True, check=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom.decode())[1]))
    assert seen["overflow"] == 0
    assert len(seen["pictures"]) >= 5
    assert all(300 < shown < width for shown in seen["pictures"])
    assert MARKUP in seen["text"]


def test_the_numbers_and_findings_are_the_models(tmp_path):
    model = ft.fit("Days ~ Eth", "examples/quine.csv", family="poisson")
    with pytest.warns(ft.DataWarning, match="row 2"):
        page = html.unescape(page_of(model, tmp_path, new={"Eth": ["A", None]}, level=0.9))
    lower, upper = model.predict({"Eth": "A"}).interval(0.9)
    assert re.search(rf"<td>A</td><td[^>]*>{lower[0]:g}</td><td[^>]*>\d+</td><td[^>]*>{upper[0]:g}</td>", page)
    assert "The intervals are too narrow" in page
    assert all(finding.evidence in page for finding in model.check())


@pytest.mark.parametrize(
    ("formula", "data", "options", "phrase"),
    [
        ("Days ~ 1", "quine", {"family": "poisson", "by": "Age"}, "next observation of each <b>Age</b>"),
        ("Lrn ~ Days", "quine", {}, "the chance that <b>Lrn</b> is <b>SL</b>"),
        ("Reaction ~ Days + (1 | Subject)", "sleepstudy", {"family": "gaussian"}, "differences by <b>Subject</b>"),
    ],
)
def test_each_kind_of_model_is_put_in_words(tmp_path, formula, data, options, phrase):
    assert phrase in page_of(ft.fit(formula, f"examples/{data}.csv", **options), tmp_path)


def test_no_new_rows_make_no_claim_about_them(tmp_path):
    model = ft.fit("dist ~ speed", "examples/cars.csv", family="gaussian")
    assert "half or twice" in page_of(model, tmp_path, new={"speed": [10]})
    assert "half or twice" not in page_of(model, tmp_path, new={"speed": np.empty(0)})


def test_a_conjugate_model_is_refused(tmp_path):
    with pytest.raises(ft.InputError, match=r"ft\.fit"):
        write_report(ft.BetaBinomial(1, 1), tmp_path / "report.html")


def test_the_answers_follow_the_first_column(tmp_path):
    model = ft.fit("Days ~ Eth + Sex", "examples/quine.csv", family="gaussian")
    page = page_of(model, tmp_path, new={"name": ["a"], "Eth": ["A"], "Sex": ["F"]})
    assert re.findall(r"<th\b[^>]*>(\w+)", page)[:7] == ["name", "From", "Middle", "To", "Average", "Eth", "Sex"]
