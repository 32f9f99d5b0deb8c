"""A score that is sent with the clock set back behind a close, or behind a period's cut-offs.

The board must act as if its clock stood still at that close or reset. So the calls here are made
within a millisecond of it, and the model is simply never told that the clock went back.
"""

from dataclasses import replace
from datetime import timedelta

from tests.simulation import score_verbs, season_verbs
from tests.simulation.verbs import Draw

_MOMENT = timedelta(microseconds=500)


def score_behind_a_final_period(run, board):
    """Yields calls, each of which must have been made before the next is asked for."""
    draw = Draw(run, board)
    instant, period = draw.model.next_final()
    if draw.model.closed or not period or draw.maybe(0.3):
        yield replace(season_verbs.close(draw), verb="close")
        yield _score_before(Draw(run, board), run.models[board][0].closed, None)
        return
    yield replace(season_verbs.moving_the_clock(draw, instant + _MOMENT), verb="reset")
    if all(model.kept(period) and model.has_winners(period) for model in run.models[board]):
        yield replace(season_verbs.asking_for_winners(draw, period), verb="winners")
        # Two seconds before the end of grace, only a dated score is meant for that period.
        at = period.end - timedelta(seconds=3) if draw.model.grace else None
        yield _score_before(Draw(run, board), instant, at)
    run.clock.set(instant + season_verbs.HALF_A_SECOND)


def _score_before(draw, instant, at):
    item = score_verbs.any_item(draw, draw.player) | ({"at": at} if at else {})
    call, clock = score_verbs.sending(draw, [item]), draw.run.clock

    def on_store(connection):
        clock.set(instant - timedelta(seconds=2))
        try:
            return call.on_store(connection)
        finally:
            clock.set(draw.now)

    return replace(call, on_store=on_store, verb="score_with_clock_set_back")
