"""The HTML page, in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

import fgsym
from tests.helpers import EXAMPLES, model_of

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
PROBE = """<script>
const state = () => ({
  nodes: all(".node.lit").map((node) => node.dataset.node).sort(),
  edge: all(".edge.chosen").map((edge) => [edge.dataset.from, edge.dataset.to]),
  equation: all("tbody.lit .number").map((cell) => cell.textContent).join(""),
});
const arrow = all(".message").find((found) => found.dataset.from === "f_b");
const states = [document.getElementById("message-1"), arrow, arrow].map((target) => {
  target.dispatchEvent(new MouseEvent("click"));
  return state();
});
document.title = JSON.stringify(states);
</script>"""


@pytest.mark.skipif(not BROWSER, reason="Chromium is not installed")
def test_choosing_a_message_lights_its_edge_and_subtree(tmp_path):
    page = tmp_path / "page.html"
    page.write_text(
        fgsym.load(EXAMPLES / "tree.fgs").derive("x3").html().replace("</body>", f"{PROBE}</body>"), "utf-8"
    )
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --dump-dom" + " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [BROWSER, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert json.loads(html.unescape(re.search(r"<title>(.*?)</title>", dom)[1])) == [
        {"nodes": ["f_a", "x1"], "edge": [["f_a", "x2"]], "equation": "(3)"},
        {"nodes": ["f_a", "f_b", "f_c", "x1", "x2", "x4"], "edge": [["f_b", "x3"]], "equation": "(6)"},
        {"nodes": [], "edge": [], "equation": ""},
    ]


def test_the_page_fetches_nothing_and_labels_stay_text():
    page = (
        model_of('var x in {"</script><img src=x>", b}\nfactor f(x) = [1, 2]')
        .derive(given={"x": "</script><img src=x>"})
        .html()
    )
    assert "<img" not in page
    assert "&lt;/script&gt;&lt;img" in page
    assert re.findall(r"https?://[^\"]*", page) == ["http://www.w3.org/2000/svg"]
