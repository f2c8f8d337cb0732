"""The closed loop: whenever a worker is free, it gets a trial that allows for those still running."""

import math
import time
from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from statistics import median
from typing import Literal

from bocli.errors import Finished, InputError, RunError
from bocli.runner.answer import tail
from bocli.runner.claims import Claims
from bocli.runner.evaluation import check_evaluations
from bocli.runner.job import record_verdicts
from bocli.runner.local import Local
from bocli.runner.slurm import Cluster
from bocli.runner.verdict import Verdict, run_folder
from bocli.spec.schema import Level
from bocli.store.trial import Trial
from bocli.study import Study
from bocli.words import listing

BROKEN_AFTER = 5  # evaluations without a result, from the start of a run
RERUNS = 2  # of a trial that was killed from outside, before it is cancelled
LOOK_SECONDS = 5  # between looks for trials that another driver has left


@dataclass(frozen=True)
class Event:
    kind: Literal["started", "adopted", "killed", "ended"]
    trial: Trial


class Driver:
    def __init__(self, study: Study, trials: int | None, workers: int | None, time_limit: float | None) -> None:
        self.study, self.spec = study, study.spec
        check_evaluations(self.spec)
        self.workers = workers or max(self.spec.evaluation(level).workers for level in self.spec.levels)
        self.left = math.inf if trials is None else trials
        self.deadline = time.monotonic() + (time_limit or math.inf)
        self.record = study.read()
        self.reason = ""  # why no more trials are being asked for
        self.local, self.cluster = Local(study.file), Cluster(self.spec, str(study.file))
        self.claims = Claims(self.spec)
        self.waiting: list[Trial] = []
        self.running: dict[int, Trial] = {}
        self._deaths: Counter[int] = Counter()
        self._durations: list[float] = []
        self._barren: list[int] = []  # the latest trials in a row to give no result
        self._has_answered, self._looked = False, -math.inf

    def run(self) -> Generator[Event | None, None, None]:
        """Yields None while nothing happens. When it is stopped, so are local trials; Slurm jobs go on."""
        try:
            while time.monotonic() < self.deadline:
                yield from self._take_over()
                self._ask()
                yield from self._start()
                is_idle = not self.running and not self.waiting
                if is_idle and (self.reason or not self.left) and not self._others_may_be_dead():
                    self.reason = self.reason or "all the trials that were asked for have ended"
                    return
                patience = 0.25 if self.local.busy else 1 if self.running else 0.1
                if ended := self.local.ended(patience) + self.cluster.ended():
                    yield from self._collect(ended)
                yield None
            self.reason = "the time limit is reached"
        except (InputError, RunError, OSError):  # a slip in a file must not cost the trials that are under way
            self.local.let_go()
            raise
        finally:
            self.local.close()
            self.claims.release(*self.claims.held)

    @property
    def _free(self) -> int:
        return self.workers - len(self.local.busy) - len(self.cluster.jobs)

    @property
    def _chunk(self) -> int:
        """Trials to a job. More than one only where evaluations are so quick that recording each would dominate."""
        strategy = self.spec.strategy
        if strategy.has_a_model or not self._durations or self.spec.fidelities or self.spec.evaluate.slurm:
            return 1
        most = strategy.population if strategy.acquisition == "evolutionary" else 200
        return max(1, min(math.ceil(most / self.workers), int(2 / max(median(self._durations[-50:]), 1e-6))))

    def _unclaimed(self) -> list[Trial]:
        """A trial that was suggested with a --key belongs to the script that asked for it."""
        keyed = {number for numbers in self.record.history.keys.values() for number in numbers}
        return [
            t for t in self.record.rows("pending") if t["trial"] not in keyed and t["trial"] not in self.claims.held
        ]

    def _others_may_be_dead(self) -> bool:
        self._looked = min(self._looked, time.monotonic() - LOOK_SECONDS + 1)
        return self.left > 0 and self.claims.in_doubt({trial["trial"] for trial in self._unclaimed()})

    def _take_over(self) -> Iterator[Event]:
        """Pending trials that no driver tends: adopt their Slurm jobs, or queue them."""
        is_full = self.running and self._free <= len(self.waiting)
        if is_full or not self.left or time.monotonic() - self._looked < LOOK_SECONDS:
            return
        self._looked, self.record, taken = time.monotonic(), self.study.read(), list[Trial]()
        for trial in self._unclaimed():
            if len(taken) < self.left and self.claims.take(trial["trial"]):
                taken.append(trial)
        self.left -= len(taken)
        record_verdicts(self.study, [trial["trial"] for trial in taken])
        adopted = self.cluster.adopt([trial["trial"] for trial in taken])
        for trial in taken:
            if trial["trial"] in adopted:
                self.running[trial["trial"]] = trial
                yield Event("adopted", trial)
            else:
                self.waiting.append(trial)

    def _ask(self) -> None:
        wanted = self._free * self._chunk - len(self.waiting)
        if wanted <= 0 or not self.left or self.reason:
            return
        if self._durations and time.monotonic() + median(self._durations) > self.deadline:
            self.reason = "another trial would not end within the time limit"
            return
        if any(parameter.shared for parameter in self.spec.settings.values()):
            wanted = self.spec.batch_size
        try:
            batch = self.study.suggest(int(min(wanted, self.left, 1000))).rows
        except Finished as finished:
            self.reason = str(finished)
        else:
            ours = [trial for trial in batch if self.claims.take(trial["trial"])]
            self.waiting += ours
            self.left -= len(ours)

    def _start(self) -> Iterator[Event]:
        for trial in list(self.waiting):
            evaluate = self.spec.evaluation(level := trial.get("fidelity"))
            if self._free <= 0 or self._is_full(level) or trial["trial"] in self.running:
                continue
            chunk = [trial] if self._chunk == 1 else self.waiting[: math.ceil(len(self.waiting) / self._free)]
            if evaluate.slurm and not Verdict.read(run_folder(self.spec, trial["trial"])):
                self.cluster.start(trial["trial"], evaluate.slurm)
            else:
                self.local.start([member["trial"] for member in chunk])
            for member in chunk:
                self.waiting.remove(member)
                self.running[member["trial"]] = member
                yield Event("started", member)

    def _is_full(self, level: Level) -> bool:
        """Whether a fidelity with `workers` of its own has them all busy."""
        own = self.spec.fidelities[level].evaluate if level in self.spec.fidelities else None
        if not own or "workers" not in own.model_fields_set:
            return False
        return sum(trial.get("fidelity") == level for trial in self.running.values()) >= own.workers

    def _collect(self, numbers: list[int]) -> Iterator[Event]:
        verdicts = {number: Verdict.read(run_folder(self.spec, number)) for number in numbers}
        self.record, self.reason = self.study.read(), ""  # a result can open up trials that were not allowed before
        pending = [number for number in numbers if self.record.trials.get(number, {}).get("status") == "pending"]
        self._deaths.update(killed := [number for number in pending if not verdicts[number]])
        if given_up := [number for number in killed if self._deaths[number] > RERUNS]:
            self.study.cancel(given_up, note=f"its job was killed or lost {RERUNS + 1} times")
        if given_up or len(killed) < len(pending):
            record_verdicts(self.study, pending)
            self.record = self.study.read()
        for number, verdict in verdicts.items():
            trial = self.record.trials.get(number, self.running.pop(number))
            if number in killed and number not in given_up:
                self.waiting.append(trial)
                yield Event("killed", trial)
                continue
            self.claims.release(number)
            if verdict and verdict.answered:
                self._has_answered, self._barren = True, []
                self._durations.append(verdict.seconds)
            elif number in given_up or (verdict and not self._has_answered):
                self._barren.append(number)
            yield Event("ended", trial)
        if len(self._barren) >= BROKEN_AFTER:
            self._give_up()

    def _give_up(self) -> None:
        """Failures of a broken script are not failures of the recipes, and the model must not learn from them."""
        self.local.close()
        record = self.study.read()
        silent = [
            n for n in self.running if n not in self.cluster.jobs and record.trials.get(n, {}).get("status") == "failed"
        ]
        self.study.cancel([*self._barren, *silent])
        folder = run_folder(self.spec, last := self._barren[-1])
        logs = [*sorted(folder.glob("slurm/*.out"))[-1:], folder / "stdout.log", folder / "stderr.log"]
        ends = "".join(f"\n\n{log}:\n" + "\n".join(lines) for log in logs if (lines := tail(log, 15)))
        cause = record.trials.get(last, {}).get("note", "")
        raise RunError(
            f"trials {listing(self._barren)} all gave no result, so the script seems broken, and they were "
            f"cancelled. Trial {last}: {cause}.{ends}"
        )
