"""A dotted path names the user's own criterion: a subclass of `Criterion`, or just a loss function."""

import inspect
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from senone.core.errors import SenoneError
from senone.core.plain import from_plain, to_plain
from senone.core.user_code import require_trust, resolve, typed_options
from senone.criteria.criterion import Criterion, OutputStream, Prediction, default_name

_OF_THE_NETWORK = {"head", "normalizes_targets", "blank"}
_OF_TRAINING = {
    *("learnable", "check_training_set", "log_prior"),
    *("errors", "paths", "count_errors", "decoding_units"),
}


@dataclass(frozen=True)
class UserCriterion(Criterion):
    """Settings hold this, so reading them imports nothing."""

    options: dict[str, Any] = field(default_factory=dict)
    """These are the function's keyword arguments, or the class's fields."""

    def for_stream(self, stream: OutputStream) -> Criterion:
        return self

    def fitted(self, stream: OutputStream, dim: int) -> Criterion:
        key = f"outputs.{stream.name}"
        found = resolve(str(self.criterion), f"{key}.criterion")
        standard = Criterion(default_name(stream.targets))
        if not _is_criterion(found):
            try:
                inspect.signature(found).bind_partial(**self.options)
            except TypeError as error:
                raise SenoneError(f"{key}.criterion={self.criterion} cannot be called: {error}") from None
            standard = standard.for_stream(stream).fitted(stream, dim)
            return UserProxy(self.criterion, self.weight, self.options, standard)

        own = self._instance(found, f"{key}.options").for_stream(stream).fitted(stream, dim)
        options = {
            name: value for name, value in to_plain(own).items() if name not in ("criterion", "weight")
        }
        if isinstance(own, type(standard)) and all(
            getattr(found, name) is getattr(type(standard), name) for name in _OF_THE_NETWORK
        ):
            keys = {each.name: getattr(own, each.name) for each in fields(standard)}
            keys["criterion"] = standard.criterion
            standard = Criterion(**keys)
            return UserProxy(self.criterion, self.weight, options, standard, is_class=True)
        return UserProxy(self.criterion, self.weight, options, None, is_class=True)

    def _instance(self, kind: type[Criterion], key: str) -> Criterion:
        return from_plain(kind, {**self.options, "criterion": None, "weight": self.weight}, key)


@dataclass(frozen=True)
class UserProxy(UserCriterion):
    """A task holds this. It imports the user's code only when that is called, as recognition never does."""

    standard: Criterion | None = None
    """This is the stream's default criterion, unless the user's class makes another network."""
    is_class: bool = False

    def __getattribute__(self, name: str) -> Any:
        if name in _OF_THE_NETWORK:
            return getattr(self.standard or self._own, name)
        if name in _OF_TRAINING:
            return getattr(self._own if self.is_class else self.standard, name)
        return super().__getattribute__(name)

    @property
    def has_user_head(self) -> bool:
        return self.standard is None

    @cached_property
    def _own(self) -> Any:
        path = str(self.criterion)
        require_trust(path, (), "the model")
        return self._instance(resolve(path), "options") if self.is_class else resolve(path)

    def loss(self, prediction: Prediction) -> Any:
        if self.is_class or not self.standard:
            return self._own.loss(prediction)
        function, options = self._own, typed_options(self._own, self.options)
        try:
            return self.standard.user_loss(lambda *x, **ours: function(*x, **ours, **options), prediction)
        except (TypeError, ValueError) as error:
            raise SenoneError(f"the loss function {self.criterion} failed: {error}") from error


def _is_criterion(found: object) -> bool:
    return isinstance(found, type) and issubclass(found, Criterion)
