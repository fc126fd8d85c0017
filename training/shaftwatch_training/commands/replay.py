from pathlib import Path

import click

from shaftwatch.cli import echo_json, json_option
from shaftwatch_training.commands._history import history_options
from shaftwatch_training.commands._outputs import OUTPUT, check_outputs
from shaftwatch_training.history import ReadOptions
from shaftwatch_training.progress import on_stderr

MOST_LISTED_EVENTS = 40


@click.command("replay")
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", type=OUTPUT, help="Write one CSV row a step and channel here.")
@click.option("--report", "report_path", type=OUTPUT, help="Write a report here, such as replay.html.")
@click.option("-c", "--config", type=click.Path(path_type=Path), help="Use this gateway's limits, delays and units.")
@click.option("--machine", help="Which of the configuration's machines, if it has several.")
@history_options
@json_option
def command(
    model_path: Path,
    files: tuple[Path, ...],
    out: Path | None,
    report_path: Path | None,
    config: Path | None,
    machine: str | None,
    read_options: ReadOptions,
    as_json: bool,
) -> None:
    """Run a history through the agent's own monitor."""
    import msgspec

    from shaftwatch_training.history import write_csv
    from shaftwatch_training.replaying import replay_model

    check_outputs({"--out": out, "--report": report_path}, model_path, [*files, *filter(None, [config])])
    replayed = replay_model(model_path, files, read_options, on_stderr, config, machine)
    rows, history, events, verdict = replayed.result.rows, replayed.history, replayed.events(), None
    if out:
        write_csv(out, rows.assign(time=history.clock.format(rows.time.to_numpy())))
    if report_path:
        report = replayed.report(machine or model_path.resolve().name, model_path)
        report_path.write_text(report.html, "utf-8", "replace")
        verdict = report.verdict
    levels = rows.level.value_counts().to_dict()
    if as_json:
        found = {"rows": len(rows), "levels": levels, "events": events, "notes": history.notes}
        echo_json(found | {"verdict": msgspec.to_builtins(verdict)})
        return
    click.echo("\n".join(history.notes))
    for event in events[:MOST_LISTED_EVENTS]:
        click.echo("{time} {code} {state} {0}: {message}".format(event["channel"] or "machine", **event))
    if len(events) > MOST_LISTED_EVENTS:
        click.echo(f"... and {len(events) - MOST_LISTED_EVENTS:,} more events, which --json lists.")
    click.echo(f"{len(rows):,} rows: " + ", ".join(f"{count:,} {level}" for level, count in levels.items()) + ".")
    if verdict:
        from shaftwatch_training.report.words import verdict_text

        click.echo(f"\n{verdict_text(verdict)}\n\nThe report is {report_path}.")
