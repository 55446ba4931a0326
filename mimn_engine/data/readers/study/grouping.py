"""Which bags belong together: as the user says, else by a column's name, else by the values' structure."""

from dataclasses import dataclass

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import NAMES, NONE
from mimn_engine.data.questions import NeedsChoice, listed, quoted, setting
from mimn_engine.data.readers.column_names import hint_of
from mimn_engine.data.readers.reading import Fact, Reading
from mimn_engine.data.readers.study.id_evidence import (
    FEWEST_GROUPS,
    ID,
    NO_ID,
    UNCLEAR,
    Sharing,
    sources_above,
)
from mimn_engine.data.readers.study.name_stems import shared_stems
from mimn_engine.errors import MimnError


@dataclass
class _Candidate:
    name: str
    title: str
    sharing: Sharing
    verdict: str

    @property
    def may_be_measured(self) -> bool:
        return self.name != NAMES and self.sharing.are_numbers and not self.sharing.are_serial


def find_groups(dataset: Dataset, reading: Reading) -> tuple[np.ndarray | None, set[str]]:
    """Per bag its group, and the columns that turn out to be ids and so are no features."""
    wanted, ids = reading.options.groups, dataset.bag_ids
    requested = reading.given_roles.get("group")
    if wanted not in (None, NONE, NAMES) and not (str(wanted).isdecimal() and requested):
        requested = reading.fact_named(wanted)
    candidates = [
        _judged(name, fact, dataset.labels, is_requested=name == requested)
        for name, fact in reading.facts.items()
        if name == requested or name not in reading.kept_columns
    ]
    named = next((each for each in candidates if each.name == requested), None) or next(
        (each for each in candidates if _is_named(each, reading.facts[each.name])), None
    )
    by_names = wanted == NAMES
    if (by_names or not named or reading.wants_preview) and (stems := shared_stems(ids, dataset.labels)):
        candidates.append(_Candidate(NAMES, "the stems of their names", stems[0], ID if stems[1] else NO_ID))
    reading.alternatives["groups"] = {
        each.name: "Stems of the names" if each.name == NAMES else each.name
        for each in candidates
        if each is named or (each.sharing.repeats and each.sharing.count > 1)
    }
    if wanted == NONE:
        return None, set()
    if by_names and not (named := next((each for each in candidates if each.name == NAMES), None)):
        raise MimnError(f"The bags' names share no stems. Give a column or a table as {setting('groups')}.")
    chosen: _Candidate | None
    is_guess = wanted is None and "group" not in (reading.options.roles or {}).values()
    if named and is_guess and (rivals := [each for each in candidates if _outranks(each, named)]):
        named, chosen = None, min(rivals, key=lambda each: each.sharing.count)
    elif not (chosen := named or _likeliest(candidates, must_ask=dataset.labels is not None)):
        return None, set()
    reading.decided["groups"] = chosen.name
    if not named:
        examples = listed(map(quoted, chosen.sharing.values), 2)
        reading.notices.append(
            f"The bags fall into {chosen.sharing.count:,} groups by {chosen.title} ({examples}), which are "
            f"taken as patients or the like, and never split. To change that, give {setting('groups')}."
        )
    aliases = {each.name for each in candidates if _is_alias(each, chosen)}
    return chosen.sharing.groups(ids), aliases | {chosen.name}


def _judged(name: str, fact: Fact, labels: np.ndarray | None, is_requested: bool) -> _Candidate:
    hint, sharing = hint_of(name), Sharing(fact.texts, labels)
    if fact.place == "folder":
        return _Candidate(name, fact.title, sharing, ID if sharing.can_group else NO_ID)
    is_id = hint.kind in ("id", "group", "unit", "index")
    if fact.if_filled:
        filled = Sharing(fact.if_filled, labels)
        if is_requested or hint.kind == "group" or (filled.settles_label and filled.can_group):
            return _Candidate(name, fact.title, filled, ID)
    is_other = hint.kind in ("covariate", "label", "bag_label", "prediction") or (
        hint.kind == "outcome" and (hint.is_sure or not sharing.are_no_classes)
    )
    return _Candidate(name, fact.title, sharing, NO_ID if is_other else sharing.verdict(is_id))


def column_fact(title: str, texts: list[str]) -> Fact:
    """`texts` are in the table's own order, where a patient may be written only above its first bag."""
    sources = sources_above(texts)
    return Fact(title, texts, if_filled=[texts[at] for at in sources] if sources else None)


def _is_named(candidate: _Candidate, fact: Fact) -> bool:
    """A plain "group" of two is an arm of the study."""
    hint, count = hint_of(candidate.name), candidate.sharing.count
    is_arm = candidate.name.casefold() == "group" and count <= 2
    return fact.place == "label table" and hint.kind == "group" and count > 0 and not is_arm


def _outranks(other: _Candidate, named: _Candidate) -> bool:
    """Whatever their names say, cases lie within patients, and those within a few arms called "group"."""
    own, theirs = named.sharing, other.sharing
    is_named = hint_of(other.name).kind == "group" and other.name.casefold() != "group"
    is_followed = theirs.settles_label and not other.may_be_measured and other.name != NAMES
    if other.verdict != ID or not (is_named or is_followed):
        return False
    if named.name.casefold() == "group" and own.count < FEWEST_GROUPS:
        return theirs.lies_within(own)
    return theirs.count < own.count and own.lies_within(theirs)


def _likeliest(candidates: list[_Candidate], must_ask: bool) -> _Candidate | None:
    """Blocks lie within patients, and those within hospitals: the label follows the first two only."""
    ids = [each for each in candidates if each.verdict == ID]
    if settling := [each for each in ids if each.sharing.settles_label]:
        # Beside other ids, a feature that the label follows is a measurement of those patients.
        settling = [each for each in settling if not each.may_be_measured] or settling
        best = min(settling, key=lambda each: each.sharing.count)
        if all(each.sharing.lies_within(best.sharing) for each in settling):
            return best
        raise _which_groups(settling, "More than one thing could say which bags belong to one patient: {}.")
    unclear = [each for each in candidates if each.verdict == UNCLEAR]
    best_id = max(ids, key=lambda each: each.sharing.count, default=None)
    if must_ask and unclear and (best_id is None or best_id.sharing.count < unclear[0].sharing.count):
        raise _which_groups(
            [*unclear, *ids],
            "Bags that share a value of {} also share their label, as those of one patient would.",
        )
    return best_id


def _which_groups(candidates: list[_Candidate], problem: str) -> NeedsChoice:
    return NeedsChoice(
        problem.format(listed(each.title for each in candidates)),
        f"Give {setting('groups', candidates[0].name)}, or else {setting('groups', NONE)}.",
        {f"Group by {each.title}": {"groups": each.name} for each in candidates}
        | {"There are no groups": {"groups": NONE}},
    )


def _is_alias(candidate: _Candidate, chosen: _Candidate) -> bool:
    """Another id, as opposed to a category, or to a measurement that differs between all patients."""
    sharing = candidate.sharing
    is_as_fine = candidate.verdict == ID and sharing.count >= chosen.sharing.count
    return is_as_fine and (not sharing.are_numbers or sharing.are_serial)
