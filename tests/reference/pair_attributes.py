"""Pair attributes from their definitions, one pair at a time, on sets and lists."""

import math
from statistics import StatisticsError, correlation

NAN = math.nan


class Screen:
    def __init__(self, rows):
        """``rows`` are (bait, prey)."""
        self.partners, self.purifications = {}, {}
        for bait, prey in rows:
            if bait != prey:
                self.partners.setdefault(bait, set()).add(prey)
                self.partners.setdefault(prey, set()).add(bait)
                self.purifications.setdefault(bait, {bait}).add(prey)

    def attributes(self, a, b):
        partners = self.partners
        pulled = [self.purifications.get(bait, ()) for bait in {a, *partners.get(a, ())}]
        degrees = [len(partners[protein]) for protein in (a, b) if protein in partners]
        if len(degrees) < 2:
            names = [
                "found",
                "purified_together",
                "shared_partners",
                "paths_of_three",
                "smaller_degree",
            ]
            return dict.fromkeys(names, NAN) | {"larger_degree": max(degrees, default=NAN)}
        return {
            "found": float(b in partners[a]),
            "purified_together": sum(1 / (len(p) - 1) for p in pulled if a in p and b in p),
            "shared_partners": sum(1 / len(partners[z]) for z in partners[a] & partners[b]),
            "paths_of_three": sum(
                1 / math.sqrt(len(partners[u]) * len(partners[v]))
                for u in partners[a]
                for v in partners[u] & partners[b]
            ),
            "smaller_degree": min(degrees),
            "larger_degree": max(degrees),
        }


def annotations(terms, a, b):
    """``terms`` maps each annotated protein to its set."""

    def information(term):
        return -math.log(sum(term in own for own in terms.values()) / len(terms))

    totals = [sum(map(information, terms[protein])) for protein in (a, b) if protein in terms]
    if len(totals) < 2:
        names = ["shared", "rarest_shared", "smaller_information"]
        return dict.fromkeys(names, NAN) | {"larger_information": max(totals, default=NAN)}
    shared = [information(term) for term in terms[a] & terms[b]]
    return {
        "shared": sum(shared),
        "rarest_shared": max(shared, default=0),
        "smaller_information": min(totals),
        "larger_information": max(totals),
    }


def domains(carried, binding, a, b):
    """``carried`` maps a protein to its domains; ``binding`` is a set of pairs of domains."""
    if a not in carried or b not in carried:
        return {"binding_pairs": NAN, "rarest_pair": NAN}

    def carriers(domain):
        return sum(domain in own for own in carried.values())

    pairs = [(x, y) for x in carried[a] for y in carried[b] if {(x, y), (y, x)} & binding]
    rarest = max((1 / carriers(x) / carriers(y) for x, y in pairs), default=0)
    return {"binding_pairs": len(pairs), "rarest_pair": rarest}


def pearson(x, y, min_overlap=5):
    shared = [(u, v) for u, v in zip(x, y, strict=True) if not (math.isnan(u) or math.isnan(v))]
    try:
        return correlation(*zip(*shared, strict=True)) if len(shared) >= min_overlap else NAN
    except StatisticsError:
        return NAN


def mutual_rank(profiles, a, b):
    if math.isnan(own := pearson(profiles[a], profiles[b])):
        return NAN

    def rank(x, y):
        others = (other for other in profiles if other not in (x, y))
        return 1 + sum(pearson(profiles[x], profiles[other]) > own for other in others)

    return math.sqrt(rank(a, b) * rank(b, a))


def known_network(known, listed, families, a, b):
    """``known`` and ``listed`` are sets of pairs, and ``families`` the small sets of proteins."""

    def links(pairs):
        return [(x, y) for pair in pairs for x, y in (tuple(pair), tuple(pair)[::-1])]

    def partners(protein, pairs=known):
        return [y for x, y in links(pairs) if x == protein]

    def damped(x, y, pairs):
        is_link = y in partners(x, pairs)
        return 1 / math.sqrt(len(partners(x, pairs)) * len(partners(y, pairs))) if is_link else 0

    def related(x, y):
        return sum(1 / len(own) for own in families if x != y and x in own and y in own)

    def sides(name, link):
        values = [sum(link(z, y) for z in partners(x)) for x, y in ((a, b), (b, a))]
        return {f"smaller_{name}": min(values), f"larger_{name}": max(values)}

    return {
        "shared_partners": sum(1 / len(partners(z)) for z in partners(a) if z in partners(b)),
        "paths_of_three": sum(damped(u, v, known) for u in partners(a) for v in partners(b)),
        **sides("degree", lambda *_: 1),
        "partners_listed_together": sum(
            damped(a, u, known) * damped(u, v, listed) * damped(v, b, known)
            for u in partners(a)
            for v in partners(b)
        ),
        "relatives_interact": sum(related(a, u) * related(v, b) for u, v in links(known)),
        **sides("listed_with_partner", lambda z, y: damped(z, y, listed)),
        **sides("related_to_partner", related),
    }
