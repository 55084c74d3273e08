"""The report as Chromium lays it out on a phone."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")

# A headless window cannot be as narrow as a phone, but a frame can.
HARNESS = """<!doctype html><meta charset="utf-8"><pre></pre><script>
function measure(view) {
  const page = view.document, all = selector => [...page.querySelectorAll(selector)];
  const labels = all("svg text"), boxes = labels.map(label => label.getBoundingClientRect());
  document.querySelector("pre").textContent = JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    labels: labels.map(label => label.textContent),
    labelsOffScreen: boxes.filter(box => box.left < 0 || box.right > view.innerWidth).length,
    smallestLabel: Math.min(...labels.map(label => {
      const {a, b} = label.getScreenCTM();
      return parseFloat(view.getComputedStyle(label).fontSize) * Math.hypot(a, b);
    })),
    requests: view.performance.getEntriesByType("resource").map(entry => entry.name),
    loaders: all("script, link, img, image, iframe, object, [src], [href]:not([href^='#'])").length,
    ids: all("[id]").map(element => element.id),
    references: all("[href], [clip-path]").map(element =>
      (element.getAttribute("href") ?? element.getAttribute("clip-path")).match(/#([\\w-]+)/)[1]),
    text: page.body.innerText,
  });
}
</script><iframe src="report.html" width="390" height="800" onload="measure(this.contentWindow)"></iframe>"""
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--allow-file-access-from-files",
    "--hide-scrollbars",
    "--dump-dom",
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),  # without which root cannot start it
]


@pytest.fixture(scope="module")
def seen(awkward_report, tmp_path_factory):
    harness = awkward_report.with_name("harness.html")
    harness.write_text(HARNESS, encoding="utf-8")
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('profile')}", harness.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search("<pre>(.+?)</pre>", dom, re.DOTALL)[1]))


def test_it_fits_a_phone_and_its_charts_stay_legible(seen):
    assert (seen["overflow"], seen["labelsOffScreen"]) == (0, 0)
    assert seen["smallestLabel"] >= 11


def test_it_loads_nothing_and_refers_only_to_its_own_parts(seen):
    assert (seen["requests"], seen["loaders"]) == ([], 0)
    assert len(set(seen["ids"])) == len(seen["ids"])
    assert set(seen["references"]) <= set(seen["ids"])


def test_names_stay_text(seen, awkward_names):
    for name in ("</title><b>", *awkward_names[1:4]):
        assert name in seen["text"]
    assert {"$5 to $10", '"><img src=x>'} <= set(seen["labels"])
    assert any(label.startswith("서울특별시 강남구") for label in seen["labels"])
