// Built in script, so that a host page's content security policy need not allow any styles.
// The font and the colour are the host's, and there is no background.

export const sheet = new CSSStyleSheet();

sheet.replaceSync(`
  :host {
    --accent: var(--rankboard-accent, #6366f1);
    --line: var(--rankboard-line, color-mix(in srgb, currentColor 11%, transparent));
    --muted: var(--rankboard-muted, color-mix(in srgb, currentColor 66%, transparent));
    --flash: color-mix(in srgb, var(--accent) 9%, transparent);
    display: block;
    position: relative;
  }
  :host([hidden]), [hidden] { display: none !important; }

  .frame { overflow: auto hidden; transition: opacity 0.3s; }
  :host([state="reconnecting"]) .frame { opacity: 0.45; }
  table { width: 100%; border-spacing: 0; font: inherit; color: inherit; }
  th, td { padding: 0 0.5em; white-space: nowrap; text-align: start; }
  :is(th, td):first-child { padding-inline-start: 1em; }
  :is(th, td):last-child { padding-inline-end: 1.15em; }
  thead { font-size: 0.86em; color: var(--muted); }
  th { height: 2.8em; font-weight: 500; }
  th:first-child { padding-inline-start: 1.2em; }
  th:last-child { padding-inline-end: 1.34em; }
  td { height: var(--rankboard-row-height, 2.6em); box-sizing: border-box; }
  tr + tr td, th { border: solid var(--line); border-width: 1px 0 0; }
  th { border-width: 0 0 1px; }
  tr[data-gap] td { border-top: 1px dashed var(--muted); }
  .selectable { cursor: pointer; }
  .selectable:hover { background: color-mix(in srgb, currentColor 4%, transparent); }
  tr[aria-current] { background: color-mix(in srgb, var(--accent) 16%, transparent); }
  tr[aria-current] .name { font-weight: 650; }

  .rank, .score, .id, .age { font-variant-numeric: tabular-nums; }
  [part="rank"] {
    display: inline-block;
    min-width: 2em;
    border-radius: 1em;
    font-size: 0.9em;
    font-weight: 600;
    line-height: 2em;
    text-align: center;
    color: var(--muted);
  }
  [data-medal] [part="rank"] { color: #2b2105; background: #f7cf4d; text-shadow: none; }
  [data-medal="2"] [part="rank"] { background: #d3d8e0; }
  [data-medal="3"] [part="rank"] { background: #eab68a; }
  td.rank { padding-inline-end: 0; }
  .trend {
    display: inline-block;
    width: 0.6em;
    height: 0.45em;
    margin-inline-start: 0.35em;
    vertical-align: 0.1em;
    opacity: 0;
    background: #17a568;
    clip-path: polygon(50% 0, 100% 100%, 0 100%);
  }
  .trend[data-direction="down"] { background: #e5484d; rotate: 180deg; }

  /* It takes whatever room is left, and its text is cut before a score ever is. */
  .player { width: 100%; max-width: 0; min-width: 4em; }
  .player div { display: flex; align-items: baseline; gap: 0.6em; }
  .player div > * { overflow: hidden; text-overflow: ellipsis; }
  .name { all: unset; font-weight: 500; }
  .name:focus-visible { outline: 2px solid var(--accent); outline-offset: 3px; border-radius: 2px; }
  .id, .segments, .age { display: none; color: var(--muted); }
  .id, .segments, td.age { font-size: 0.86em; flex-shrink: 100; }
  .segments { padding: 0 0.4em; border-radius: 0.3em; background: var(--line); font-size: 0.76em; }
  :is(.id, .segments):empty { display: none !important; }
  .age, .score { text-align: end; }
  .age { padding-inline-end: 1.6em; }
  .score ~ .score { padding-inline-start: 1.4em; }
  td.score { font-weight: 600; }
  td.score ~ .score { font-weight: 400; }
  td.long { letter-spacing: -0.04em; }

  .message { padding: 3em 1.5em; text-align: center; overflow-wrap: anywhere; }
  .message strong { display: block; margin-bottom: 0.25em; font-size: 1.1em; font-weight: 600; }
  .message span { color: var(--muted); }
  .status {
    position: absolute;
    top: 0.45em;
    left: 50%;
    translate: -50%;
    padding: 0.2em 0.9em;
    border-radius: 1em;
    font-size: 0.86em;
    font-weight: 600;
    color: #2b2105;
    background: #f7cf4d;
    text-shadow: none;
  }
  .status:empty { padding: 0; }
`);
