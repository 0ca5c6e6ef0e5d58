"""The HTML report, in headless Chromium."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

from browser import PROGRAM, chromium, show, wait_until_drawn
from command_support import checked_json, save
from support import command, parse

pytestmark = [pytest.mark.usefixtures("empty_folder"), pytest.mark.skipif(not PROGRAM, reason="no Chromium")]

X = np.arange(1, 49, dtype=np.float32).reshape(2, 4, 6)
SQUARES = """g (float[2, 4, 6] x) => (float[2, 4, 6] y) {
    ["step10"] a = Neg(x)  ["step2"] b = Abs(a)  ["square"] c = Mul(b, b)  ["root"] d = Sqrt(c)
    ["last"] y = Relu(d) }"""
LEAKY = """g (float[2, 4, 6] x) => (float[2, 4, 6] y) {
    ["negate"] a = Neg(x)  ["leak"] b = LeakyRelu<alpha = 0.25>(a)  ["last"] y = Abs(b) }"""
DATA = re.compile(r'(?<=id="report">).*?(?=</script>)')


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """It must raise no error, and ask for nothing but the report."""
    with browser.new_page(viewport={"width": 1100, "height": 800}) as page:
        page.set_default_timeout(20_000)
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        yield page
        assert (errors, {Path(url).name for url in requests}) == ([], {"report.html"})


def open_report(page, *arguments):
    result = command(*arguments, "-i", "x.npy", "--json", "--html", "report.html")
    assert result.returncode in (0, 1), result.stderr
    show(page, Path("report.html"))
    return checked_json(result.stdout, "report")


def open_check(page, graph=SQUARES, **dumps):
    save(graph, x=X)
    np.savez("dump", **dumps)
    return open_report(page, "check", "model.onnx", "--against", "dump.npz")


def open_wrong_square(page):
    """The square is too large by 3 in row 1, from column 4 on. The root after it is one unit off in one place."""
    square = X * X
    square[:, 1, 4:] += 3
    root = np.sqrt(square)
    root[0, 0, 2] = np.nextafter(root[0, 0, 2], np.float32(9))
    return open_check(page, a=-X, b=X, c=square, d=root, y=root)


def open_diff(page, second):
    save(LEAKY, x=X)
    onnx.save(parse(second), "second.onnx")
    return open_report(page, "diff", "model.onnx", "second.onnx")


def reopen_with(page, report):
    """For findings that would take a large or odd model to bring about."""
    data = json.dumps(checked_json(json.dumps(report), "report"))
    Path("report.html").write_text(DATA.sub(lambda _: data, Path("report.html").read_text(), count=1))
    show(page, Path("report.html"))


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def listed(page):
    return texts(page, "#nodes .layer .name")


def dots(page, kind):
    path = page.get_attribute(f"#chart .dots.{kind}", "d")
    return [(float(x), float(y)) for x, y in re.findall(r"M([^,]+),([^h]+)h0", path)]


def test_the_verdict_comes_first(page):
    report = open_wrong_square(page)
    assert page.inner_text("body").split("\n\n")[:3] == ["goldref check", "Fault found", report["summary"]]
    assert texts(page, "h2") == ["Error by layer", "Fault", "Nodes"]
    open_check(page, a=-X, y=X)
    assert texts(page, "h1, h2") == ["No fault", "Error by layer", "Nodes"]


def test_the_pictures_show_where_and_by_how_much(page):
    open_wrong_square(page)
    assert texts(page, ".fault summary .name") == ["square"]
    assert texts(page, "[aria-label$='axis 1'] title") == ["axis 1: 1; 33.3% wrong"]
    assert texts(page, "[aria-label^=Histogram] .wrong title") == ["2.85 to 3: 4 elements, 4 wrong"]
    page.locator("[aria-label^=Map]").scroll_into_view_if_needed()
    ground, wrong = (page.locator(f"[aria-label^=Map] .{kind}").bounding_box() for kind in ("ground", "wrong"))
    corner = [(wrong[at] - ground[at]) / ground[size] for at, size in (("x", "width"), ("y", "height"))]
    extent = [wrong[size] / ground[size] for size in ("width", "height")]
    assert corner + extent == pytest.approx([4 / 6, 1 / 4, 2 / 6, 1 / 4], abs=0.01)
    page.mouse.move(wrong["x"] + 5, wrong["y"] + 5)
    assert texts(page, "[aria-label^=Map] title") == ["axis 1: 1, axis 2: 4; 100% wrong"]


def test_only_the_fault_lies_above_the_bound_in_the_chart(page):
    open_wrong_square(page)
    points, bound = dots(page, "accumulated"), float(page.get_attribute("#chart .limit", "y1"))
    assert [y < bound for _, y in points] == [False, False, True, False, False]
    assert dots(page, "wrong") == [points[2]]
    corner = page.locator("#chart svg").bounding_box()
    page.mouse.move(corner["x"] + points[3][0], corner["y"] + 100)
    assert page.inner_text(".readout").startswith("root Sqrt · passed")
    page.mouse.click(corner["x"] + points[3][0], corner["y"] + 100)
    assert texts(page, ".layer:focus .name") == ["root"]


def test_the_table_sorts_and_filters(page):
    open_wrong_square(page)
    assert listed(page) == ["step10", "step2", "square", "root", "last"]
    page.click("#nodes th >> text=Node")
    assert listed(page) == ["last", "root", "square", "step2", "step10"]
    page.click("#nodes th >> text=Share of bound")
    page.click("#nodes th >> text=Share of bound")
    assert (listed(page)[:2], texts(page, "[aria-sort=descending]")) == (["square", "root"], ["Share of bound"])
    page.fill("#nodes input", "SQ")
    assert (listed(page), page.inner_text(".tally")) == (["square", "root"], "2 of 5 layers")
    page.select_option("#nodes select", "passed")
    assert listed(page) == ["root"]


def test_figures_that_are_not_finite_sort_and_are_drawn(page):
    report = open_wrong_square(page)
    for layer, share in zip(report["layers"], ["nan", 10, "inf", 9, 1e-300], strict=True):
        layer["share_of_bound"] = share
    reopen_with(page, report)
    page.click("#nodes th >> text=Share of bound")
    assert listed(page) == ["last", "root", "step2", "square", "step10"]
    page.click("#nodes th >> text=Share of bound")
    assert listed(page) == ["square", "step2", "root", "last", "step10"]
    assert [0 <= y <= 250 for _, y in dots(page, "accumulated")] == [True] * 5


def test_a_tensor_of_another_shape_does_not_read_as_exact(page):
    open_check(page, a=-X[0], y=X)
    assert "float32[4, 6], not float32[2, 4, 6]" in page.inner_text(".reason")
    assert texts(page, ".layer:has(.faulty) .number")[1:] == ["\N{EN DASH}"] * 2


def test_a_region_and_what_was_not_judged_are_listed(page):
    open_check(page, c=X, stranger=X)
    assert texts(page, ".fault .names .name") == ["step10", "step2", "square"]
    assert texts(page, "#gaps .name") == ["stranger", "root", "last"]


def test_a_layer_that_was_not_judged_says_why_and_has_no_dot(page):
    graph = 'g (float[2, 4, 6] x) => (float[2, 4, 6] y) { ["draw"] a = RandomUniformLike(x)  y = Neg(a) }'
    report = open_check(page, graph, a=X / 50, y=-X / 50)
    assert (page.inner_text("h1"), len(dots(page, "accumulated"))) == ("Incomplete", 1)
    assert texts(page, "#gaps td") == ["draw RandomUniformLike", report["layers"][0]["reason"]]


def test_diagnostics_are_listed_even_if_nothing_was_judged(page):
    diagnostic = {"status": "invalid", "rule": "axis.range", "message": "no axis 5", "node": "n", "op": "Softmax"}
    reopen_with(page, open_check(page, y=X) | {"verdict": "error", "layers": [], "diagnostics": [diagnostic]})
    assert texts(page, "h1, h2, td") == ["Not judged", "Diagnostics", "invalid", "n Softmax", "no axis 5", "axis.range"]


def test_a_diff_shows_what_differs_and_both_ratios(page):
    open_diff(page, LEAKY.replace("0.25", "0.5"))
    assert texts(page, ".fault .differences td") == ["alpha attribute", "leak LeakyRelu", "0.25", "0.5"]
    # From the fault on, the error is as large as the signal.
    assert texts(page, ".layer td:nth-child(8)") == ["exact", "0.0", "0.0"]
    (top, low, end), own = ([y for _, y in dots(page, kind)] for kind in ("accumulated", "own"))
    assert (top < low == end, own) == (True, [top, low, top])


def test_precision_loss_and_overflow_risks_are_listed_in_order(page):
    report = open_diff(page, LEAKY)
    assert texts(page, "#precision, #overflow") == []
    report["precision_loss"] = [2, 0]
    report["layers"][2] |= {"own_sqnr": 31.26, "saturation": 0.125}
    report["overflow_risks"] = [{"node": "leak", "op": "MatMul", "dtype": "float16", "sum": 70000, "limit": 65504}]
    reopen_with(page, report)
    assert texts(page, "#precision .name") == ["last", "negate"]
    assert {"31.3", "12.5%"} < set(texts(page, "#precision tbody tr:first-child td"))
    assert texts(page, "#overflow td") == ["leak MatMul", "float16", "70000", "65504"]


def test_all_of_a_large_report_can_be_reached(page):
    report = open_wrong_square(page)
    names = [{"node": f"n{i}", "tensor": f"t{i}"} for i in range(5000)]
    report["layers"] = [report["layers"][0 if i % 10 else 2] | name for i, name in enumerate(names)]
    report["faults"] = [report["faults"][0] | name for name in names[::10]]
    reopen_with(page, report)
    assert (len(listed(page)), len(dots(page, "accumulated")), len(dots(page, "wrong"))) == (100, 5000, 500)
    page.click("#nodes >> text=Show 100 more")
    assert listed(page) == [f"n{i}" for i in range(200)]
    page.fill("#nodes input", "n4990")
    page.click(".layer")
    page.click("text=Go to the fault")
    page.wait_for_selector(".fault[open]:has-text('n4990') [aria-label^=Map] .wrong")


def test_names_stay_text(page):
    markup = ["</script><script>document.title = 'ran'</script>", "<!--<script>", "<img src=x onerror=alert(1)>"]
    markup += ['"><b>&amp;', "{{report}} @script@ ${1} $&", "__proto__"]
    names = [*markup, "a\0\n\N{RIGHT-TO-LEFT OVERRIDE}b", "bytes_##", "start" + "x" * 100_000 + "end"]
    tensors = ["x", *(f"{i}{name[:99]}".replace("\0", "").replace("#", "") for i, name in enumerate(names))]
    nodes = [helper.make_node("Neg", [tensors[i]], [tensors[i + 1]], name) for i, name in enumerate(names)]
    ends = ([helper.make_tensor_value_info(tensors[i], onnx.TensorProto.FLOAT, X.shape)] for i in (0, -1))
    model = helper.make_model(helper.make_graph(nodes, "g", *ends))
    Path("<i>.onnx").write_bytes(model.SerializeToString().replace(b"bytes_##", b"bytes_\xff\xc3"))
    np.save("x", X)
    np.savez("dump", **dict.fromkeys([*tensors[1:], "<u>"], X))
    open_report(page, "check", "<i>.onnx", "--against", "dump.npz")
    for closed in page.locator(".layer, .fault:not([open]) summary").element_handles():
        closed.click()
    wait_until_drawn(page)

    shown = [*markup, r"a\u0000\u000a\u202eb", "bytes_\ufffd\ufffd", "start" + "x" * 54 + "…" + "x" * 57 + "end"]
    assert listed(page) == texts(page, ".fault summary .name") == shown
    assert page.locator(".layer .name").last.get_attribute("title") == names[-1]
    assert texts(page, "header .name, #gaps .name") == ["<i>.onnx", "dump.npz", "<u>"]
    assert (page.locator("script").count(), page.locator("img, b, u").count()) == (2, 0)
    assert page.title() == "Faults found · goldref check"
    for width in (1100, 380):
        page.set_viewport_size({"width": width, "height": 800})
        wait_until_drawn(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_policy_forbids_loading_anything_and_parsing_markup(page):
    open_wrong_square(page)
    assert page.evaluate("fetch('data:,x').then(() => 'loaded', () => 'refused')") == "refused"
    assert page.evaluate("try { document.body.innerHTML = '<b>' } catch (error) { error.name }") == "TypeError"


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_text_has_contrast(page, scheme, is_dark):
    def luminance(colour):
        channels = np.array(re.findall(r"\d+", colour), float) / 255
        return 0.05 + ((channels + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]

    page.emulate_media(color_scheme=scheme)
    open_wrong_square(page)
    paper = luminance(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    inks = set(page.evaluate("[...document.querySelectorAll('main *')].map((e) => getComputedStyle(e).color)"))
    assert (paper < 0.2) == is_dark
    assert min(max(luminance(ink) / paper, paper / luminance(ink)) for ink in inks) >= 4.5  # WCAG's level AA
