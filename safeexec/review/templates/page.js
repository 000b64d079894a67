"use strict";
// Logged text enters the page only as text nodes, through `make`.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const lineWithId = new Map(data.lines.map((line) => [line.id, line]));
const ROW_HEIGHT = 28;
const MOST_LANES = 60;
const MOST_LISTED = 300;
const state = { words: [], kind: "All", session: null, span: null, shown: data.lines, chosen: null };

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
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

function useReadersTimeZone() {
  for (const time of document.querySelectorAll("time[data-at]")) time.textContent = minuteOf(time.dataset.at);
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
  const { words, kind, session, span } = state;
  state.shown = data.lines.filter((line) =>
    KINDS[kind](line) &&
    (session === null || line.session === session) &&
    (!span || (line.started <= span[1] && endOf(line) >= span[0])) &&
    words.every((word) => searchText(line).includes(word)));
  for (const button of byId("kinds").children) button.ariaPressed = button.dataset.kind === kind;
  for (const lane of lanes) lane.button.ariaPressed = lane.session === session;
  byId("unzoom").hidden = !span;
  const all = count(data.lines.length, "line");
  byId("shown").textContent = state.shown.length < data.lines.length ? `${state.shown.length.toLocaleString()} of ${all}` : all;
  byId("window").style.height = `${state.shown.length * ROW_HEIGHT}px`;
  choose(state.shown.includes(state.chosen) ? state.chosen : state.shown[0]);
}

function filterBy(change) {
  Object.assign(state, change);
  applyFilters();
}

function clearFilters() {
  byId("search").value = "";
  filterBy({ words: [], kind: "All", session: null, span: null });
}

function buildKinds() {
  for (const [kind, test] of Object.entries(KINDS)) {
    const number = data.lines.filter(test).length;
    if (!number) continue;
    const button = make("button", "", kind, kind !== "All" && make("span", "", number.toLocaleString()));
    button.dataset.kind = kind;
    button.onclick = () => filterBy({ kind: state.kind === kind ? "All" : kind });
    byId("kinds").append(button);
  }
}

// The list, which holds only the rows in view

function drawList() {
  const list = byId("list");
  const first = Math.max(0, Math.floor(list.scrollTop / ROW_HEIGHT) - 5);
  const inView = state.shown.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 10);
  const rows = inView.map((line, offset) => rowFor(line, first + offset));
  byId("window").replaceChildren(...(state.shown.length ? rows : [make("p", "quiet", "No line matches. Esc clears the filters.")]));
  if (inView.includes(state.chosen)) list.setAttribute("aria-activedescendant", `line-${state.chosen.id}`);
  else list.removeAttribute("aria-activedescendant");
}

function rowFor(line, index) {
  const who = line.session !== data.session && make("span", "who", line.session.split("/").pop());
  const command = make("code", "", line.command.slice(0, 300).replaceAll("\n", " ⏎ "));
  const row = make("div", `line ${toneOf(line)}`, make("time", "", secondOf(line.started)), command, tagsOf(line), who);
  Object.assign(row, { id: `line-${line.id}`, role: "option", ariaSelected: line === state.chosen });
  Object.assign(row, { ariaPosInSet: index + 1, ariaSetSize: state.shown.length });
  row.style.top = `${index * ROW_HEIGHT}px`;
  row.onclick = () => choose(line);
  return row;
}

function choose(line) {
  const list = byId("list");
  const top = state.shown.indexOf(line) * ROW_HEIGHT;
  const overshoot = Math.min(0, top - list.scrollTop) || Math.max(0, top + ROW_HEIGHT - list.scrollTop - list.clientHeight);
  list.scrollTop = Math.abs(overshoot) > 2 * ROW_HEIGHT ? top - 4 * ROW_HEIGHT : list.scrollTop + overshoot;
  state.chosen = line;
  showDetail(line ? lineDetail(line) : []);
  drawList();
  drawTimeline();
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
}

// The timeline

const lanes = [];
const wholeSpan = data.lines.reduce(([from, to], line) => [Math.min(from, line.started), Math.max(to, endOf(line))], [Infinity, 0]);
let dragged = null;

function spanInView() {
  const [from, to] = state.span ?? wholeSpan;
  const margin = Math.max(to - from, 0.01) / 100;
  return [from - margin, to + margin];
}

function buildLanes() {
  const sessions = [...new Set(data.lines.map((line) => line.session))];
  const families = [...new Set(sessions.map((session) => session.split("/")[0]))];
  const rank = (session) => 2 * families.indexOf(session.split("/")[0]) + session.includes("/");
  const ordered = sessions.sort((one, other) => rank(one) - rank(other));
  const laneOf = new Map(ordered.slice(0, MOST_LANES).map((session) => [session, addLane(session, sessions)]));
  const rest = ordered.length > MOST_LANES && addLane(undefined, sessions);
  for (const line of data.lines) (laneOf.get(line.session) ?? rest).tones[toneOf(line)].push(line);
}

function addLane(session, sessions) {
  const parent = session?.split("/").slice(0, -1).join("/");
  const isChild = sessions.includes(parent);
  const name = isChild ? session.slice(parent.length + 1) : (session ?? `${sessions.length - MOST_LANES} more`);
  const button = make("button", isChild ? "child" : "", name);
  const tones = Object.fromEntries(Object.keys(TONES).map((tone) => [tone, []]));
  const lane = { session, button, tones, canvas: make("canvas") };
  button.disabled = session === undefined;
  button.title = session === undefined ? "" : `Show only ${session}`;
  button.onclick = () => filterBy({ session: state.session === session ? null : session });
  lane.canvas.ariaHidden = true;
  listenToPointer(lane);
  byId("lanes").append(make("div", "lane", button, lane.canvas));
  lanes.push(lane);
  return lane;
}

function listenToPointer(lane) {
  const { canvas } = lane;
  const perPixel = () => (spanInView()[1] - spanInView()[0]) / canvas.clientWidth;
  const momentAt = (event) => spanInView()[0] + event.offsetX * perPixel();
  const lineAt = (event) => nearest(lane, momentAt(event), 6 * perPixel());
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    dragged = [momentAt(event), momentAt(event)];
  };
  canvas.onpointermove = (event) => {
    canvas.title = lineAt(event)?.command.slice(0, 200) ?? "";
    if (!dragged) return;
    dragged[1] = momentAt(event);
    drawTimeline();
  };
  canvas.onpointercancel = () => (dragged = null);
  canvas.onpointerup = (event) => {
    const span = dragged?.sort((one, other) => one - other);
    dragged = null;
    if (span && span[1] - span[0] > 6 * perPixel()) return filterBy({ span });
    const line = lineAt(event);
    if (line && !state.shown.includes(line)) clearFilters();
    line ? choose(line) : drawTimeline();
  };
}

// Of the lines within reach, the nearest of the gravest tone.
function nearest(lane, moment, reach) {
  const distance = (line) => Math.max(0, line.started - moment, moment - endOf(line));
  const inReach = Object.values(lane.tones).map((lines) => lines.filter((line) => distance(line) <= reach));
  return inReach.findLast((lines) => lines.length)?.sort((one, other) => distance(one) - distance(other))[0];
}

function drawTimeline() {
  const [from, to] = spanInView();
  const style = getComputedStyle(document.documentElement);
  const colours = {};
  const colour = (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));
  const shown = state.shown.length < data.lines.length && new Set(state.shown);
  const { clientWidth: width, clientHeight: height } = lanes[0].canvas;
  const x = (moment) => Math.round(((moment - from) / (to - from)) * width);
  for (const { canvas, tones } of lanes) {
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    const paint = (name, left, wide, high) => {
      pen.fillStyle = colour(name);
      pen.fillRect(left, (height - high) / 2, wide, high);
    };
    pen.scale(devicePixelRatio, devicePixelRatio);
    paint("rule", 0, width, 1);
    if (dragged) paint("chosen", x(dragged[0]), x(dragged[1]) - x(dragged[0]), height);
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
  const label = to - from < 600 ? secondOf : dateOf(from) === dateOf(to) ? minuteOf : (at) => `${dayOf(at)} ${minuteOf(at)}`;
  byId("axis").replaceChildren(...[0, 1, 2, 3, 4].map((step) => make("span", "", label(from + ((to - from) * step) / 4))));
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
    make("div", "ways", wayButton({ purpose: "At a terminal", command: `safeexec show ${line.id}` })),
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
  return section(`Remote create: ${intent.state}`, [make("p", "", intent.summary, link), make("pre", "message", events.join("\n"))]);
}

function snapshotDetail({ routine, worktree, files, staged, notes }, atRisk) {
  const title = `${routine ? "Checkpoint before it" : "Saved before the step"}, in ${worktree}`;
  if (!files) return section(title, [make("p", "quiet", "Its files are left out of this page. `safeexec show` has them.")]);
  const isOpen = (diff) => !routine || atRisk.has(`${diff.worktree}/${diff.name}`);
  const parts = [...diffList(files, isOpen), ...diffList(staged, isOpen, "staged"), ...notes.map((note) => make("p", "quiet", note))];
  return section(title, parts.length ? parts : [make("p", "quiet", "There was no uncommitted work.")]);
}

function diffList(numbers, isOpen, tag) {
  let opened = 0;
  const boxes = numbers.slice(0, MOST_LISTED).map((number) => diffBox(data.diffs[number], isOpen(data.diffs[number]) && opened++ < 4, tag));
  return numbers.length > MOST_LISTED ? [...boxes, make("p", "quiet", `and ${count(numbers.length - MOST_LISTED, "more file")}`)] : boxes;
}

function diffBox(diff, open, tag) {
  const counts = (diff.added || diff.removed) && make("span", "counts", make("ins", "", `+${diff.added}`), " ", make("del", "", `-${diff.removed}`));
  const note = !diff.rows.length && make("span", "quiet", diff.note || "no difference in its lines");
  const box = make("details", "", make("summary", "", make("code", "", diff.name), tag && make("span", "tag", tag), counts, note));
  const fill = () => {
    if (!box.open || box.children.length > 1 || !diff.rows.length) return;
    const rows = diff.rows.map((row) => make("span", { "+": "add", "-": "cut", "@": "hunk" }[row[0]], row));
    box.append(make("pre", "diff", rows, diff.note && make("span", "hunk", diff.note)));
  };
  Object.assign(box, { open, ontoggle: fill });
  fill();
  return box;
}

function showFile({ diff, lines }) {
  const changedBy = make("p", "", "Changed by ", lines.slice(-MOST_LISTED).map((id) => [lineLink(id), " "]));
  showDetail([make("h3", "", data.diffs[diff].name), changedBy, diffBox(data.diffs[diff], true)]);
  byId("detail").focus({ preventScroll: true });
  byId("explorer").scrollIntoView();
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
  if (link) reveal(link.textContent);
  if (file) showFile(data.files[file.dataset.file]);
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
  reveal(location.hash.slice(1));
  byId("search").oninput = ({ target }) => filterBy({ words: target.value.toLowerCase().split(/\s+/).filter(Boolean) });
  byId("unzoom").onclick = () => filterBy({ span: null });
  byId("list").onscroll = drawList;
  addEventListener("resize", () => (drawList(), drawTimeline()));
  addEventListener("hashchange", () => reveal(location.hash.slice(1)));
  addEventListener("keydown", onKey);
  addEventListener("click", onClick);
}
