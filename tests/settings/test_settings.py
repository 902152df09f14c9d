import datetime as dt
import inspect
import pydoc
from pathlib import Path

import pytest

import portclust as pc
from portclust.settings.files import toml_text

STRATEGIES = Path(__file__).parents[2] / "strategies"


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (pc.Strategy, {"stickyness": 0}, "Did you mean 'stickiness'"),
        (pc.Strategy, {"cost_bps": 5}, r"under \[account\]"),
        (pc.Strategy, {"linkage": "hausdorf"}, "Did you mean 'hausdorff'"),
        (pc.Strategy, {"weights": "min_varience"}, "Did you mean 'min_variance'"),
        (pc.Strategy, {"rebalance": "monthly"}, "Did you mean 'month'"),
        (pc.Strategy, {"picks": 1}, "at least 2"),
        (pc.Strategy, {"picks": 2.5}, "integer"),
        (pc.Strategy, {"lag": True}, "yes-or-no"),
        (pc.Strategy, {"stickiness": float("nan")}, "finite"),
        (pc.Strategy, {"max_weight": 25}, "at most 1"),
        (pc.Strategy, {"exposure": {"downwards": 0}}, "Did you mean 'downward'"),
        (pc.Strategy, {"exposure": {"downward": 1.5}}, "at most 1"),
        (pc.Strategy, {"exposure": 0.5}, "downward=0.5"),
        (pc.Strategy, {"picks": 4, "max_weight": 0.2}, "at least 1 / picks = 0.25"),
        (pc.Strategy, {"picks": 4, "min_weight": 0.3}, "at most 1 / picks"),
        (pc.Strategy, {"picks": 4, "clusters": 3}, "at least picks"),
        (pc.Strategy, {"weights": "nowhere:nothing"}, "No module named 'nowhere'"),
        (pc.Strategy, {"gate": 0.5}, "function"),
        (pc.Account, {"cash_rate": 4}, "below 1"),
        (pc.Account, {"delisting_return": -30}, "at least -1"),
        (pc.Account, {"market": "no-such.csv"}, "no such file"),
        (pc.Account, {"start": "01/02/2005"}, "year first"),
        (pc.Account, {"start": "2005", "end": "2004"}, "after end"),
        (pc.Account, {"baselines": ["singel"]}, "Did you mean 'single'"),
    ],
)
def test_mistakes_are_refused_with_a_remedy(model, settings, message):
    with pytest.raises(pc.SettingsError, match=message):
        model(**settings)


def test_settings_are_frozen_hashable_and_forgiving_about_spelling():
    typed = pc.Strategy(picks="10", weights="Max-Sharpe", linkage="WARD")
    assert len({typed, pc.Strategy(picks=10, weights="max_sharpe", linkage="ward")}) == 1
    assert typed.replace(picks=5).picks == 5
    with pytest.raises(pc.SettingsError, match="replace"):
        typed.picks = 5
    assert pc.Account(start=2005, end="2007/2").model_dump(include={"start", "end"}) == {
        "start": dt.date(2005, 1, 1),
        "end": dt.date(2007, 2, 28),
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_back_and_finds_paths_beside_itself(tmp_path, encoding):
    strategy = pc.Strategy(
        name="défensif", picks=7, exposure={"downward": 0}, sector_max={"A b": 0.3}
    )
    (tmp_path / "index.csv").touch()
    file = tmp_path / "mine.toml"
    file.write_text(toml_text(strategy.given(), {"market": "index.csv", "cost_bps": 3}), encoding)
    assert pc.Strategy.from_toml(file) == strategy
    assert pc.Account.from_toml(file).given() == {"market": tmp_path / "index.csv", "cost_bps": 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pick = 3", "Did you mean 'picks'"),
        ("linkage = ward", "line 1"),
        ("[account]\ncost = 1", "cost_bps"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(pc.SettingsError, match=f"bad.toml.*{message}"):
        pc.Strategy.from_toml(tmp_path / "bad.toml")


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("default", {}),
        ("paper", {"name": "paper", "stickiness": 0}),
        ("single", {"linkage": "single"}),
        ("complete", {"linkage": "complete"}),
    ],
)
def test_the_ready_files_say_what_they_mean(name, settings):
    assert pc.Strategy.from_toml(STRATEGIES / f"{name}.toml").key() == pc.Strategy(**settings).key()


def test_a_preset_is_its_file():
    steady = pc.Strategy.preset("Steady")
    assert steady == pc.Strategy.from_toml(STRATEGIES / "steady.toml")
    assert (steady.tranches, steady.keep_lowest) == (4, {"volatility": 0.5})
    with pytest.raises(pc.SettingsError, match="Did you mean 'steady'"):
        pc.Strategy.preset("stedy")


def test_help_shows_each_setting_with_its_meaning():
    for described, model in ((pc.Strategy, pc.Strategy), (pc.backtest, pc.Account)):
        page = pydoc.render_doc(described, renderer=pydoc.plaintext)
        text = " ".join(page.replace("|", "").split())
        assert model.model_fields.keys() <= inspect.signature(described).parameters.keys()
        for field in model.model_fields.values():
            assert " ".join(field.description.split()) in text


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"max_weight": "5%"}, "5% is 0.05"), ({"keep_highest": "volume"}, "NAME=VALUE")],
)
def test_a_percentage_and_a_lone_name_are_told_how_to_be_written(settings, message):
    with pytest.raises(pc.SettingsError, match=message):
        pc.Strategy(**settings)


@pytest.mark.parametrize("name", ["default", "steady", "least_risk"])
def test_a_preset_that_is_made_to_track_has_no_gate(name):
    preset = pc.Strategy.from_toml(STRATEGIES / f"{name}.toml")
    assert preset.gate and not preset.replace(max_tracking_error=0.05).gate
