import base64
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import smallball as sb
from smallball.cli import main

NAMES = ["<script>x</script>", r"$\oops$ 价格", "_hidden", "a_very_long_name_" * 8]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(120, 4)) * [1, 10, 1, 1], columns=NAMES)
    return X, X @ [3, -0.2, 1, 0.5] + rng.standard_t(3, 120)


def test_plots_show_the_models_numbers(data):
    model = sb.Lasso(0.1).fit(*data)
    diagnosis, effects = sb.diagnose(model, *data), model.coef_ * data[0].std(ddof=0).to_numpy()
    axes = Figure().subplots(5)
    bars = sb.plot.coefficients(model, ax=axes[0]).patches
    np.testing.assert_allclose([bar.get_width() for bar in bars], effects)

    lines = sb.plot.path(model, diagnosis, ax=axes[1]).lines[:4]
    at_alpha = [np.interp(0.1, line.get_xdata()[::-1], line.get_ydata()[::-1]) for line in lines]
    np.testing.assert_allclose(at_alpha, effects, atol=0.01)
    assert [text.get_text() for text in axes[1].get_legend().get_texts()][:3] == NAMES[:3]

    assert sb.plot.risk(model, diagnosis, ax=axes[2]).lines[0].get_ydata().min() == diagnosis.risks.min()
    assert sb.plot.residuals(diagnosis, ax=axes[3]).lines[1].get_ydata()[-1] == diagnosis.residuals.max()
    assert sb.plot.small_ball(diagnosis, ax=axes[4]).lines[2].get_ydata()[0] == diagnosis.small_ball.eps


@pytest.mark.parametrize("case", ["classes", "nothing selected", "no penalty", "few rows", "two responses"])
def test_report_of_unusual_fits(data, tmp_path, case):
    X, y = data
    model, X, y, figures = {
        "classes": (sb.Classifier(), X, pd.qcut(y, 3, ["a", "<b>", "c"]).astype(str), 4),
        "nothing selected": (sb.Lasso(1e3), X, y, 5),
        "no penalty": (sb.Lasso(0), X, y, 5),
        "few rows": (sb.Ridge(), X[:4], y[:4], 4),
        "two responses": (sb.Lasso(), X, np.c_[y, -y], 5),
    }[case]
    sb.plot.report(model.fit(X, y), X, y, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    images = [ElementTree.fromstring(base64.b64decode(code)) for code in re.findall(r'base64,(.*?)"', page)]
    assert len(images) == figures
    assert not re.search("<script|<b>", page)


def test_notebooks_show_the_summary_as_text(data):
    model = sb.Lasso()
    assert "Lasso" in model._repr_html_()
    bundle = model.fit(*data)._repr_mimebundle_()
    assert bundle["text/plain"] == model.summary()
    assert bundle["text/html"] == model._repr_html_()
    assert "&lt;script&gt;x" in bundle["text/html"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_report_in_a_browser(data, tmp_path):
    target, file = "<img src=x onerror=alert(1)>", tmp_path / "report.html"
    data[0].assign(**{target: data[1]}).to_csv(tmp_path / "data.csv", index=False)
    assert main(["fit", str(tmp_path / "data.csv"), "--target", target, "--report", str(file)]) == 0
    with sync_playwright() as driver:
        page, requests = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        assert page.inner_text("h1").startswith(target)
        assert NAMES[0] in page.inner_text(".numbers")
        assert page.locator("script").count() == 0
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
