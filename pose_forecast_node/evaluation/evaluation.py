"""Our models and a researcher's methods, scored on the same forecasts of the same recordings."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from pose_forecast_node._util.files import refuse_existing
from pose_forecast_node.errors import InputError, ModelError
from pose_forecast_node.evaluation.baselines import BASELINES
from pose_forecast_node.evaluation.batch import COMPARED, MODEL, ForecastBatch
from pose_forecast_node.evaluation.losses import Losses
from pose_forecast_node.evaluation.methods import CalledMethod, ForecastFile, HistoryFile, Predict
from pose_forecast_node.evaluation.production import Production
from pose_forecast_node.evaluation.recording import Model, ScoredRecording, score_recording
from pose_forecast_node.evaluation.scorecard import Scorecard
from pose_forecast_node.forecast.model_info import SHIPPED_MODEL
from pose_forecast_node.pipeline import load_forecaster
from pose_forecast_node.settings import Settings

MAX_METHODS = 4  # of one's own, which is as many as a chart can tell apart
BASELINE_NAMES = {
    "hold_still": "hold still",
    "constant_velocity": "constant velocity",
    "kalman": "Kalman filter",
}
PathLike = str | os.PathLike[str]


class Totals(NamedTuple):
    """Of one or more recordings. `arm` is by model and policy."""

    card: Scorecard
    losses: Losses
    arm: dict[str, dict[str, Production]]


class Evaluation:
    """Scores recordings when it is made. `inputs` has each one's scores."""

    def __init__(
        self,
        paths: Sequence[PathLike],
        settings: Settings | None = None,
        *,
        compare: PathLike | None = None,
        methods: Mapping[str, Predict | PathLike] | None = None,
        stream: bool = False,
        detailed: bool = True,
        save_histories: PathLike | None = None,
    ) -> None:
        """Each of `methods` is a callable or a file of forecasts. A report needs `detailed`."""
        if not paths or isinstance(paths, str):
            raise InputError("Give a list of at least one recording.")
        if len(methods := methods or {}) > MAX_METHODS:
            raise InputError(f"At most {MAX_METHODS} methods of your own can be scored at once.")
        self.models = _load_models(settings or Settings(), compare)
        self.coverage = self.models[MODEL].forecaster.coverage
        files = [model.forecaster.model.path for model in self.models.values()]
        ours = [
            "shipped model" if file == SHIPPED_MODEL else name
            for file, name in zip(files, short_names(files), strict=True)
        ]
        taken = [MODEL, COMPARED, *BASELINES, *BASELINE_NAMES.values()]
        names = numbered([*taken, *ours, *methods])[len(taken) :]
        own = dict(zip(names[len(ours) :], methods.values(), strict=True))
        self.names = dict(zip([*self.models, *own], names, strict=True)) | BASELINE_NAMES
        """By each method's key in the scores."""
        self._methods = own
        self._options = {"stream": stream, "detailed": detailed or bool(save_histories)}
        files = list(map(Path, paths))
        jobs = dict(zip(numbered(short_names(files)), files, strict=True))
        if len(jobs) == 1 or own or save_histories:
            self.inputs = self._score_in_turn(jobs, save_histories)
        else:
            self.inputs = self._score_at_once(jobs)

    def totals(self, inputs: Sequence[ScoredRecording] = ()) -> Totals:
        """Of all inputs, by default. Each scored joint counts the same."""
        totals = Totals(Scorecard(), Losses(), {})
        for scored in inputs or self.inputs:
            totals.card.merge(scored.card)
            totals.losses.merge(scored.losses)
            for key, policies in scored.arm.items():
                pooled = totals.arm.setdefault(key, {})
                for policy, production in policies.items():
                    pooled.setdefault(policy, Production()).merge(production)
        return totals

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        apart = [{"input": s.name, "path": str(s.path), **self._summary([s])} for s in self.inputs]
        return self._summary(self.inputs) | {"inputs": apart}

    def title(self, key: str, inputs: Sequence[ScoredRecording] = ()) -> str:
        """A method's name, which says so if its scores are not those of the model alone."""
        streamed = any(scored.streamed for scored in inputs or self.inputs)
        learns = streamed and key in self.models and self.models[key].settings.learn
        return self.names[key] + " + learning" * learns

    def scoring(self, key: str, inputs: Sequence[ScoredRecording] = ()) -> str:
        """How a method was scored."""
        ways = Counter(self._scoring(key, streamed=s.streamed) for s in inputs or self.inputs)
        total = ways.total()
        return "; ".join(
            way + f" ({n} of {total} recordings)" * (n < total) for way, n in ways.items()
        )

    def origin(self, key: str) -> str:
        """What a method is."""
        if key in self.models:
            file = self.models[key].forecaster.model
            name = file.path.name if file.path.parent == SHIPPED_MODEL.parent else file.path
            return f"{name} (SHA-256 {file.digest[:12]})"
        method = self._methods[key]
        return "a Python callable" if callable(method) else f"the forecasts in {method}"

    def _scoring(self, key: str, *, streamed: bool) -> str:
        way = "streamed" if streamed else "window by window"
        if key not in self.models:
            return way
        settings = self.models[key].settings
        if not (streamed and settings.learn):
            return f"{way}, learning off"
        kept = Path(settings.learning_file).expanduser().is_file()
        return f"{way}, learning on from {settings.learning_file if kept else 'scratch'}"

    def _summary(self, inputs: Sequence[ScoredRecording]) -> dict[str, Any]:
        card, losses, arm = self.totals(inputs)
        summary = card.summary()
        for key, model in self.models.items():
            scores = summary.get(key, summary)
            scores["name"], scores["sha256"] = self.names[key], model.forecaster.model.digest
            scores["scoring"] = self.scoring(key, inputs)
            if arm:
                scores["robot"] = {policy: total.summary() for policy, total in arm[key].items()}
        return summary | {"lost": losses.summary()}

    def _score_in_turn(
        self, jobs: Mapping[str, Path], save: PathLike | None
    ) -> list[ScoredRecording]:
        """In this process: a file's rows are in order, and a callable may hold a GPU."""
        if save:
            refuse_existing(Path(save))
        histories = HistoryFile()
        with ExitStack() as stack:
            methods = {
                name: CalledMethod(name, method)
                if callable(method)
                else stack.enter_context(closing(ForecastFile(Path(method))))
                for name, method in self._methods.items()
            }

            def extend(name: str, batch: ForecastBatch) -> ForecastBatch:
                if save:
                    histories.add(name, batch)
                theirs = {key: method(batch) for key, method in methods.items()}
                return batch._replace(others={**batch.others, **theirs})

            inputs = [
                score_recording(name, path, self.models, partial(extend, name), **self._options)
                for name, path in jobs.items()
            ]
            for method in methods.values():
                if isinstance(method, ForecastFile):
                    method.check_finished()
        if save:
            histories.save(Path(save))
        return inputs

    def _score_at_once(self, jobs: Mapping[str, Path]) -> list[ScoredRecording]:
        from joblib import Parallel, cpu_count, delayed  # slow to import

        models = {key: (m.settings, m.forecaster.model.digest) for key, m in self.models.items()}
        work = (delayed(_score_apart)(*job, models, **self._options) for job in jobs.items())
        return list(Parallel(min(len(jobs), cpu_count()), batch_size=1)(work))


def short_names(paths: Sequence[Path]) -> list[str]:
    """Each path's last part, and as many folders before it as tell it from the others."""
    every = [Path(os.path.abspath(path)).parts for path in paths]

    def shortest(parts: tuple[str, ...]) -> str:
        tails = (parts[-count:] for count in range(1, len(parts) + 1))
        own = (t for t in tails if all(other[-len(t) :] != t or other == parts for other in every))
        return str(Path(*next(own)))

    return list(map(shortest, every))


def numbered(names: Iterable[str]) -> list[str]:
    """Repeats become `name (2)` and so on."""
    unique: dict[str, None] = {}
    for name in names:
        choices = (f"{name} ({n})" if n > 1 else name for n in range(1, len(unique) + 2))
        unique[next(choice for choice in choices if choice not in unique)] = None
    return list(unique)


def _load_models(settings: Settings, compare: PathLike | None) -> dict[str, Model]:
    chosen = {MODEL: settings}
    if compare:
        other = "" if compare == "shipped" else str(compare)
        chosen[COMPARED] = structs.replace(settings, model=other, learning_file="")
    models = {key: Model(one, load_forecaster(one)) for key, one in chosen.items()}
    if len({(f.skeleton.joints, f.info.history) for _, f in models.values()}) > 1:
        raise ModelError("Only models with the same joints and history length can be compared.")
    return models


def _score_apart(
    name: str, path: Path, models: Mapping[str, tuple[Settings, str]], **options: Any
) -> ScoredRecording:
    return score_recording(name, path, {key: _loaded(*m) for key, m in models.items()}, **options)


@lru_cache(maxsize=2)
def _loaded(settings: Settings, _digest: str) -> Model:
    """Once for each worker, not for each recording."""
    return Model(settings, load_forecaster(settings))
