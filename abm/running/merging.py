"""Variants merged into one town, in which an agent that several have in common is played once."""

import dataclasses
import functools
import uuid
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from freeriding.engines.ledger import Job, Recording
from freeriding.introspection.fingerprint import Fingerprinter, fingerprint
from freeriding.model import rng
from freeriding.model.town import COLUMNS, Town, objects
from freeriding.running.signatures import signatures
from freeriding.running.variant import Variant, naming

# A merged town is closed at this many agents and links, or at this many pulls and deliveries in a
# replication. So its state stays in the processor's caches, and little is lost if it is stopped.
MOST_SIZE, MOST_WORK = 2**14, 2**24
SLOW = 8  # A town that may be played live gets this many times less room.
# Larger towns are still merged while they have much in common, up to this many times one's size.
MOST_GROWTH = 8


class Member(NamedTuple):
    variant: Variant
    rows: Any  # where the merged town has each of the variant's agents


@dataclasses.dataclass
class Group:
    """Some variants as one job."""

    job: Job
    members: list[Member]
    digest: str  # of all that its totals depend on
    is_last: bool = False

    @property
    def reps(self) -> range:
        return self.members[0].variant.reps

    @functools.cached_property
    def work(self) -> float:
        """What its variants weigh in the progress of a batch."""
        return sum(member.variant.work for member in self.members)


class Merger:
    """Merges consecutive variants that can be played side by side."""

    def __init__(self, *, live: bool) -> None:
        self.live = live
        self.reader = Fingerprinter()
        self.kinds: dict[int, tuple[Any, int]] = {}  # by id, with the object to keep the id its own
        self.examples: dict[int, Any] = {}  # the first policy or arms of each kind
        self._keys = functools.lru_cache(64)(lambda town, seed: rng.agent_keys(seed, town.names))
        self._fixed = functools.lru_cache(64)(self._describe)

    def setting(self, town: Town) -> tuple[Any, ...]:
        """What towns must have in common to be merged.

        One class that cannot be compiled sends its whole town to the slow engine, so towns that
        have different classes of the user's are kept apart.
        """
        classes = sorted(map(self._kind, set(map(type, town.policies[town.is_users]))))
        return self._kind(town.arms), town.horizon, town.in_rounds, town.features, *classes

    def groups(
        self, variants: Iterable[Variant], recording: Recording, *, digests: bool
    ) -> Iterator[Group]:
        """Without `digests`, a variant that stays alone is neither hashed nor taken apart."""
        merged = None
        for variant in variants:
            with naming(variant.label):
                town = variant.town()
                if recording.checkpoints:
                    recording.rounds(town.horizon)
            if merged is not None:
                first, its_town = merged.first
                if first.reps == variant.reps and self.setting(its_town) == self.setting(town):
                    if not merged.members:
                        merged.add(self._part(first, its_town))
                    if merged.add(self._part(variant, town)):
                        continue
                yield self._closed(merged, recording, digests)
            merged = _Merged(variant, town, slow=self.live or bool(town.is_users.any()))
        if merged is not None:
            yield dataclasses.replace(self._closed(merged, recording, digests), is_last=True)

    def _closed(self, merged: "_Merged", recording: Recording, digests: bool) -> Group:
        (variant, town), digest = merged.first, ""
        if digests:
            found = list(merged.places) or self._part(variant, town).signatures
            digest = fingerprint([np.array(found), self.setting(town), recording, variant.reps])
        if len(merged.members) < 2:
            job = Job(town, self._keys(variant.base, variant.seed), recording)
            return Group(job, [Member(variant, slice(None))], digest)

        columns = {name: np.concatenate(parts) for name, parts in merged.columns.items()}
        keys, kinds = columns.pop("keys"), columns.pop("kinds").tolist()
        # Agents share a started policy only if they have the very same objects.
        columns["policies"] = objects(self.examples[kind] for kind in kinds)
        payoffs: dict[bytes, Any] = {}
        columns["payoffs"] = objects(
            payoffs.setdefault(_as_bytes(context), own)
            for context, own in zip(columns["contexts"], columns["payoffs"], strict=True)
        )
        links = np.concatenate(merged.links)
        observed = links["observed"]
        links["observed"] = np.where(observed < 0, len(keys) + ~observed, observed)
        town = town.relinked(links, merged.channels, **columns)
        return Group(Job(town, keys, recording), merged.members, digest)

    def _part(self, variant: Variant, town: Town) -> "_Part":
        identities, kinds, times = self._fixed(variant.base)
        if variant.policies:
            kinds = kinds.copy()
            kinds[list(variant.policies)] = list(map(self._kind, variant.policies.values()))
        keys = self._keys(variant.base, variant.seed)
        own = np.column_stack([identities, keys, kinds, town.shares.view(np.int64), times])
        more = {"identities": identities, "keys": keys, "kinds": kinds}
        columns = {name: getattr(town, name) for name in COLUMNS} | more
        return _Part(variant, town, signatures(town, own), columns)

    def _describe(self, town: Town) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As integers: each agent's name and context, its policy, and when it pulls."""
        looks = [
            f"{type(name)} {name} {_as_bytes(context).hex()}"
            for name, context in zip(town.names, town.contexts, strict=True)
        ]
        times = np.column_stack([town.joins, town.leaves, town.rates.view(np.int64)])
        return rng.agent_keys(0, looks), np.array(list(map(self._kind, town.policies))), times

    def _kind(self, part: Any) -> int:
        """A number that a policy or some arms share only with exact copies of themselves."""
        if id(part) not in self.kinds:
            digest = self.reader.of(part)
            number = int((uuid.uuid4().hex if self.reader.doubts else digest)[-15:], 16)
            self.kinds[id(part)] = part, number
            self.examples.setdefault(number, part)
        return self.kinds[id(part)][1]


class _Part(NamedTuple):
    """A variant that is ready to be merged."""

    variant: Variant
    town: Town
    signatures: np.ndarray
    columns: dict[str, np.ndarray]


class _Merged:
    """A merged town in the making."""

    def __init__(self, variant: Variant, town: Town, *, slow: bool) -> None:
        self.first = variant, town
        self.room = min(MOST_SIZE, MOST_WORK / town.expected_pulls.mean()) / (SLOW if slow else 1)
        self.members: list[Member] = []
        # By signature: an agent's row, or ~c for channel c
        self.places: dict[int, int] = {}
        self.columns: dict[str, list[np.ndarray]] = {}
        self.links: list[np.ndarray] = []
        self.channels: list[np.ndarray] = []
        self.agents = self.size = 0

    def add(self, part: _Part) -> bool:
        """Take in what the variant has that is new, unless there is no room."""
        town, n, unknown = part.town, len(part.town.names), np.iinfo(np.int64).max
        found = (self.places.get(signature, unknown) for signature in part.signatures.tolist())
        places = np.fromiter(found, np.int64, len(part.signatures))
        is_new = places == unknown
        agents, channels = np.flatnonzero(is_new[:n]), np.flatnonzero(is_new[n:])

        # A link to an agent that publishes nothing costs nothing to play.
        delivers = np.append(town.shares > 0, np.ones(len(town.channels), bool))
        delivers, links_are_new = delivers[town.links["observed"]], is_new[town.links["observer"]]
        new, whole = len(agents) + (delivers & links_are_new).sum(), n + delivers.sum()
        room = max(self.room, MOST_GROWTH * whole) if new < 0.75 * whole else self.room
        if self.members and self.size + new > room:
            return False

        places[agents] = self.agents + np.arange(len(agents))
        places[n + channels] = ~(len(self.channels) + np.arange(len(channels)))
        self.places |= zip(part.signatures[is_new].tolist(), places[is_new].tolist(), strict=True)
        for name, column in part.columns.items():
            self.columns.setdefault(name, []).append(column[agents])
        links = town.links.compress(links_are_new)
        links["observer"], links["observed"] = places[links["observer"]], places[links["observed"]]
        self.links.append(links)
        self.channels += [places[town.channels[c]] for c in channels]
        self.members.append(Member(part.variant, places[:n]))
        self.agents, self.size = self.agents + len(agents), self.size + new
        return True


def _as_bytes(context: np.ndarray | None) -> bytes:
    return b"" if context is None else context.tobytes()
