"""`bo run`: a live display on a terminal, and plain lines in a log."""

import sys
import time
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Annotated

import typer

from bocli.cli.messages import console, say
from bocli.cli.options import HERE, CampaignPath, Device, FormatOption, duration
from bocli.cli.tables import fact_grid, print_rows
from bocli.words import plural

if TYPE_CHECKING:
    from rich.padding import Padding

    from bocli.runner.driver import Driver, Event
    from bocli.spec.schema import Spec


def run(
    campaign: CampaignPath = HERE,
    trials: Annotated[
        int | None, typer.Option(min=1, help="Stop after this many more.", show_default="when finished")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=1000, help="Trials at a time.", show_default="evaluate.workers")
    ] = None,
    time_limit: Annotated[str | None, typer.Option(metavar="TIME", help="Stop by then, such as 23h.")] = None,
    form: FormatOption = None,
    device: Device = None,
) -> None:
    """Suggest, evaluate and record in a closed loop, then print the best."""
    from bocli.runner.driver import Driver
    from bocli.study import Study

    study = Study(campaign, device, waits=True)
    driver, spec = Driver(study, trials, workers, duration(time_limit, "--time-limit")), study.spec
    if not (trials or time_limit or spec.stop_when or spec.budget.model_fields_set):
        say("There is no budget, `stop_when` or --trials, so this runs until you press Ctrl-C.")
    try:
        _follow(driver)
    except (KeyboardInterrupt, SystemExit):
        say(f"Stopped.{_left_behind(driver)}")
        raise
    say(f"Done: {driver.reason}.{_left_behind(driver)} The best so far:")
    best = study.best()
    print_rows(best.header, best.rows, form, spec)


def _follow(driver: "Driver") -> None:
    with ExitStack() as stack:
        live, began, drawn = None, time.monotonic(), 0.0
        if sys.stderr.isatty():
            from rich.live import Live

            live = Live(console=console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False)
            stack.enter_context(live)
        for event in stack.enter_context(closing(driver.run())):
            if event and not (live and event.kind == "started"):
                stamp = "" if live else time.strftime("%Y-%m-%d %H:%M:%S ")
                style = "" if event.trial["status"] == "completed" else "yellow"
                say(f"{stamp}trial {event.trial['trial']} {_news(driver.spec, event)}", style)
            if live and time.monotonic() - drawn > 0.2:
                live.update(_panel(driver, time.monotonic() - began))
                drawn = time.monotonic()


def _news(spec: "Spec", event: "Event") -> str:
    from bocli.ledger.display import describe
    from bocli.store.trial import OBSERVED

    trial, status = event.trial, event.trial["status"]
    match event.kind:
        case "started":
            return f"started: {describe(trial, spec.identity, spec)}"
        case "adopted":
            return "is still with Slurm, and was adopted"
        case "killed":
            return "was killed from outside, and will be run again"
    detail = describe(trial, [*spec.results, "fidelity"], spec) if status in OBSERVED else trial.get("note")
    return f"{status}: {detail}" if detail else str(status)


def _panel(driver: "Driver", seconds: float) -> "Padding":
    from rich.padding import Padding

    from bocli.ledger.display import ago
    from bocli.ledger.summary import Summary

    lines = Summary.of(driver.record).lines()
    lines.pop("Pending", None)
    running = ", ".join(map(str, list(driver.running)[:16])) or "choosing"
    return Padding(fact_grid(lines | {"Running": running, "Time": ago(seconds)}), (1, 0, 0, 0))


def _left_behind(driver: "Driver") -> str:
    on_slurm = len(driver.cluster.jobs)
    local = len(driver.running) + len(driver.waiting) - on_slurm
    jobs = f" Slurm still has {plural(on_slurm, 'job')}, whose results will be recorded." * bool(on_slurm)
    return jobs + f" The next `bo run` takes up the {plural(local, 'trial')} left pending." * bool(local)
