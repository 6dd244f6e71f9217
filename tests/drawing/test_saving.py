"""Saving pictures from a file on disk, which may make no request, and from the app."""

import io
from base64 import b64encode
from hashlib import sha256
from html import escape
from xml.etree import ElementTree

import numpy as np
import pytest
import vl_convert
from PIL import Image

from workbench.drawing import saving

pytestmark = pytest.mark.browser
SVG = "{http://www.w3.org/2000/svg}"
FRAME = ".picture { width: 300px; padding: 8px; border: 1px solid gray; font: 20px sans-serif; }"


@pytest.fixture
def show(page, tmp_path):
    """Open a picture under a policy that allows only this script and these styles."""

    def show(body, css=""):
        css = saving.styles() + FRAME + css
        script, style = (
            b64encode(sha256(each.encode()).digest()).decode() for each in (saving.script(), css)
        )
        policy = f"default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'"
        file = tmp_path / "page.html"
        file.write_text(
            '<!doctype html><meta charset="utf-8">'
            f'<meta http-equiv="Content-Security-Policy" content="{policy}; img-src data:">'
            f"<style>{css}</style><script>{saving.script()}</script><p class=picture>other</p>"
            f"<section><div class=picture>{body}</div>{saving.buttons('a <b', '.picture')}",
            encoding="utf-8",
        )
        page.goto(file.as_uri())
        return page.locator("section")

    return show


def saved(within, kind):
    with within.page.expect_download() as download:
        within.get_by_role("button", name=kind).click()
    assert download.value.suggested_filename.endswith(f".{kind.lower()}")
    return download.value.path().read_bytes()


def texts(svg):
    return list(ElementTree.fromstring(svg).iter(f"{SVG}text"))


def words(svg):
    return [each.text.strip("\u200f") for each in texts(svg)]


def image(png):
    return Image.open(io.BytesIO(png)).convert("RGB")


SHAPES = """
.picture > div { position: relative; height: 30px; margin: 6px; }
.round { border-radius: 9px; background: hsl(212 85% 58% / 0.4); border: 3px solid green; }
.bar { background: linear-gradient(to right, red calc(50% - 20px), transparent 0) 0 100% / 100% 9px
  no-repeat; }
.stripes { background: repeating-linear-gradient(135deg, orange 0 8px, transparent 0 20px); }
.shadow { box-shadow: inset -9px 0 color-mix(in srgb, blue 70%, transparent), 0 4px 0 teal; }
.tick::after { content: ""; position: absolute; inset: 0 auto 0 40%; border-left: 12px solid; }
.clipped { overflow: hidden; opacity: 0.5; }
.clipped div { width: 900px; height: 90px; background: purple; }
circle { fill: magenta; }
"""


@pytest.mark.parametrize("theme", ["", "html { background: #123; color: #eee; }"])
def test_both_files_look_like_the_page(show, theme):
    boxes = "".join(
        f"<div class={name}></div>" for name in ["round", "bar", "stripes", "shadow", "tick"]
    )
    circle = '<svg width="40" height="40"><circle cx="20" cy="20" r="18"/></svg>'
    section = show(f"{boxes}<div class=clipped><div></div></div>{circle}", SHAPES + theme)
    before = section.inner_html()
    seen = image(section.locator(".picture").screenshot())
    png = image(saved(section, "PNG"))
    svg = image(vl_convert.svg_to_png(saved(section, "SVG").decode()))
    assert png.size == (2 * svg.width, 2 * svg.height)
    assert section.inner_html() == before
    for ours in (png.reduce(2), svg):
        margin = (ours.width - seen.width) // 2
        inside = ours.crop((margin, margin, margin + seen.width, margin + seen.height))
        wrong = np.abs(np.asarray(inside, int) - np.asarray(seen, int)).max(axis=2) > 80
        assert wrong.mean() < 0.003


def test_text_stays_text_and_wraps_as_on_the_page(show):
    typed = '</text><script>&amp;"\x01\uffff नमस्ते दुनिया สวัสดีครับ 👩‍👩‍👧 and enough words to wrap'
    hidden = "<i data-unsaved>control</i><details><summary></summary>folded</details>"
    svg = saved(show(f"<p>{escape(typed)}</p>{hidden}"), "SVG")
    tags = {each.tag.removeprefix(SVG) for each in ElementTree.fromstring(svg).iter()}
    assert tags == {"svg", "g", "path", "text"}
    expected = typed.replace("\x01\uffff", "\ufffd\ufffd")
    assert "".join(words(svg)).replace(" ", "") == expected.replace(" ", "")
    assert len({each.get("y") for each in texts(svg)}) > 2


def test_arabic_runs_leftward_and_stays_joined_across_tokens(show):
    tick = 'span::before { content: ""; position: absolute; }'
    tokens = "<span>وا</span><span>لمس</span><span>تشفى</span>"
    svg = saved(show(f"<p dir=rtl>{tokens} 25</p><bdi>ب</bdi><bdi>ب</bdi>", tick), "SVG")
    assert words(svg) == ["وا", "لمس\u200d", "\u200dتشفى", "25", "ب", "ب"]
    places = [float(each.get("x")) for each in texts(svg)[:4]]
    assert places == sorted(places, reverse=True)


def test_generated_shadowed_and_scrolled_away_text_is_saved(show):
    css = """b::before { content: "✓ " attr(title); } .list { max-height: 30px; overflow: auto; }"""
    section = show("<b title=3>x</b><div id=host></div><div class=list>a<br>b<br>c</div>", css)
    section.page.evaluate("host.attachShadow({mode: 'open'}).append('shadow')")
    section.locator(".list").evaluate("list => list.scrollTop = 20")
    assert words(saved(section, "SVG")) == ["✓ 3", "x", "shadow", "a", "b", "c"]
    assert section.locator(".list").evaluate("list => list.scrollTop") == 20


def test_inspect_saves_its_tokens_and_the_merge_tree_at_its_step(page, start_server):
    page.goto(f"{start_server(real_examples=True).url}/?text=unputdownable")
    tree = page.locator(".wb-merges")
    whole = words(saved(tree, "SVG"))
    assert {"un", "put", "down", "able"} <= set(whole)
    tree.get_by_role("button", name="Previous merge").click()
    assert len(words(saved(tree, "SVG"))) == len(whole) - 2
    view = page.locator(".wb-view").bounding_box()
    png = image(saved(page.locator(".st-key-wb-svg-tokens"), "PNG"))
    assert png.width == pytest.approx(2 * view["width"], abs=50)
