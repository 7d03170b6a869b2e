"""The search: ask the controller for a round, train a child with each policy, tell it the rewards.

Seeds come from trial ids and rounds are told in order, so neither the number of workers nor an
interruption can change what happens.
"""

import math
from collections.abc import Sequence

import numpy as np

from augsearch.child.work import Result, Trial, Workload, is_fault
from augsearch.controllers.base import Controller
from augsearch.errors import InputError
from augsearch.stages.context import Context, Stage, outcome
from augsearch.storage.board import Board
from augsearch.storage.journal import Record, comparable_reward

_CONSIDERED = 256  # of the best trials, as finalists
_FEWEST_ERRORS = 4  # a smaller round may fail whole by chance


def is_lost(start: int, errors: Sequence[str | None]) -> bool:
    """Whether a round, given each trial's error, shows that something other than its policies is wrong."""
    if start == 0:
        return all(errors)
    return len(errors) >= _FEWEST_ERRORS and all(map(is_fault, errors))


class SearchLoop:
    def __init__(self, context: Context, controller: Controller, board: Board, offsets: Sequence[float]) -> None:
        """Trials take turns on as many folds as there are `offsets`."""
        self.context, self.controller, self.board, self._offsets = context, controller, board, offsets
        self.size, self.total = context.settings.controller.m, context.settings.search.trials
        self.choices: list[np.ndarray] = []  # by trial id
        self.rewards: dict[int, float] = {}  # NaN for a failed trial
        self.errors: dict[int, str] = {}
        self._unlogged: dict[int, Record] = {}
        self._logged, self._best = 0, -math.inf

    def run(self, work: Workload) -> None:
        context, controller = self.context, self.controller
        context.progress.set_description_str("search")
        self._restore()
        context.load(work)
        for start in range(0, self.total, self.size):
            if start >= controller.asked:
                self._tell(start - context.settings.search.overlap * self.size)
                with context.timed("controller"):
                    self._ask(start)
            ids = range(start, min(start + self.size, self.total))
            context.submit(self._trial(id) for id in ids if id not in self.rewards)
        # No checkpoint follows, so an extension goes on as if the search had never stopped.
        self._wait(0, self.total)
        self._tell(self.total)
        self._log_round(self._standing(self.total))
        context.folder.trials.sort()

    def _trial(self, id: int) -> Trial:
        seed, policy = self.context.seed(Stage.SEARCH, id), self.controller.space.policy(self.choices[id])
        return Trial(id, seed, policy, f"search/{id:04}", fold=id % len(self._offsets))

    def _record(self, result: Result) -> Record:
        trial = self._trial(result.id)
        record = {"id": trial.id, "seed": trial.seed, **outcome(result), "policy": trial.policy.to_dict()}
        if len(self._offsets) > 1:
            record |= {"fold": trial.fold, "fold_offset": self._offsets[trial.fold]}
        return record | ({"curves": result.curves} if result.curves else {})

    def _restore(self) -> None:
        folder = self.context.folder
        for record in folder.rounds:
            if record["start"] != len(self.choices):
                raise InputError(f"{folder.rounds.path} is damaged: round {len(self.choices) // self.size} is missing.")
            self.choices += list(np.array(record["choices"]))
            self._log_round(record)
        for record in folder.trials:
            if record["id"] in self.rewards:
                raise InputError(f"{folder.trials.path} is damaged: trial {record['id']} is in it twice.")
            self._note(record)
        self.context.progress.skip(len(self.rewards))
        state = folder.checkpoint()
        if state and state["counters"][0] <= len(self.choices):
            self.controller.load_state_dict(state)

    def _ask(self, start: int) -> None:
        folder = self.context.folder
        choices = self.controller.ask(self.size)
        # A round that is already in the journal stands, even if another machine would round differently.
        if start == len(self.choices):
            self.choices += list(choices)
            standing = self._standing(start)
            folder.rounds.append(standing | {"choices": choices.tolist()})
            self._log_round(standing)
        folder.write_arrays("controller.safetensors", self.controller.state_dict())

    def _tell(self, until: int) -> None:
        for start in range(self.controller.told, until, self.size):
            stop = min(start + self.size, until)
            self._wait(start, stop)
            errors = [self.errors.get(id) for id in range(start, stop)]
            if is_lost(start, errors):
                which = "the first round" if start == 0 else f"the round from trial {start} on"
                raise self.context.failure(f"Every trial of {which} failed.", errors[0] or "")
            told = [id for id, error in enumerate(errors, start) if not is_fault(error)]
            choices, rewards = np.array([self.choices[id] for id in told]), np.array([self.rewards[id] for id in told])
            with self.context.timed("controller"):
                self.controller.tell(choices, rewards, len(errors) - len(told))

    def _wait(self, start: int, stop: int) -> None:
        context = self.context
        for id in range(start, stop):
            while id not in self.rewards:
                records = [self._record(result) for result in context.collect()]
                context.folder.trials.append(*records)
                for record in records:
                    self._note(record)
                context.progress.advance(len(records))

    def _note(self, record: Record) -> None:
        self.rewards[record["id"]] = math.nan if record["reward"] is None else comparable_reward(record)
        if "error" in record:
            self.errors[record["id"]] = record["error"]
        self._unlogged[record["id"]] = record
        while self._logged in self._unlogged:  # in order of id, so that "best so far" never falls
            self._log_trial(self._unlogged.pop(self._logged))
            self._logged += 1

    def _log_trial(self, record: Record) -> None:
        if record["reward"] is None:
            return
        self._best = max(self._best, record["reward"])
        self.context.progress.set_postfix_str(f"best reward {self._best:.4f}", refresh=False)
        values = {"trial": record["reward"], "best": self._best, "val_accuracy": record["val_accuracy"]}
        self.board.scalars(record["id"], {f"reward/{name}": value for name, value in values.items()})
        for epoch, values in enumerate(record.get("curves", ()), 1):
            self.board.scalars(epoch, {f"child_{name}/trial_{record['id']}": v for name, v in values.items()})

    def _standing(self, start: int) -> Record:
        shares, entropy = self.controller.preferences()
        figures = {"baseline": self.controller.baseline, "entropy": entropy, **self.controller.statistics}
        return {"start": start, "controller": figures, "probability": shares}

    def _log_round(self, standing: Record) -> None:
        for group in ("controller", "probability"):
            self.board.scalars(standing["start"], {f"{group}/{name}": v for name, v in standing[group].items()})

    def ranking(self) -> list[int]:
        """Ids of the best trials, best first. Failed trials are not among them."""
        scored = [id for id in range(self.total) if not math.isnan(self.rewards[id])]
        ids = sorted(scored, key=lambda id: -self.rewards[id])[:_CONSIDERED]
        estimates = self.controller.estimate(
            np.array([self.choices[id] for id in ids]), np.array([self.rewards[id] for id in ids])
        )
        return [ids[place] for place in np.argsort(-estimates, kind="stable")]
