import json

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import shaftwatch_training as st
from shaftwatch.models.model import load_model
from shaftwatch_training import fitting
from shaftwatch_training.report import backtest
from support import gas_path
from support.histories import simulated
from support.programs import require, train

QUICK = ("--trip", 0.22, "--predictor", "arx")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


def fit_file(folder, frame, *words):
    frame.to_csv(folder / "history.csv", index=False)
    return train("fit", folder / "history.csv", *QUICK, "--out", folder / "model", *words)


def test_a_healthy_turbine_is_fit_to_deploy_and_its_leads_are_called_simulated(healthy_model):
    verdict = healthy_model.verdict.channels["vibration"]
    assert (healthy_model.verdict.status, verdict.false_alarms.count, verdict.simulated) == ("fit", 0, True)
    assert verdict.lead.notice_s > verdict.lead.fixed_s > 0
    assert 0.8 < verdict.forecast.coverage < 0.98
    assert "Simulated: this did not happen" in healthy_model.report.html


def test_a_real_trip_gives_the_lead_and_its_alarm_is_not_false(tmp_path):
    done = fit_file(tmp_path, simulated("bearing", days=20, fault_days=4), "--json")
    verdict = json.loads(done.stdout)["verdict"]["channels"]["vibration"]
    assert (verdict["trips"], verdict["simulated"], verdict["ending"]["level"]) == (1, False, "danger")
    assert verdict["lead"]["notice_s"] > verdict["lead"]["fixed_s"] > 0
    assert verdict["false_alarms"]["count"] == 0
    assert "replaying the later part" in done.stderr


def test_the_backtest_fits_only_rows_before_those_that_it_scores_and_is_bounded(monkeypatch):
    seen, fit, replay = [], backtest.fit_vibration, backtest.replay
    monkeypatch.setattr(
        backtest, "fit_vibration", lambda history, options: seen.append(history) or fit(history, options)
    )
    monkeypatch.setattr(
        backtest, "replay", lambda m, history, **more: seen.append(history) or replay(m, history, **more)
    )
    monkeypatch.setattr(backtest, "MOST_EARLIER_ROWS", 200)
    monkeypatch.setattr(backtest, "MOST_LATER_STEPS", 50)
    st.fit(simulated(days=7), trip=0.22, predictor="arx")
    earlier, later = (history.time_s for history in seen)
    assert earlier[-1] < later[0]
    assert (len(earlier), len(later)) == (200, 50)


def test_sixty_rows_get_a_model_and_a_report_that_says_too_little_evidence(tmp_path):
    done = fit_file(tmp_path, simulated()[:60])
    assert done.exit_code == 0
    assert "Verdict: Too little evidence" in done.stdout
    assert "Too little evidence to say" in (tmp_path / "model/report.html").read_text()


def test_no_report_gives_the_same_model_and_removes_the_old_verdict(tmp_path):
    fit_file(tmp_path, simulated(days=3))
    before = st.load(tmp_path / "model").files
    fit_file(tmp_path, simulated(days=3), "--no-report")
    assert before.pop("report.html")
    assert {path.name: path.read_bytes() for path in (tmp_path / "model").iterdir()} == before


def test_a_report_that_fails_does_not_lose_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "fit_report", lambda *_: 1 / 0)
    done = fit_file(tmp_path, simulated()[:60])
    assert done.exit_code == 0
    assert "its report failed" in done.stderr
    assert load_model(tmp_path / "model").vibration


def test_replay_scores_only_what_the_model_was_not_fitted_on(healthy_model, healthy_history):
    fitted_on = healthy_history[-200:]
    same = st.replay(healthy_model, fitted_on).verdict
    assert same.status == "unproven"
    assert "was fitted on this history" in same.channels["vibration"].reasons[0]
    assert "had not seen" not in " ".join(
        st.replay(healthy_model, healthy_history).verdict.channels["vibration"].reasons
    )
    half_new = fitted_on[-192:].assign(time=lambda rows: rows.time + pd.Timedelta(days=2))
    assert st.replay(healthy_model, half_new).verdict.channels["vibration"].false_alarms.running_s == 96 * 1800


def test_replay_reports_in_the_models_unit_whatever_the_historys(healthy_model):
    frame = simulated("unbalance", days=6, fault_days=3)
    microns = frame.assign(vibration=1000 * frame.vibration).rename(columns={"vibration": "vibration (um)"})
    ours, theirs = (st.replay(healthy_model, each).verdict.channels["vibration"] for each in (frame, microns))
    assert (ours.trips, ours.simulated, ours.lead) == (1, False, theirs.lead)
    assert ours.forecast.horizon_error == pytest.approx(theirs.forecast.horizon_error, rel=1e-3)


def test_replay_writes_a_report_even_of_a_machine_that_never_ran(healthy_model, tmp_path):
    healthy_model.save(tmp_path / "model")
    simulated(days=1).assign(speed=0, vibration=0).to_csv(tmp_path / "idle.csv", index=False)
    words = "replay", tmp_path / "model", tmp_path / "idle.csv", "--report"
    assert [train(*words, tmp_path / "model/replay.html").exit_code for _ in range(2)] == [0, 0]
    assert "no good reading with the machine running" in (tmp_path / "model/replay.html").read_text()
    assert [train(*words, tmp_path / name).exit_code for name in ("idle.csv", "model/report.html", "no/x")] == [2] * 3


def test_the_gas_path_matrix_joins_the_report_whichever_is_fitted_first(healthy_model, tmp_path):
    gas_path.history(300).to_csv(tmp_path / "gas.csv", index=False)
    units = [word for unit in gas_path.STEADY_UNITS for word in ("--unit", unit)]
    healthy_model.save(tmp_path / "model")
    assert train("gaspath", "fit", tmp_path / "gas.csv", *units, "--out", tmp_path / "model").exit_code == 0
    page = (tmp_path / "model/report.html").read_text()
    assert ("Fit to deploy" in page, page.count("Gas-path diagnosis")) == (True, 1)
    fit_file(tmp_path, simulated()[:60])
    page = (tmp_path / "model/report.html").read_text()
    assert ("Fit to deploy" in page, page.count("Gas-path diagnosis")) == (False, 1)


def test_in_a_browser_names_stay_text_and_the_page_needs_nothing_else(tmp_path):
    names = ["<img src=x onerror=document.title=1> {{7*7}}", "=1+1 </svg><!-- gas path --> & 軸受"]
    frame = simulated(days=4)
    value = frame.pop("vibration")
    frame = frame.assign(**{names[0]: value, names[1]: np.round(1.1 * value, 4)})
    assert fit_file(tmp_path, frame, "--vibration", names[0], "--vibration", names[1]).exit_code == 0
    train("replay", tmp_path / "model", tmp_path / "history.csv", "--out", tmp_path / "rows.csv")
    assert "'=1+1" in (tmp_path / "rows.csv").read_text()
    with sync_playwright() as playwright:
        page, heard = playwright.chromium.launch(executable_path=require("chromium"), args=OFFLINE).new_page(), []
        page.on("request", lambda request: heard.append(request.url))
        page.on("console", lambda line: heard.append(line.text))
        page.goto(url := (tmp_path / "model/report.html").as_uri())
        assert heard == [url]
        assert page.locator(".verdict h3").all_inner_texts() == names
        assert page.locator("img, script").count() == 0
        assert page.locator("h2").all_inner_texts()[:7] == [
            *("Too little evidence to say", "The data", "Vibration against speed", "Forecasts"),
            *("Alarms, beside a fixed alert", "Predictor ranking", "ARTMAP's categories"),
        ]
        assert page.locator("svg[role=img]").count() == 10
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
