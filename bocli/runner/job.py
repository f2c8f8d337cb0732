"""A job: evaluates trials and records their results, whether or not its driver still lives."""

import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

from bocli.errors import FileHeld, InputError, RunError
from bocli.ledger.observe import Options, observe
from bocli.runner.evaluation import Evaluator, Killed
from bocli.runner.verdict import Verdict, latest_version, run_folder
from bocli.store.lease import Lease
from bocli.store.record import Record
from bocli.store.table import Table
from bocli.study import Study
from bocli.words import listing

# Longer than other leases: to take a live job for dead costs its whole run.
RUNNING_LEASE_SECONDS = 60.0


def work(study: Study, numbers: Sequence[int], evaluator: Evaluator) -> None:
    """Waits for any other job that is running one of the trials, and then finds its verdict."""
    spec = study.spec
    with ExitStack() as leases:
        for number in sorted(numbers):
            leases.enter_context(Lease(run_folder(spec, number) / ".running", RUNNING_LEASE_SECONDS, _give_way))
        record_verdicts(study, numbers)  # those that were left behind
        record = study.read()
        try:
            for number in numbers:
                trial, folder = record.trials.get(number, {}), run_folder(spec, number)
                if trial.get("status") == "pending" and not Verdict.read(folder):
                    inputs = {name: trial[name] for name in spec.identity if name in trial}
                    with suppress(Killed):
                        verdict = evaluator(record, trial, folder)
                        replace(verdict, inputs=inputs, version=latest_version(record, number)).save(folder)
        finally:
            record_verdicts(study, numbers)


def record_verdicts(study: Study, numbers: Sequence[int]) -> None:
    """Harmless when repeated. A verdict that is not for the trial as it now stands is put aside, so it runs anew."""
    verdicts = {number: verdict for number in numbers if (verdict := Verdict.read(run_folder(study.spec, number)))}

    def change(record: Record) -> list[int]:
        rows, outdated = {}, []
        for number, verdict in verdicts.items():
            # A result that someone recorded by hand meanwhile stands, and the verdict stays in its folder.
            if number not in record.trials or record.has_result(trial := record.trials[number]):
                continue
            if verdict.is_spent(record, number):
                outdated.append(number)
            elif not record.has_result(verdict.values):
                cause = f"its result is for {listing(verdict.values)}, which campaign.yaml no longer has"
                raise InputError(f"trial {number}: {cause}. Record it with `bo observe`, from runs/{number}.")
            elif verdict.fits(trial):
                rows[number] = {"trial": number} | verdict.values
            else:  # its settings were changed while it ran, so this is the result of another experiment
                rows[number] = {name: trial[name] for name in record.spec.identity if name in trial}
                rows[number] |= verdict.inputs | verdict.values
                outdated.append(number)
        if rows:
            observe(record, Table.of_records("runs", list(rows.values()), list(rows)), Options(typed=True))
        return outdated

    for number in study.write("run", change) if verdicts else ():
        Verdict.discard(run_folder(study.spec, number))


def run_on_a_node(campaign: str, number: int) -> None:
    """What a Slurm job calls."""
    with _stoppable(), closing(Evaluator()) as evaluator, suppress(FileHeld):
        work(Study(campaign), [number], evaluator)


def _give_way() -> None:
    """Another job has taken this one for dead, and has the trial now."""
    os.kill(os.getpid(), signal.SIGTERM)


@contextmanager
def _stoppable() -> Iterator[None]:
    def stop(number: int, _: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # so that a second signal does not cut the tidying short
        sys.exit(128 + number)

    signal.signal(signal.SIGTERM, stop)
    yield


def serve(campaign: str) -> None:
    """A local worker. Each line of its input names trials, and it answers with a line when they are done."""
    logging.disable()
    with _stoppable(), closing(Evaluator()) as evaluator, suppress(BrokenPipeError):
        for line in sys.stdin:
            try:
                work(Study(campaign), list(map(int, line.split())), evaluator)
                reply = ""
            except FileHeld:  # the verdicts are on disk, and the driver records them once it can
                reply = ""
            except (InputError, RunError, OSError) as error:
                reply = " ".join(str(error).split())
            os.write(1, f"{reply}\n".encode(errors="replace"))


if __name__ == "__main__":
    serve(sys.argv[1])
