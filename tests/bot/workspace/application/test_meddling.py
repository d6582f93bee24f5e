import json

import pytest

from bot.workspace.application.captures import as_picture
from bot.workspace.application.meddling import changes_in, objection


@pytest.mark.parametrize(
    "script",
    [
        "() => window.getSelection().toString()",
        "() => navigator.clipboard.readText()",
        "(it) => getComputedStyle(it).getPropertyValue('user-select')",
        "(it) => it.getBoundingClientRect().right > innerWidth",
        "() => [...document.querySelectorAll('a')].map((a) => a.textContent.trim())",
        "(it) => { it.scrollTop = 100; }",
        "() => localStorage.setItem('theme', 'dark')",
        "() => { let sum = 0; const wide = (it) => it.offsetWidth; sum += wide(document.body); }",
        "() => new Promise((done) => requestAnimationFrame(() => done(scrollY)))",
        "document.title",
        "() => document.querySelector('.console').textContent",
        "(it) => { while (it.parentElement) it = it.parentElement; return it.id; }",
        "() => { const all = []; const by = {}; all.push(1); by[all[0]] = [...all].sort(); }",
        "(it) => { const range = document.createRange(); range.selectNodeContents(it); }",
        "() => { localStorage.clear(); document.cookie = 'theme=dark'; }",
    ],
)
def test_a_script_may_read_the_page(script):
    assert [*changes_in(script)] == []


@pytest.mark.parametrize(
    "script",
    [
        "(it) => { it.style.color = 'red'; }",
        "(it) => { it['innerHTML'] += '!'; }",
        "(it) => it.remove()",
        "(it) => it.classList.replace('light', 'dark')",
        "() => getSelection().selectAllChildren(document.body)",
        "() => Object.defineProperty(navigator, 'clipboard', { value: undefined })",
        "() => { delete navigator.clipboard; }",
        "() => { fetch = () => Promise.reject(); }",
        "() => ['Broken'].forEach(console.error)",
        "() => setTimeout('document.body.remove()')",
        "(it) => { const { remove } = it; remove(); }",
        "() => window.store.items.push({ name: null })",
        "() => { const rows = window.store.rows; rows.sort(); }",
        "(it) => getSelection().getRangeAt(0).selectNodeContents(it)",
        "() => setTimeout(() => { throw 'Broken'; })",
        "(it) => { const all = [it]; all[0].hidden = true; }",
        "(it) => { [it.hidden] = [true]; }",
    ],
)
def test_a_script_may_not_change_it(script):
    assert [*changes_in(script)]


def test_a_faked_answer_of_the_application_is_named():
    assert "answers one of the application's requests" in objection('{"method": "fulfill"}')
    assert objection(json.dumps({"method": "evaluate", "script": "innerWidth"})) is None


def png(width, padding=0):
    start = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + width.to_bytes(4) + (720).to_bytes(4)
    return start + bytes(padding) + b"IEND\xaeB`\x82"


def test_only_a_whole_png_of_a_screens_size_leaves_the_sandbox():
    assert as_picture(png(1280)) == png(1280)
    for other in (b"<svg/>", png(1280) + b"<script>", png(50_000), png(1280, 3 << 20)):
        assert as_picture(other) is None
