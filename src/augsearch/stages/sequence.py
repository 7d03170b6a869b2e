"""The stages in order, from loaded data to policy.json and the summary."""

import dataclasses
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from augsearch.child.scores import is_uneven
from augsearch.child.work import Workload
from augsearch.config.schema.run import Settings
from augsearch.controllers.base import Controller
from augsearch.data.dataset import Data
from augsearch.errors import RunError
from augsearch.policy.policy import Policy
from augsearch.policy.recipes import FIXED_RECIPES
from augsearch.spaces.space import Space
from augsearch.stages import playoff, verdict
from augsearch.stages.context import Context, Stage
from augsearch.stages.loop import SearchLoop
from augsearch.stages.retrain import Retrainer
from augsearch.storage.board import Board


def planned_children(settings: Settings) -> int:
    """For the progress bar. It is corrected when the verdict begins."""
    search, seeds = settings.search, settings.verdict.seeds
    if settings.policy:
        return seeds
    recipes = len(FIXED_RECIPES) if seeds or (search.finalists and search.recipes) else 0
    searched = search.finalists + (search.finalists > 1)
    searched += 2 * min(search.finalists, 2) * bool(settings.verdict.epochs)  # the stronger versions
    return search.trials + playoff.children(searched, recipes, search.playoff_seeds) + 5 * seeds


class Stages:
    """`work` is the search's workload, which has no test split."""

    def __init__(self, context: Context, data: Data, work: Workload, board: Board) -> None:
        self.context, self.data, self.work, self.board = context, data, work, board
        self.seconds: Counter[str] = Counter()
        final = dataclasses.replace(work.child, epochs=context.settings.verdict.epochs or work.child.epochs)
        self.final_work = dataclasses.replace(
            work, train=data.final_train, child=dataclasses.replace(final, log_curves=False)
        )
        self.recipes = {name: Policy.preset(name, data.shape[1:]) for name in FIXED_RECIPES}

    @contextmanager
    def _timed(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] += time.perf_counter() - began  # type: ignore[assignment]

    def search(self, space: Space, kind: type[Controller]) -> tuple[Policy, dict[str, Any]]:
        settings = self.context.settings
        controller = kind(space, settings.controller, settings.seed)
        loop = SearchLoop(self.context, controller, self.board)
        with self._timed("search"):
            loop.run(self.work)
        self.seconds["controller"] += loop.controller_seconds  # type: ignore[assignment]
        ranked = {id: loop.choices[id] for id in loop.ranking()}
        with self._timed("playoff"):
            policy, summary = self._choose(space, ranked)
        self._save(policy)
        if settings.verdict.seeds:
            shown = {name: self.recipes[name] for name in (*verdict.ALWAYS_SHOWN, summary["best_recipe"])}
            summary["verdict"] = self._test({"policy": policy, **shown}, summary["best_recipe"])[0]
        return policy, summary | {"trials": settings.search.trials}

    def _save(self, policy: Policy) -> None:
        dataclasses.replace(policy, scale=self.data.scale).save(self.context.folder / "policy.json")

    def _choose(self, space: Space, ranked: dict[int, Any]) -> tuple[Policy, dict[str, Any]]:
        settings, search = self.context.settings, self.context.settings.search
        longer = (self.final_work.child.epochs or 1) / (self.work.child.epochs or 1)
        searched = playoff.finalists(space, ranked, search.finalists, longer)
        # A recipe that breaks the user's rules cannot win, but may still be the verdict's rival.
        competing = search.finalists and search.recipes
        allowed = {n: p for n, p in self.recipes.items() if competing and space.rules.permit(p)}
        others = {n: p for n, p in self.recipes.items() if settings.verdict.seeds and n not in allowed}
        table = []
        if searched or others:
            retrain = Retrainer(self.context, Stage.PLAYOFF, self.final_work)
            table = playoff.play(retrain, [searched, allowed, others], search.playoff_seeds)
        sound = [standing for standing in table if standing.reward is not None]
        rival = next((standing.name for standing in sound if standing.name in self.recipes), None)
        eligible = searched | allowed
        winner = next((standing for standing in sound if standing.name in eligible), None)
        if (searched and not winner) or (settings.verdict.seeds and not rival):
            raise RunError(f"Too many children of the play-off failed. See {self.context.folder.retrains.path}.")
        if winner:
            policy = eligible[winner.name]
        else:  # the play-off is off
            best = next(iter(ranked))
            record = next(record for record in self.context.folder.trials if record["id"] == best)
            policy = space.policy(ranked[best])
            winner = playoff.Standing(f"trial {best}", 1, record["reward"], record["val_accuracy"])
        return policy, {
            "policy_source": winner.name if winner.name in self.recipes else "search",
            "winner": winner.name,
            "val_accuracy": winner.val_accuracy,
            "best_recipe": rival,
            "playoff": [vars(standing) for standing in table],
        }

    def _test(self, policies: dict[str, Policy], against: str | None) -> tuple[dict[str, Any], list[Any]]:
        settings, folder, test = self.context.settings, self.context.folder, self.data.test
        progress = self.context.progress
        progress.total = progress.n + len(policies) * settings.verdict.seeds
        work = dataclasses.replace(self.final_work, test=test, keep_weights=settings.verdict.keep_weights)
        with self._timed("verdict"):
            records = Retrainer(self.context, Stage.VERDICT, work)(policies, settings.verdict.seeds)
        if all("error" in record for record in records["policy"]):
            raise RunError(f"Every child of the policy failed. {records['policy'][0]['error']}")
        predicted = verdict.predictions(records, test)
        folder.write_arrays("predictions.npz", {"labels": test.labels, **predicted})
        balanced = self.work.balanced or is_uneven(test.labels)
        judged = verdict.judge(predicted, test, self.data.classes, balanced, against)
        judged |= {"epochs": work.child.epochs, "train_size": len(work.train)}
        judged |= {"test_consulted": 1 + folder.earlier_verdicts()}
        if work.keep_weights:
            judged["weights"] = {name: [r.get("weights") for r in own] for name, own in records.items()}
        return judged, records["policy"]

    def evaluate(self, policy: Policy, source: str) -> tuple[Policy, dict[str, Any]]:
        self._save(policy)
        judged, records = self._test({"policy": policy}, None)
        scores = [record["val_accuracy"] or 0 for record in records]
        return policy, {"policy_source": source, "val_accuracy": sum(scores) / len(scores), "verdict": judged}
