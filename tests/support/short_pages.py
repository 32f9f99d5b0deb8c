"""Pages of a log so short that a few attempts take a replay, a ban or a fold through several."""

from rankboard.boards import checking, commit, following, logs


def shorten_pages(set_attribute=setattr):
    set_attribute(following, "_MOVES_PER_STEP", 2)
    for module in (following, logs):
        set_attribute(module, "ROWS_PER_COMMIT", 4)
    for module in (checking, commit, following, logs):
        set_attribute(module, "LOG_PAGE", 5)
