"""Which columns of whole bags hold the label: by name, or else by being the only ones that could."""

import re

from mimn_engine.data.questions import NeedsChoice, column_title, listed, setting
from mimn_engine.data.readers.cells import words_of
from mimn_engine.data.readers.column_names import Hint, label_heading
from mimn_engine.data.readers.facts import Fact, could_be_classes, in_order_of_appearance

_EVENT = re.compile(r"censor\w*|event|status|dead|death|died|deceased")
_TIME = re.compile(r"surv\w*|time|months?|days?|weeks?|os|pfs|dfs|rfs|followup|futime")
_FEWEST_OF_A_SET = 3


class LabelChoice:
    """The candidates are facts by name, with what each name hints at. Each method gives a list of names."""

    def __init__(self, facts: dict[str, Fact], hints: dict[str, Hint], wants_set: bool = False) -> None:
        self.facts = {name: fact for name, fact in facts.items() if fact.class_names}
        self.hints, self.wants_set = hints, wants_set
        self.unnamed = self._hinted("")

    def by_name(self) -> list[str]:
        if named := self._hinted("bag_label") or self._hinted("label"):
            return self.one_target(named)
        self._ask_if_survival()
        if named := self._hinted("outcome"):
            # Beside a name as vague as "status", any column of two values may be the label.
            is_vague = not any(self.hints[name].is_sure for name in named)
            return self.one_target(named + self.flags * is_vague)
        arms = [name for name in self.facts if name.casefold() == "group" and self._count(name) == 2]
        return self.one_target(self._hinted("y") or arms)

    @property
    def flags(self) -> list[str]:
        """The unnamed columns of two values."""
        return [name for name in self.unnamed if self._count(name) == 2]

    @property
    def of_many_classes(self) -> list[str]:
        """The unnamed columns of more than two values that could be classes."""
        few = (name for name in self.unnamed if 2 < self._count(name) < len(self.facts[name].codes))
        whole = (name for name in few if not self.facts[name].are_fractions)
        return [name for name in whole if could_be_classes(self._count(name), len(self.facts[name].codes))]

    @property
    def of_numbers(self) -> list[str]:
        return [name for name in self.unnamed if self._count(name) > 2 and self.facts[name].are_numbers]

    def one_target(self, names: list[str]) -> list[str]:
        """One column, or those of a label set. Asks if they are rivals."""
        are_flags = all(self._count(name) <= 2 for name in names)
        are_marked = all(label_heading(name).kind == "labels" for name in names)
        if len(names) <= 1 or (are_flags and (self.wants_set or are_marked)):
            return names
        # Of columns that divide the bags in the same way, one speaks for all.
        speakers = {self._division(name): name for name in sorted(names, reverse=True)}
        rivals = [name for name in names if name in speakers.values()]
        if len(rivals) == 1:
            return rivals
        spellings = {spelling for name in names for spelling in self.facts[name].class_names}
        if len(rivals) >= _FEWEST_OF_A_SET and len(spellings) <= 2:
            return names
        choices = {f"The label is {column_title(name)}": {"label_column": name} for name in rivals}
        raise NeedsChoice(
            f"{len(rivals)} columns could be the bag label: {listed(rivals, 24)}.",
            f"Name the one to learn with {setting('label_column')}.",
            choices | ({"Together they are a set of labels": {"target_kind": "labels"}} if are_flags else {}),
        )

    def _ask_if_survival(self) -> None:
        events = [
            name
            for name in self.facts
            if self._count(name) == 2 and any(map(_EVENT.fullmatch, words_of(name)))
        ]
        times = [
            name
            for name, fact in self.facts.items()
            if fact.are_numbers and self._count(name) > 2 and any(map(_TIME.fullmatch, words_of(name)))
        ]
        if events and times:
            raise NeedsChoice(
                f"This looks like survival, with the time in {self.facts[times[0]].title} and the event in "
                f"{self.facts[events[0]].title}. Survival is not modelled: either column alone would "
                "mislead, as censored bags were only followed for a while.",
                f"To learn one all the same, or another column, name it with {setting('label_column')}.",
                {
                    f"The label is {column_title(name)}": {"label_column": name}
                    for name in dict.fromkeys([*times, *events, *self._hinted("outcome"), *self.flags])
                },
            )

    def _hinted(self, kind: str) -> list[str]:
        return [name for name in self.facts if self.hints[name].kind == kind]

    def _count(self, name: str) -> int:
        return len(self.facts[name].class_names)

    def _division(self, name: str) -> bytes:
        """The same for columns that divide the bags in the same way."""
        return in_order_of_appearance(self.facts[name].as_classes()[0])[0].tobytes()
