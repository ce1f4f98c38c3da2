"""Some cases of every operator, for tests of a setting in which all of them must work."""

from tests.cases import box_coder, max_pool, roi_align, roi_pool

FAMILIES = {
    "align": roi_align.cases,
    "roi_pool": roi_pool.cases,
    "max_pool": max_pool.pool_cases,
    "max_unpool": max_pool.unpool_cases,
    "coder": box_coder.cases,
}


def first(count):
    """The first of each family, or all for None, by name."""
    return {
        f"{family}_{name}": case
        for family, cases in FAMILIES.items()
        for name, case in list(cases().items())[:count]
    }
