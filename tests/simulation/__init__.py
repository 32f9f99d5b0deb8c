"""A seeded simulation that mixes every verb with kills, races, restores and an unsteady clock.

Each step makes one call, which may be killed or raced at any of its store calls. The same call is
made on a naive model of each board. A kill or a race can end in several ways, so the simulation
keeps every model that agrees with what the store then shows, and fails when none is left.

    run.py             the steps, and the report of a failure
    verbs.py           what a verb is; the verbs are in the four `*_verbs.py`
    setting_back.py    a score that is sent with the clock set back behind a final period
    plans.py           the boards' settings
    board_model.py     the reference, with bans from every board, locks and idempotency keys
    season_model.py    cut-offs, claims, and the events that are due
    entry_model.py     who may enter, and how many attempts they have
    securing_model.py  the prizes of groups, just before a merge or an erasure
    merge_model.py     merging and exporting a player
    outcomes.py        the ways in which a step may have ended
    referee.py         which of those the store agrees with
    comparison.py      the store's reads, held against one model
    laws.py            the laws that need no model
    interception.py    connections that can be killed or paused at a store call

To add a verb, write a function under `@verb` that draws its arguments and returns a `Call`. If it
changes something new, give the model that state, and read it back in comparison.py.
"""
