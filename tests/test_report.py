"""report.html in a real browser, and its figures from Python."""

import time

import matplotlib.pyplot as plt
import numpy as np
import pytest

import sgrdb
from sgrdb.report.contents import FIGURES
from tests.helpers import browser, observed_stream, query, quick_run, source, stream_stars

PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True}
DESKTOP = {"viewport": {"width": 1280, "height": 900}}
PLOT = "Bokeh.index.roots[0]"


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def test_every_figure_is_a_function_of_a_project(demo):
    assert set(sgrdb.plots.__all__) == {*FIGURES, "STYLE"}
    for name in FIGURES:
        figure = getattr(sgrdb.plots, name)(demo)
        assert any(axes.has_data() for axes in figure.axes), name
    lines = sgrdb.plots.gradient(demo).axes[1].lines[-1], sgrdb.plots.predictive_check(demo).axes[5].lines[0]
    alone = sgrdb.plots.gradient(demo, model="paper").axes[0].lines[-1]
    assert lines[0].get_color() == lines[1].get_color() == alone.get_color()


def test_a_figure_is_drawn_on_given_axes_with_the_fitted_line(demo):
    figure, ax = plt.subplots()
    assert sgrdb.plots.gradient(demo, model="paper", ax=ax) is figure and figure.axes == [ax]
    assert np.polyfit(*ax.lines[-1].get_data(), 1)[0] == pytest.approx(
        sgrdb.read_gradient(demo, model="paper").slope, abs=0.005
    )
    with pytest.raises(sgrdb.SgrdbError, match=r"plt.subplots\(2, 1\)"):
        sgrdb.plots.stream_map(demo, ax=ax)


@pytest.mark.acceptance
def test_figures_of_a_table():
    stars = stream_stars(150)
    drawn = sgrdb.plots.stream_map(stars).axes[1].collections[0].get_offsets()
    assert len(drawn) > 130 and np.isin(drawn[:, 1], stars.distance).all()
    for name in ("selection", "velocities", "gradient"):
        assert getattr(sgrdb.plots, name)(stars).axes[-1].has_data(), name
    shown = sgrdb.plots.gradient(stars.assign(alpha_fe=0.3)).axes[0].collections[-2].get_offsets()[:, 1]
    assert np.isin(shown.round(5), (stars.feh + np.log10(0.638 * 10**0.3 + 0.362)).round(5)).all() and len(shown) > 130
    with pytest.raises(sgrdb.SgrdbError, match="needs a project"):
        sgrdb.plots.mixture(stars)


def opened(page, folder):
    """Returns a list of whatever goes wrong, or is asked of the network, from now on."""
    events = []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda happened: events.append(happened))
    page.on("console", lambda said: said.type == "error" and events.append(said.text))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or events.append(request))
    page.goto((folder / "report.html").as_uri())
    page.locator("#map[data-ready]").wait_for()
    return events


def found(page, name):
    page.fill("#map-id", str(name))
    page.keyboard.press("Enter")
    return page.inner_text("#map-star")


@pytest.mark.acceptance
@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_report_in_a_browser(demo, screen, tmp_path):
    star = query(demo, "FROM stream WHERE in_gradient ORDER BY abs(sgr_beta) DESC LIMIT 1").to_dict("records")[0]
    left_out = query(demo, "SELECT star FROM stream WHERE reason = 'mh_agreement' LIMIT 1").star[0]
    with browser(**screen) as page:
        events = opened(page, demo)
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 500).length") == len(FIGURES)
        assert page.evaluate("document.documentElement.scrollWidth") <= screen["viewport"]["width"]
        for link in page.eval_on_selector_all("a", "links => links.map(link => link.getAttribute('href'))"):
            assert page.locator(link).count() == 1 if link.startswith("#") else (demo / link).exists(), link
        assert "fails the step “Has two metallicities that agree within 3 sigma" in found(page, left_out)
        assert "No star on this map" in found(page, 12)
        page.locator("#map").scroll_into_view_if_needed()
        x, y = page.evaluate(
            f"([x, y]) => {{ const box = {PLOT}.el.getBoundingClientRect(), frame = {PLOT}.frame;"
            "return [box.x + frame.x_scale.compute(x), box.y + frame.y_scale.compute(y)]; }",
            [star["sgr_lambda"], star["sgr_beta"]],
        )
        page.touchscreen.tap(x, y) if screen is PHONE else page.mouse.click(x, y)
        page.get_by_text(str(star["star"])).wait_for()
        assert "It is in the fit" in page.inner_text("#map-star") and page.locator("#map-star canvas").count()
        span = f"{PLOT}.model.x_range.end - {PLOT}.model.x_range.start"
        before = page.evaluate(span)
        page.mouse.move(x, y)
        page.mouse.wheel(0, -400)
        page.wait_for_function(f"{span} < {0.9 * before}")
        page.select_option("#map-colour", "source")
        page.select_option("#map-y", "distance")
        assert "segue" in page.inner_text("#map-key") and not events
        page.screenshot(path=tmp_path / "report.png", full_page=True)


@pytest.mark.acceptance
def test_the_report_keeps_markup_as_text(tmp_path):
    nasty, stars = '<img src=x onerror="alert(1)">$\\frac$', stream_stars(50)
    stars.loc[0, "survey_id"] = "</script><script>alert(3)</script>"
    sources = {nasty: source(tmp_path, "mine", "spectra", stars)["mine"]}
    sources |= source(tmp_path, "things", "objects", stars[:9].assign(name="<script>alert(2)</script>"))
    quick_run(tmp_path, sources, report={"write": True}, gradient={"min_stars": 30})
    with browser() as page:
        events = opened(page, tmp_path)
        assert f"{nasty}, {stars.survey_id[0]}" in found(page, stars.survey_id[0])
        page.select_option("#map-colour", "source")
        assert page.inner_text("#map-key") == nasty and "<script>alert(2)</script>" in page.inner_text("body")
        assert not events


@pytest.mark.acceptance
def test_the_report_stays_small_and_says_that_it_thins_a_large_stream(tmp_path):
    rng = np.random.default_rng(0)
    stars = observed_stream(20_000).filter(regex="^(?!true|vlos)").sample(125_000, replace=True, random_state=0)
    stars = stars.assign(
        ra=(stars.ra + rng.normal(0, 0.2, len(stars))) % 360, distance=stars.distance * rng.normal(1, 0.02, len(stars)),
        source_id=128 * rng.integers(2**53, 2**55, len(stars)), feh=rng.normal(-1, 0.4, len(stars)), feh_error=0.1,
    )  # fmt: skip
    quick_run(tmp_path, source(tmp_path, "many", "stars", stars), report={"write": True})
    size = (tmp_path / "report.html").stat().st_size
    with browser() as page:
        started = time.monotonic()
        events = opened(page, tmp_path)
        print(f"{size / 1e6:.1f} MB, opened in {time.monotonic() - started:.1f} s")
        assert size < 15e6 and "The map is thinned: it has 100,000 of" in page.inner_text("body") and not events
