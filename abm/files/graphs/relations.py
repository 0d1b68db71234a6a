"""Which network is meant, of the several that a file may hold."""

import dataclasses
from collections import defaultdict

from freeriding.errors import FreeridingError, some
from freeriding.files.graphs.listing import Link, Listing
from freeriding.files.names import plain

ALL = "all"
_SORTS = "relation", "layer", "network", "kind"  # attributes that sort links into networks


def choose(listings: list[Listing], relation: str | None) -> tuple[Listing, str | None]:
    """The one network, and `relation` again unless it was needed to choose that."""
    if not listings:
        raise FreeridingError("it holds no network.")
    parts = [part for listing in listings for part in _layers(listing)]
    if len(parts) == 1:
        return parts[0], None if relation == parts[0].name else relation
    if relation == ALL and len(listings) == 1:
        listings[0].notes.append(f"Merged the relations {some(part.name for part in parts)}.")
        return listings[0], None

    titles = [f"{i} ({part.name})" if part.name else str(i) for i, part in enumerate(parts, 1)]
    named = [i for i, part in enumerate(parts) if part.name == relation]
    found = named or [i for i in range(len(parts)) if str(i + 1) == relation]
    if len(found) != 1:
        merge = f", or to {ALL} to merge them" if len(listings) == 1 else ""
        raise FreeridingError(
            f"it holds {len(parts):,} networks: {some(titles)}. Set relation to the name or the "
            f"number of one{merge}."
        )
    chosen, title = parts[found[0]], titles.pop(found[0])
    chosen.notes.append(f"Read network {title}, and left out {some(titles)}.")
    return chosen, None


def _layers(listing: Listing) -> list[Listing]:
    """A listing for each value of the attribute that sorts its links, if there is one."""
    sort = next((name for name in listing.attributes() if plain(name) in _SORTS), None)
    layers: dict[str, list[Link]] = defaultdict(list)
    for link in listing.links if sort else ():
        rest = dict(link.attributes)
        layers[str(rest.pop(sort or "", ""))].append(link._replace(attributes=rest))
    # Under the name relation, a 0 says that there is none.
    if len(layers) < 2 or ("0" in layers and plain(sort or "") == "relation"):
        return [listing]
    return [
        dataclasses.replace(listing, links=links, name=name, notes=list(listing.notes))
        for name, links in layers.items()
    ]
