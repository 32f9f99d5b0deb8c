"""A game's own site with a table in it, under a strict content security policy."""

from contextlib import contextmanager

from tests.support.browser import hosted, visit

PHONE = {"width": 360, "height": 640}


def script(server):
    return f'<script type="module" src="{server.url}/static/rankboard.js"></script>'


def site(server, body, *others):
    """It allows no more than the manual says that the element needs."""
    urls = " ".join(it.url for it in (server, *others))
    policy = (
        f"default-src 'none'; script-src {urls}; connect-src {urls} {urls.replace('http', 'ws')};"
        " require-trusted-types-for 'script'"
    )
    return hosted(f"<!doctype html>{script(server)}{body}", policy)


@contextmanager
def embedded(browser, board, attributes="", *, on, **options):
    html = f'<rankboard-table board="{board.name}" {attributes}></rankboard-table>'
    with site(on, html) as url, visit(browser, url, also=[on.url], **options) as page:
        yield page.locator("rankboard-table")


def set_attribute(table, name, value):
    table.evaluate("(table, [name, value]) => table.setAttribute(name, value)", [name, value])


def record_events(table):
    """Keeps the `detail` of the latest event of each kind in `events`."""
    table.evaluate("""() => {
        window.events = {};
        for (const name of ["view", "state", "select"])
            addEventListener(`rankboard-${name}`, ({ detail }) => (events[name] = detail));
    }""")
