"use strict";
// Logged text enters the page only as text nodes, through `make`.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const lineWithId = new Map(data.lines.map((line) => [line.id, line]));
const ROW_HEIGHT = 28;
const MOST_LANES = 60;
const MOST_LISTED = 300;
const MOST_ROWS = 400;
const IDLE_SECONDS = 1800;
const NO_FILTERS = { search: "", kind: "All", session: null, span: null, file: null };
// `shown` are the lines that pass the filters, and `rows` are those with dividers between them.
// No line is `chosen` while a file's whole diff is open.
const state = { ...NO_FILTERS, shown: data.lines, rows: [], chosen: null };

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.flat(2).filter(Boolean));
  return element;
}

// Words and times

const formatter = (options) => {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (seconds) => format.format(seconds * 1000);
};
const minuteOf = formatter({ hour: "2-digit", minute: "2-digit" });
const secondOf = formatter({ hour: "2-digit", minute: "2-digit", second: "2-digit" });
const dayOf = formatter({ month: "short", day: "numeric" });
const dateOf = formatter({ dateStyle: "medium" });
const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds >= 5400) return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : count(Math.round(seconds / 86400), "day");
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

const spansDays = data.lines.length > 0 && dateOf(data.lines[0].started) !== dateOf(data.lines.at(-1).started);
const withDay = (timeOf, at) => (spansDays ? `${dayOf(at)} ${timeOf(at)}` : timeOf(at));

function useReadersTimeZone() {
  for (const time of document.querySelectorAll("time[data-at]")) time.textContent = withDay(minuteOf, time.dataset.at);
  if (!byId("period")) return;
  const { from, to } = byId("period").dataset;
  const lastDay = dateOf(from) === dateOf(to) ? "" : `${dateOf(to)}, `;
  const timeOf = to - from < 120 ? secondOf : minuteOf;
  byId("period").textContent = `${dateOf(from)}, ${timeOf(from)} to ${lastDay}${timeOf(to)}`;
}

// What a line was

const isRefused = (line) => line.verdict === "block" || line.verdict === "forbid";
const lostBy = (line) => (line.losses ?? []).filter((loss) => loss.lost);
const hasFailed = (line) => Boolean(line.status) && !isRefused(line) && !line.killed;
const isNotable = (line) => Boolean(line.concerns || line.steps || line.losses || line.remote || line.killed);
const endOf = (line) => (line.killed && !line.status ? line.started : (line.ended ?? line.started));

const KINDS = {
  All: () => true,
  Attention: (line) => line.concerns,
  Refused: isRefused,
  Lost: (line) => lostBy(line).length,
  Changed: (line) => line.changes,
  Remote: (line) => line.remote,
  Failed: hasFailed,
  Killed: (line) => line.killed,
};
// In the order in which they are painted, each with its colour and height.
const TONES = { read: ["read", 8], ran: ["ran", 14], remote: ["remote", 22], warn: ["mark-warn", 22], bad: ["bad", 22] };

function toneOf(line) {
  if (isRefused(line) || lostBy(line).length) return "bad";
  if (line.killed || line.verdict === "snapshot" || line.concerns) return "warn";
  if (line.remote) return "remote";
  return line.read_only ? "read" : "ran";
}

function tagsOf(line) {
  const lost = lostBy(line);
  const tags = [
    isRefused(line) && ["bad", line.verdict === "forbid" ? "forbidden" : "refused"],
    lost.length && (lost.every((loss) => loss.restored) ? ["good", "restored"] : ["bad", "lost work"]),
    line.verdict === "snapshot" && ["warn", "saved first"],
    line.killed && ["warn", "killed"],
    line.running && ["", "running"],
    line.remote && ["remote", "remote"],
    line.kind !== "shell" && ["", line.kind],
    hasFailed(line) && ["", `exit ${line.status}`],
  ];
  return tags.filter(Boolean).map(([tone, text]) => make("span", `tag ${tone}`, text));
}

function searchText(line) {
  line.text ??= [
    line.id,
    line.command,
    (line.changes ?? []).map((number) => data.diffs[number].name),
    (line.steps ?? []).map((step) => [step.command, step.effect, step.rule, step.at_risk]),
    (line.losses ?? []).map((loss) => loss.text),
    (line.remote ?? []).map((one) => [one.summary, one.url]),
  ].flat(3).join("\n").toLowerCase();
  return line.text;
}

// Filters

function applyFilters() {
  const { search, kind, session, span, file } = state;
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const ofFile = file !== null && new Set(data.files[file].lines);
  const ofAnyKind = data.lines.filter((line) =>
    (session === null || line.session === session) &&
    (!ofFile || ofFile.has(line.id)) &&
    (!span || (line.started <= span[1] && endOf(line) >= span[0])) &&
    words.every((word) => searchText(line).includes(word)));
  state.shown = ofAnyKind.filter(KINDS[kind]);
  state.rows = withTurns(withDividers(state.shown));
  showFilters(ofAnyKind);
  showTotals();
  byId("window").style.height = `${state.rows.length * ROW_HEIGHT}px`;
  choose(state.shown.includes(state.chosen) ? state.chosen : ofFile ? null : state.shown[0]);
}

function showFilters(ofAnyKind) {
  const { search, kind, session, span, file } = state;
  for (const button of byId("kinds").children) {
    button.ariaPressed = button.dataset.kind === kind;
    button.querySelector("span")?.replaceChildren(ofAnyKind.filter(KINDS[button.dataset.kind]).length.toLocaleString());
  }
  for (const lane of lanes) lane.button.ariaPressed = lane.session === session;
  document.querySelector(".file[aria-pressed]")?.removeAttribute("aria-pressed");
  document.querySelector(`.file[data-file="${file}"]`)?.setAttribute("aria-pressed", true);
  byId("search").value = search;
  byId("unzoom").hidden = !span;
  byId("unfile").hidden = file === null;
  if (file !== null) byId("unfile").textContent = `${data.diffs[data.files[file].diff].name} ×`;
  const all = count(data.lines.length, "line");
  byId("shown").textContent = state.shown.length < data.lines.length ? `${state.shown.length.toLocaleString()} of ${all}` : all;
}

// The figures in the header are those of the chosen lane, or else of the whole review.
function showTotals() {
  const { session } = state;
  const inLane = (id) => lineWithId.get(id)?.session === session;
  const lines = data.lines.filter((line) => line.session === session);
  const ofLane = {
    lines,
    "files changed": data.files.filter((file) => file.lines.some(inLane)),
    refused: lines.filter(isRefused),
    made: data.made.filter(inLane),
    "duplicates prevented": data.prevented.filter(inLane),
  };
  for (const total of document.querySelectorAll("[data-total]")) {
    total.dataset.whole ??= total.textContent;
    total.textContent = session === null ? total.dataset.whole : ofLane[total.dataset.total].length.toLocaleString();
  }
  Object.assign(byId("counted"), { hidden: session === null, textContent: `Only ${session}` });
}

function filterBy(change) {
  Object.assign(state, change);
  applyFilters();
}

const clearFilters = () => filterBy(NO_FILTERS);

function buildKinds() {
  for (const [kind, test] of Object.entries(KINDS)) {
    if (!data.lines.some(test)) continue;
    const button = make("button", "", kind, kind !== "All" && make("span"));
    button.dataset.kind = kind;
    button.onclick = () => navigate(() => filterBy({ kind: state.kind === kind ? "All" : kind }));
    byId("kinds").append(button);
  }
}

// Back and Forward

function currentView() {
  const filters = Object.fromEntries(Object.keys(NO_FILTERS).map((name) => [name, state[name]]));
  return { filters, chosen: state.chosen?.id };
}

// Makes a change to the view that Back takes back.
function navigate(change) {
  const before = currentView();
  history.replaceState(before, "");
  history.pushState(before, "");
  change();
  history.replaceState(currentView(), "", `#${state.chosen?.id ?? ""}`);
}

function showViewInHistory() {
  const view = history.state;
  if (view && (view.filters.file ?? -1) < data.files.length) filterBy({ ...view.filters, chosen: lineWithId.get(view.chosen) });
  else reveal(location.hash.slice(1));
}

// The list, which holds only the rows in view

// Puts a divider, which is its text, before each day's first line and after idle time.
function withDividers(lines) {
  let [midnight, fold] = [0, 0];
  return lines.flatMap((line, index) => {
    let idle = 0;
    for (; folds[fold]?.[1] <= line.started; fold++) idle += folds[fold][1] - folds[fold][0];
    if (line.started < midnight && !idle) return [line];
    midnight = new Date(line.started * 1000).setHours(24, 0, 0, 0) / 1000;
    return [dateOf(line.started) + (idle && index ? ` · after ${duration(idle)} idle` : ""), line];
  });
}

// Puts a turn before each run of its lines.
function withTurns(rows) {
  let latest;
  return rows.flatMap((row) => (!row.id || row.turn === latest || (latest = row.turn) === undefined ? [row] : [data.turns[latest], row]));
}

const dividerFor = (row) => Object.assign(make("div", row.title ? "divider turn" : "divider", row.title ?? row), { role: "presentation" });

function drawList() {
  const list = byId("list");
  const first = Math.max(0, Math.floor(list.scrollTop / ROW_HEIGHT) - 5);
  const inView = state.rows.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 10);
  const rows = inView.map((row) => (row.id ? rowFor(row) : dividerFor(row)));
  rows.forEach((row, offset) => (row.style.top = `${(first + offset) * ROW_HEIGHT}px`));
  byId("window").replaceChildren(...(rows.length ? rows : [make("p", "quiet", "No line matches. Esc clears the filters.")]));
  if (inView.includes(state.chosen)) list.setAttribute("aria-activedescendant", `line-${state.chosen.id}`);
  else list.removeAttribute("aria-activedescendant");
}

function rowFor(line) {
  const who = line.session !== data.session && make("span", "who", line.session.split("/").pop());
  const command = make("code", "", line.command.slice(0, 300).replaceAll("\n", " ⏎ "));
  const row = make("div", `line ${toneOf(line)}`, make("time", "", withDay(secondOf, line.started)), command, tagsOf(line), who);
  Object.assign(row, { id: `line-${line.id}`, role: "option", ariaSelected: line === state.chosen });
  Object.assign(row, { ariaPosInSet: state.shown.indexOf(line) + 1, ariaSetSize: state.shown.length });
  row.onclick = () => navigate(() => (choose(line), scrollToDetail()));
  return row;
}

function choose(line) {
  const list = byId("list");
  const top = state.rows.indexOf(line) * ROW_HEIGHT;
  const overshoot = Math.min(0, top - list.scrollTop) || Math.max(0, top + ROW_HEIGHT - list.scrollTop - list.clientHeight);
  list.scrollTop = Math.abs(overshoot) > 2 * ROW_HEIGHT ? top - 4 * ROW_HEIGHT : list.scrollTop + overshoot;
  state.chosen = line;
  showDetail(line ? lineDetail(line) : state.file === null ? [] : fileDetail(data.files[state.file]));
  drawList();
  drawTimeline();
}

// In a narrow window the detail is below the list, and would otherwise change out of sight.
function scrollToDetail() {
  if (byId("detail").offsetTop > byId("list").offsetTop) byId("detail").scrollIntoView();
}

function move(by) {
  const index = Math.max(0, Math.min(state.shown.length - 1, state.shown.indexOf(state.chosen) + by));
  choose(state.shown[index]);
}

function chooseNextNotable() {
  const after = state.shown.indexOf(state.chosen) + 1;
  choose([...state.shown.slice(after), ...state.shown].find(isNotable) ?? state.chosen);
}

function reveal(id) {
  const line = lineWithId.get(id);
  if (!line) return;
  if (!state.shown.includes(line)) clearFilters();
  choose(line);
  byId("list").focus({ preventScroll: true });
  byId("explorer").scrollIntoView();
  scrollToDetail();
}

// The timeline

const lanes = [];
const wholeSpan = data.lines.reduce(([from, to], line) => [Math.min(from, line.started), Math.max(to, endOf(line))], [Infinity, 0]);
let dragged = null;

// The spans in which no line started or ended for a long time.
const folds = data.lines
  .flatMap((line) => [line.started, endOf(line)])
  .sort((one, other) => one - other)
  .flatMap((moment, index, all) => (all[index + 1] - moment >= IDLE_SECONDS ? [[moment, all[index + 1]]] : []));

// Converts between moments and shares of the timeline's width. Each fold in view takes a small, equal share.
function scaleInView() {
  const [from, to] = state.span ?? wholeSpan;
  const inView = folds.map(([start, end]) => [Math.max(start, from), Math.min(end, to)]).filter(([start, end]) => start < end);
  const busy = Math.max(0.01, inView.reduce((left, [start, end]) => left - (end - start), to - from));
  const folded = busy * Math.min(0.08, 0.5 / inView.length);
  const moments = [from - busy / 100, ...inView.flat(), Math.max(to, from + 0.01) + busy / 100];
  let reached = 0;
  const places = moments.map((moment, index) => (reached += !index ? 0 : index % 2 ? moment - moments[index - 1] : folded));
  const shares = places.map((place) => place / reached);
  const convert = (given, wanted) => (value) => {
    const index = Math.max(0, Math.min(given.length - 2, given.findLastIndex((one) => one <= value)));
    return wanted[index] + ((value - given[index]) / (given[index + 1] - given[index])) * (wanted[index + 1] - wanted[index]);
  };
  return { busy, folds: inView, shareOf: convert(moments, shares), momentAt: convert(shares, moments) };
}

// Each lane comes below its nearest ancestor that ran a line.
function buildLanes() {
  const sessions = new Set(data.lines.map((line) => line.session));
  const children = new Map();
  for (const session of sessions) {
    const ancestors = session.split("/").map((_, length, parts) => parts.slice(0, length).join("/"));
    const parent = ancestors.findLast((one) => one && sessions.has(one)) ?? null;
    children.set(parent, [...(children.get(parent) ?? []), session]);
  }
  const below = (parent, depth) => (children.get(parent) ?? []).flatMap((session) =>
    [[session, session.slice(parent === null ? 0 : parent.length + 1), depth], ...below(session, depth + 1)]);
  const laneOf = new Map(below(null, 0).slice(0, MOST_LANES).map((lane) => [lane[0], addLane(...lane)]));
  const rest = sessions.size > MOST_LANES && addLane(undefined, `${sessions.size - MOST_LANES} more`, 0);
  for (const line of data.lines) (laneOf.get(line.session) ?? rest).tones[toneOf(line)].push(line);
}

function addLane(session, name, depth) {
  const button = make("button", depth ? "child" : "", name);
  const tones = Object.fromEntries(Object.keys(TONES).map((tone) => [tone, []]));
  const lane = { session, button, tones, canvas: make("canvas") };
  button.style.setProperty("--depth", depth);
  button.disabled = session === undefined;
  button.title = session === undefined ? "" : `Show only ${session}`;
  button.onclick = () => navigate(() => filterBy({ session: state.session === session ? null : session }));
  lane.canvas.ariaHidden = true;
  listenToPointer(lane);
  byId("lanes").append(make("div", "lane", button, lane.canvas));
  lanes.push(lane);
  return lane;
}

function listenToPointer(lane) {
  const { canvas } = lane;
  const reach = () => 6 / canvas.clientWidth;
  const shareAt = (event) => event.offsetX / canvas.clientWidth;
  const lineAt = (event) => nearest(lane, shareAt(event), reach());
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    dragged = [shareAt(event), shareAt(event)];
  };
  canvas.onpointermove = (event) => {
    canvas.title = lineAt(event)?.command.slice(0, 200) ?? "";
    if (!dragged) return;
    dragged[1] = shareAt(event);
    drawTimeline();
  };
  canvas.onpointercancel = () => (dragged = null);
  canvas.onpointerup = (event) => {
    const span = dragged?.sort((one, other) => one - other);
    dragged = null;
    if (span && span[1] - span[0] > reach()) return navigate(() => filterBy({ span: span.map(scaleInView().momentAt) }));
    const line = lineAt(event);
    if (!line) return drawTimeline();
    navigate(() => {
      if (!state.shown.includes(line)) clearFilters();
      choose(line);
      scrollToDetail();
    });
  };
}

// Of the lines within reach, the nearest of the gravest tone.
function nearest(lane, share, reach) {
  const { shareOf } = scaleInView();
  const distance = (line) => Math.max(0, shareOf(line.started) - share, share - shareOf(endOf(line)));
  const inReach = Object.values(lane.tones).map((lines) => lines.filter((line) => distance(line) <= reach));
  return inReach.findLast((lines) => lines.length)?.sort((one, other) => distance(one) - distance(other))[0];
}

function drawTimeline() {
  const { busy, folds, shareOf, momentAt } = scaleInView();
  const style = getComputedStyle(document.documentElement);
  const colours = {};
  const colour = (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));
  const shown = state.shown.length < data.lines.length && new Set(state.shown);
  const { clientWidth: width, clientHeight: height } = lanes[0].canvas;
  const x = (moment) => Math.round(shareOf(moment) * width);
  for (const { canvas, tones } of lanes) {
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    const paint = (name, left, wide, high) => {
      pen.fillStyle = colour(name);
      pen.fillRect(left, (height - high) / 2, wide, high);
    };
    pen.scale(devicePixelRatio, devicePixelRatio);
    paint("rule", 0, width, 1);
    for (const [start, end] of folds) paint("sunk", x(start) + 4, Math.max(1, x(end) - x(start) - 8), height);
    if (dragged) paint("chosen", dragged[0] * width, (dragged[1] - dragged[0]) * width, height);
    for (const [tone, [name, high]] of Object.entries(TONES)) {
      const paintedTo = { 0.15: 0, 1: 0 }; // Many lines fall on one pixel.
      for (const line of tones[tone]) {
        const [left, alpha] = [x(line.started), shown && !shown.has(line) ? 0.15 : 1];
        const right = Math.max(left + 3, x(endOf(line)) - 1);
        if (right <= paintedTo[alpha] || left > width) continue;
        pen.globalAlpha = alpha;
        paint(name, left, right - left, high);
        paintedTo[alpha] = right;
      }
    }
    pen.globalAlpha = 1;
    if (state.chosen && tones[toneOf(state.chosen)].includes(state.chosen)) {
      const left = x(state.chosen.started);
      Object.assign(pen, { strokeStyle: colour("link"), lineWidth: 2 });
      pen.strokeRect(left - 2, 1, Math.max(3, x(endOf(state.chosen)) - left - 1) + 4, height - 2);
    }
  }
  const label = (at) => withDay(busy < 600 ? secondOf : minuteOf, at);
  byId("axis").replaceChildren(...[0, 1, 2, 3, 4].map((step) => make("span", "", label(momentAt(step / 4)))));
  byId("folds").replaceChildren(...folds.map(([start, end]) => {
    const note = make("span", "", `${duration(end - start)} idle`);
    const percent = 50 * (shareOf(start) + shareOf(end));
    Object.assign(note.style, { left: `${percent}%`, transform: `translateX(${-percent}%)` }); // Never past an edge.
    return note;
  }));
}

// One line, or one file, in full

function showDetail(parts) {
  byId("detail").replaceChildren(...parts.flat(3).filter(Boolean));
  byId("detail").scrollTop = 0;
}

const section = (title, parts) => parts?.length && [make("h4", "", title), ...parts.flat()];
const wayButton = (way) =>
  Object.assign(make("button", "way", make("span", "", way.purpose), " ", make("code", "", way.command)), { title: "Copy" });
const lineLink = (id) => Object.assign(make("a", "id", id), { href: `#${id}` });

function lineDetail(line) {
  const took = endOf(line) > line.started && duration(endOf(line) - line.started);
  const facts = [line.session, `${dayOf(line.started)} ${secondOf(line.started)}`, took, line.read_only && "read-only", line.cwd];
  const ways = (line.concerns ?? []).flatMap((concern) => concern.settle);
  if (line.losses?.some((loss) => loss.saved && !loss.restored)) ways.push({ purpose: "Put it back", command: `safeexec undo ${line.id}` });
  if (line.turn !== undefined) ways.push({ purpose: "Rewind to before its turn", command: data.turns[line.turn].rewind });
  const atRisk = new Set((line.steps ?? []).flatMap((step) => step.at_risk));
  return [
    make("h3", "", `Line ${line.id}`, tagsOf(line)),
    make("p", "quiet", facts.filter(Boolean).join(" · "), line.parent && [" · within ", lineLink(line.parent)]),
    make("pre", "command", line.command),
    ways.length && make("div", "ways", ways.filter((way, index) => ways.findIndex((one) => one.command === way.command) === index).map(wayButton)),
    (line.steps ?? []).map(stepDetail),
    (line.remote ?? []).map((one) => remoteDetail(one, line.attempts ?? [])),
    section("Took away", line.losses?.slice(0, MOST_LISTED).map((loss) =>
      make("p", "", make("code", "", loss.text), " ", make("span", `tag ${loss.restored ? "good" : loss.lost ? "bad" : ""}`, loss.fate)))),
    section("Changed", line.changes && diffList(line.changes, () => true)),
    (line.snapshots ?? []).map((number) => snapshotDetail(data.snapshots[number], atRisk)),
    make("div", "ways", wayButton({ purpose: "At a terminal", command: `safeexec show ${line.id} --all` })),
  ];
}

function stepDetail(step) {
  const why = [step.verdict, step.effect, step.rule && `rule ${step.rule}`].filter(Boolean).join(", ");
  const told = step.message ?? [`$ ${step.command}`, ...step.at_risk.map((name) => `At risk: ${name}`)].join("\n");
  return section(`Step: ${why}`, [make("pre", "message", told)]);
}

function remoteDetail(intent, attempts) {
  const link = /^https?:\/\//.test(intent.url) && Object.assign(make("a", "url", intent.url), { href: intent.url, rel: "noreferrer" });
  const events = attempts.filter((one) => one.intent === intent.id).map((one) => `${secondOf(one.at)}  ${one.event}  ${one.detail}`);
  return section(`Remote write: ${intent.state}`, [make("p", "", intent.summary, link), make("pre", "message", events.join("\n"))]);
}

function snapshotDetail({ routine, worktree, files, staged, notes }, atRisk) {
  const title = `${routine ? "Checkpoint before it" : "Saved before the step"}, in ${worktree}`;
  if (!files) return section(title, [make("p", "quiet", "Its files are left out of this page. `safeexec show` has them.")]);
  const isOpen = (diff) => !routine || atRisk.has(`${diff.worktree}/${diff.name}`);
  const parts = [...diffList(files, isOpen), ...diffList(staged, isOpen, "staged"), ...notes.map((note) => make("p", "quiet", note))];
  const about = parts.length ? "This is the uncommitted work that was there, compared with HEAD." : "There was no uncommitted work.";
  return section(title, [make("p", "quiet", about), ...parts]);
}

// Returns the first `most` items as elements, and then a button that puts the rest in its own place.
function firstOf(items, most, noun, toElement) {
  const first = items.slice(0, most).map(toElement);
  if (items.length <= most) return first;
  const button = make("button", "more", `Show the other ${count(items.length - most, noun)}`);
  button.onclick = () => {
    const rest = document.createDocumentFragment();
    for (const item of items.slice(most)) rest.append(toElement(item));
    button.replaceWith(rest);
  };
  return [...first, button];
}

function diffList(numbers, isOpen, tag) {
  let opened = 0;
  return firstOf(numbers, MOST_LISTED, "file", (number) => diffBox(data.diffs[number], isOpen(data.diffs[number]) && opened++ < 4, tag));
}

function diffBox(diff, open, tag) {
  const counts = (diff.added || diff.removed) && make("span", "counts", make("ins", "", `+${diff.added}`), " ", make("del", "", `-${diff.removed}`));
  const note = !diff.rows.length && make("span", "quiet", diff.note || "no difference in its lines");
  const remarks = diff.remarks && make("span", "tag", diff.remarks);
  const box = make("details", "", make("summary", "", make("code", "", diff.name), tag && make("span", "tag", tag), counts, note, remarks));
  const fill = () => {
    if (!box.open || box.children.length > 1 || !diff.rows.length) return;
    const rows = firstOf(diff.rows, MOST_ROWS, "row", (row) => make("span", { "+": "add", "-": "cut", "@": "hunk" }[row[0]], row));
    box.append(make("pre", "diff", rows, diff.note && make("span", "hunk", diff.note)));
  };
  Object.assign(box, { open, ontoggle: fill });
  fill();
  return box;
}

function fileDetail({ diff, lines, renamed_from }) {
  const changedBy = make("p", "", "Changed by ", lines.slice(-MOST_LISTED).map((id) => [lineLink(id), " "]));
  const atTerminal = wayButton({ purpose: "Its last change, at a terminal", command: `safeexec show ${lines.at(-1)} --all` });
  return [
    make("h3", "", data.diffs[diff].name),
    renamed_from && make("p", "quiet", `Renamed from ${renamed_from}`),
    changedBy,
    diffBox(data.diffs[diff], true),
    make("div", "ways", atTerminal),
  ];
}

function showFile(file) {
  filterBy({ ...NO_FILTERS, file, chosen: null });
  byId("detail").focus({ preventScroll: true });
  byId("explorer").scrollIntoView();
  scrollToDetail();
}

// Copying, the theme and the keyboard

async function copy(code) {
  let done = true;
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    getSelection().selectAllChildren(code);
    done = document.execCommand("copy");
  }
  byId("toast").textContent = done ? `Copied: ${code.textContent}` : "Selected. Copy it with the keyboard.";
  clearTimeout(copy.timer);
  copy.timer = setTimeout(() => (byId("toast").textContent = ""), 2500);
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light theme" : "Dark theme";
  if (lanes.length) drawTimeline();
}

const toggleTheme = () => setTheme(document.documentElement.dataset.theme !== "dark");
const focusList = () => byId("list").focus();
const pageOfRows = () => Math.floor(byId("list").clientHeight / ROW_HEIGHT);
const KEYS = {
  anywhere: {
    "/": () => byId("search").focus(),
    j: () => (focusList(), move(1)),
    k: () => (focusList(), move(-1)),
    n: () => (focusList(), chooseNextNotable()),
    t: toggleTheme,
    Escape: clearFilters,
  },
  search: { Enter: focusList, ArrowDown: focusList, Escape: () => (clearFilters(), focusList()) },
  list: {
    ArrowDown: () => move(1),
    ArrowUp: () => move(-1),
    PageDown: () => move(pageOfRows()),
    PageUp: () => move(-pageOfRows()),
    Home: () => move(-Infinity),
    End: () => move(Infinity),
    Enter: () => byId("detail").focus(),
  },
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const leavesDetail = event.key === "Escape" && byId("detail").contains(event.target) && focusList;
  const anywhere = event.target.id !== "search" && KEYS.anywhere[event.key];
  const action = leavesDetail || KEYS[event.target.id]?.[event.key] || anywhere;
  if (!action) return;
  event.preventDefault();
  action();
}

function onClick(event) {
  const [way, link, file] = [".way", "a.id", ".file"].map((selector) => event.target.closest(selector));
  if (way) copy(way.querySelector("code"));
  if (link) event.preventDefault();
  if (link) navigate(() => reveal(link.textContent));
  if (file) navigate(() => showFile(Number(file.dataset.file)));
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
setTheme(prefersDark.matches);
prefersDark.onchange = () => setTheme(prefersDark.matches);
byId("theme").onclick = toggleTheme;
useReadersTimeZone();
if (data.lines.length) {
  byId("explorer").hidden = false;
  buildKinds();
  buildLanes();
  state.chosen = lineWithId.get(document.querySelector(".concern .id")?.textContent) ?? data.lines.find(isNotable);
  applyFilters();
  showViewInHistory();
  byId("search").oninput = ({ target }) => filterBy({ search: target.value });
  byId("unzoom").onclick = () => navigate(() => filterBy({ span: null }));
  byId("unfile").onclick = () => navigate(() => filterBy({ file: null }));
  byId("list").onscroll = drawList;
  addEventListener("resize", () => (drawList(), drawTimeline()));
  addEventListener("popstate", showViewInHistory);
  addEventListener("keydown", onKey);
  addEventListener("click", onClick);
}
