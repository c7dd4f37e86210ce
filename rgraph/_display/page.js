// Draws the data that page.py wrote. Text reaches the page only as text nodes and attributes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const [map, panel, search, legend] = ["map", "panel", "search", "legend"].map((id) =>
  document.getElementById(id),
);
const STATES = { idle: "idle", partial: "partly used", full: "full", down: "down", degraded: "with a part down" };
if (data.windows.length) STATES.maintenance = "in maintenance";
const MOST_LISTED = 60;
const BLOCK = 256;

// The graph

const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 4 });
const brief = (value) =>
  value < 1e6 ? number(value) : value.toLocaleString("en", { notation: "compact", maximumFractionDigits: 2 });
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const folderOf = (path) => path.slice(0, path.lastIndexOf("/"));
const units = new Map(data.totals.map(([type, unit]) => [type, unit]));
const amount = (type, count) => [number(count), units.get(type), type].filter(Boolean).join(" ");
const readMakeup = ([members = null, slots = [], parts = []]) =>
  ({ members, slots, parts: parts.map(([name, ranks, ...rest]) => ({ name, ranks: new Set(expand(ranks)), ...readMakeup(rest) })) });
const jobs = data.jobs.map(([id, start, end, reserved, ...rest]) => ({ id, start, end, reserved, nodes: [], ...readMakeup(rest) }));
const partInUse = new Map(data.devices.map(([rank, path, used]) => [`${rank}/${path}`, used]));
const causes = data.outages.map(([source, reason, paths]) => ({ source, reason, paths, nodes: new Set() }));
const windows = data.windows.map(([id, start, end, phase, places]) =>
  ({ id, start, end, phase, places, paths: places.map(([path]) => path), nodes: new Set() }));

function push(lists, key, value) {
  if (!lists.has(key)) lists.set(key, []);
  lists.get(key).push(value);
}

const isUnder = (path, top) => `${path}/`.startsWith(`${top}/`);
const readOutages = (top, pairs) => pairs.map(([rest, cause]) => ({ path: top + rest, cause: causes[cause] }));
const whyDown = (node, path) => node.outages.filter((outage) => isUnder(path, outage.path));
const isClosed = (node, path) => node.windows.some((each) => each.window.phase === "now" && isUnder(path, each.path));

// Nodes can share a path, so what lies in one is found by its rank. The rest is found by its path.
const windowsAt = new Map();
for (const window of windows) for (const [path, rank] of window.places) push(windowsAt, rank ?? path, { window, path });

function windowsOf(path, rank) {
  const found = windowsAt.get(rank) ?? [];
  return path ? [...windowsOf(folderOf(path)), ...(windowsAt.get(path) ?? []), ...found] : [];
}

function readNode(parent, inherited, [name, rank, kind, usage, ...pairs]) {
  const [layout, properties, outages] = data.kinds[kind];
  const path = `${parent}/${name}`;
  const counts = data.counts[usage];
  const node = { name, rank, path, properties, counts, leaves: data.layouts[layout], holds: [] };
  for (let i = 0; i < pairs.length; i += 2) {
    const [positions, amounts, fractions] = data.shares[pairs[i + 1]];
    node.holds.push({ job: jobs[pairs[i]], positions, amounts, fractions });
    jobs[pairs[i]].nodes.push(node);
  }
  node.outages = [...inherited, ...readOutages(path, outages)];
  const down = whyDown(node, path).length > 0;
  for (const { cause } of node.outages) cause.nodes.add(node);
  node.load = Math.max(0, ...counts.map(([, , free, used]) => used && used / (used + free)));
  node.state = down ? "down" : node.load === 1 ? "full" : node.load ? "partial" : "idle";
  node.windows = windowsOf(path, rank);
  for (const { window } of node.windows) window.nodes.add(node);
  if (node.state === "idle" && isClosed(node, path)) node.state = "maintenance";
  node.serviced = !down && node.windows.some(({ window }) => window.phase === "now");
  node.degraded = !down && node.outages.length > 0;
  return node;
}

/** The nodes of one parent, or if they are many, blocks of them that are named for their first. */
function readRacks([path, pairs, records]) {
  const outages = readOutages("", pairs);
  const nodes = records.map((record) => readNode(path, outages, record));
  if (nodes.length <= BLOCK) return [{ path, row: folderOf(path), label: baseName(path), outages, nodes }];
  return Array.from({ length: Math.ceil(nodes.length / BLOCK) }, (_, i) => {
    const block = nodes.slice(i * BLOCK, (i + 1) * BLOCK);
    return { path, row: path, label: `${block[0].name}…`, outages, nodes: block };
  });
}

const racks = data.groups.flatMap(readRacks);
const nodes = racks.flatMap((rack) => rack.nodes);
const inState = (state) => nodes.filter((node) => (state === "degraded" ? node.degraded : node.state === state));
const describe = ({ source, reason }) => (reason ? `${reason} (${source})` : `no reason given (${source})`);
const property = ([name, value]) => (value ? `${name}=${value}` : name);

function expand(idset) {
  return (idset ? idset.split(",") : []).flatMap((run) => {
    const [low, high = low] = run.split("-").map(Number);
    return Array.from({ length: high - low + 1 }, (_, i) => low + i);
  });
}

// The map

/** Control characters are spelled out, since some would hide or reorder the text around them. */
const printable = (text) => text.replace(/\p{C}/gu, (c) => `\\u${c.codePointAt(0).toString(16).padStart(4, "0")}`);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children.flat(2)) element.append(typeof child === "string" ? printable(child) : child);
  return element;
}

const nodeOfCell = new Map();
const scale = nodes.length <= 160 ? "roomy" : nodes.length <= 3000 ? "medium" : "dense";

function drawNode(node) {
  node.cell = make("i", `cell ${node.state}${node.degraded ? " degraded" : ""}`, scale === "roomy" ? node.name : []);
  node.cell.classList.toggle("serviced", node.serviced);
  if (node.state === "partial") node.cell.style.setProperty("--load", `${20 + 65 * node.load}%`);
  nodeOfCell.set(node.cell, node);
  return node.cell;
}

function drawRack(rack) {
  const why = rack.outages.map(({ cause }) => cause.reason || "down");
  const heading = make("h3", "", [rack.label, ...why].join(" · "));
  heading.title = [rack.path, ...why].join(" · ");
  const cells = make("div", "cells", rack.nodes.map(drawNode));
  const count = rack.nodes.length;
  const side = Math.log2(count) / 2; // named cells are wide, so they get fewer columns
  const columns = 2 ** (scale === "roomy" ? Math.floor(side) : Math.ceil(side));
  cells.style.setProperty("--columns", columns);
  cells.style.setProperty("--rows", Math.ceil(count / columns));
  rack.box = make("section", "rack", heading, cells);
  rack.box.classList.toggle("held", why.length > 0);
  rack.box.classList.toggle("wide", racks.length === 1 || (scale === "roomy" && count > 32));
  return rack.box;
}

function drawMap() {
  const rows = new Map();
  for (const rack of racks) push(rows, rack.row, drawRack(rack));
  map.className = scale;
  map.replaceChildren();
  for (const [path, boxes] of rows) {
    if (rows.size > 1 && path) map.append(make("h2", "", path));
    map.append(make("div", "racks", boxes));
  }
  if (!nodes.length) map.append(make("p", "faint", "This graph has no nodes."));
}

/** Fades every node but these, or with null, none. */
function sift(found) {
  const hits = new Set(found);
  map.classList.toggle("sifted", found !== null);
  for (const node of nodes) node.cell.classList.toggle("hit", hits.has(node));
  for (const rack of racks) rack.box.classList.toggle("hit", rack.nodes.some((node) => hits.has(node)));
  for (const button of legend.children) button.ariaPressed = false;
  if (scale === "dense") map.scrollTop = 0;
  found?.[0]?.cell.scrollIntoView({ block: "nearest" });
}

// The panel

let chosen = null;

function button(label, action, className = "") {
  const element = make("button", className, label);
  element.addEventListener("click", action);
  return element;
}

function fill(node, title, ...content) {
  chosen?.cell.classList.remove("chosen");
  chosen = node;
  chosen?.cell.classList.add("chosen");
  chosen?.cell.scrollIntoView({ block: "nearest" });
  panel.replaceChildren(make("div", "", title, ...content));
  panel.scrollTop = 0;
}

const titled = (title) => [button("Overview", showOverview, "back"), make("h2", "", title)];
const section = (title, content) => (content.length ? [make("h3", "", title), ...content] : []);
const nodeLink = (node) => button(node.name, () => showNode(node));
const jobLink = (job) => button(`job ${job.id}`, () => showJob(job));
const drawWindow = (window, places) =>
  make("div", `entry${window.phase === "now" ? " warning" : ""}`,
    button(window.id, () => showWindow(window)), make("span", "faint", ` ${span(window)}`),
    make("p", "faint", places));

/** The first few values drawn, and a button that draws more. */
function some(values, draw, most = MOST_LISTED) {
  const shown = values.slice(0, most).map(draw);
  if (values.length <= most) return shown;
  const more = button(`${number(values.length - most)} more…`, () =>
    more.replaceWith(...some(values.slice(most), draw, 500)),
  );
  return [...shown, more];
}

const links = (values, draw, most) => (values.length ? [make("div", "links", some(values, draw, most))] : []);

function showOverview() {
  search.value = "";
  sift(null);
  const row = (tag, cells) => make("tr", "", cells.map((cell) => make(tag, "", cell)));
  const reserved = jobs.filter((job) => job.reserved).length;
  const drawCause = (cause) =>
    make("div", "entry alarm",
      button(describe(cause), () => showCause(cause)),
      make("p", "faint", summarise(cause)));
  fill(null,
    make("h2", "", counted(nodes.length, "node")),
    make("p", "faint", `${counted(jobs.length - reserved, "job")} running, ${number(reserved)} reserved`),
    data.expiration === null ? [] : make("p", "", `The graph ${data.now < data.expiration ? "expires" : "expired"} at ${time(data.expiration)}`),
    section("Resources", [make("table", "",
      row("th", ["type", "total", "free", "allocated", "down"]),
      data.totals.map(([type, unit, counts]) => row("td", [unit ? `${type} (${unit})` : type, ...counts.map(brief)])))]),
    section("Down", some(causes.toSorted((a, b) => b.nodes.size - a.nodes.size), drawCause)),
    section("Maintenance windows", some(windows, (window) => drawWindow(window, summarise(window)))));
}

function summarise({ paths, nodes: affected }) {
  const names = paths.slice(0, 3).map((path) => {
    const host = [...affected].find((node) => isUnder(path, node.path))?.path ?? path;
    return path.slice(folderOf(host).length + 1);
  });
  return names.join(", ") + (paths.length > 3 ? ` and ${number(paths.length - 3)} more` : "");
}

function showNodes(title, found, ...notes) {
  sift(found);
  fill(null, titled(title), ...notes, section(counted(found.length, "node"), links(found, nodeLink)));
}

function showCause(cause) {
  showNodes(describe(cause), [...cause.nodes], make("p", "faint", summarise(cause)));
}

// A graph's clock is the caller's: Unix time, or seconds from any start.
const time = (t) => (t < 1e9 ? `${number(t)} s` : t < 1e11 ? new Date(t * 1000).toLocaleString() : number(t));
const span = ({ phase, start, end }) => `${phase}: from ${time(start)} ${end === null ? "with no end" : `until ${time(end)}`}`;

function showWindow(window) {
  showNodes(`window ${window.id}`, [...window.nodes], make("p", "", span(window)), make("p", "faint", summarise(window)));
}

function times({ start, end, reserved }) {
  return `${reserved ? "reserved from" : "since"} ${time(start)}${end === null ? "" : ` until ${time(end)}`}`;
}

/** The members and labelled slots of a job, or of one of its parts. */
function drawMakeup({ members, slots }) {
  const notes = slots.map(([label, count]) => `${counted(count, "slot")} of ${label}`);
  if (members !== null) notes.unshift(counted(members, "member"));
  return notes.length ? make("p", "", notes.join(", ")) : [];
}

function showJob(job) {
  const drawPart = (part) =>
    make("div", "entry",
      make("b", "", part.name), drawMakeup(part),
      links(job.nodes.filter((node) => part.ranks.has(node.rank)), nodeLink, 12));
  showNodes(`job ${job.id}`, job.nodes, make("p", "faint", times(job)), drawMakeup(job),
    section("Parts", some(job.parts, drawPart)));
}

const holder = ({ job, fraction }) => `job ${job.id}${fraction ? ` (${number(fraction)})` : ""}`;
const holderLink = (each) => button(holder(each), () => showJob(each.job));

function drawType(node, holders, [type, total, free, allocated]) {
  const leaves = node.leaves.flatMap(([folder, name, its, divisible], position) => {
    if (its !== type || divisible) return [];
    const why = whyDown(node, `${node.path}/${folder}${name}`).map(({ cause }) => `down: ${cause.reason || cause.source}`);
    const held = holders.get(position) ?? [];
    const closed = isClosed(node, `${node.path}/${folder}${name}`);
    const used = partInUse.get(`${node.rank}/${folder}${name}`) ?? 1;
    const busy = used < 1 ? "partial" : "full";
    const cell = make("i", `cell ${why.length ? "down" : held.length ? busy : closed ? "maintenance" : "idle"}`);
    if (closed) why.push(STATES.maintenance);
    if (used < 1) {
      cell.style.setProperty("--load", `${100 * used}%`);
      why.push(`${number(used)} in use`);
    }
    cell.title = [folder + name, ...held.map(holder), ...why].join(" · ");
    return [{ name, cell, held, why }];
  });
  const named = ({ name, cell, held, why }) =>
    [cell, make("span", "", name), make("span", "links faint", held.map(holderLink), why[0] ?? (held.length ? [] : "free"))];
  let body = make("div", "bar");
  body.style.setProperty("--load", `${total && Math.min(100, (100 * allocated) / total)}%`);
  if (leaves.length) {
    body = leaves.length <= 16 && type !== "core"
      ? make("div", "named", leaves.map(named))
      : make("div", "leaves", leaves.map((leaf) => leaf.cell));
  }
  const note = [` ${number(free)} of ${number(total)}`, units.get(type), "free"].filter(Boolean).join(" ");
  return [make("h3", "", type, make("span", "", note)), body];
}

function showNode(node) {
  const holders = new Map();
  for (const { job, positions, fractions } of node.holds.filter(({ job }) => !job.reserved)) {
    const parts = new Map(fractions);
    for (const position of expand(positions)) push(holders, position, { job, fraction: parts.get(position) });
  }
  const relative = (path) => (path.startsWith(`${node.path}/`) ? path.slice(node.path.length + 1) : path);
  const drawOutage = ({ path, cause }) =>
    make("div", "entry alarm",
      button(describe(cause), () => showCause(cause)),
      make("p", "faint", relative(path)));
  const drawHold = ({ job, amounts }) =>
    make("div", "entry",
      jobLink(job), make("span", "faint", ` ${times(job)}`),
      job.parts.filter(({ ranks }) => ranks.has(node.rank)).map(({ name }) => make("p", "faint", `part ${name}`)),
      make("p", "", amounts.map(([type, count]) => amount(type, count)).join(", ")));
  fill(node,
    titled(node.name),
    make("p", "faint", `${node.path} · rank ${node.rank} · ${STATES[node.state]}`),
    section("Outages", some(node.outages, drawOutage)),
    section("Maintenance windows", some(node.windows, ({ window, path }) => drawWindow(window, relative(path)))),
    node.counts.flatMap((counts) => drawType(node, holders, counts)),
    section("Jobs", some(node.holds, drawHold)),
    section("Properties", links(node.properties.map(property), (text) => button(text, () => find((search.value = text))))));
}

/** A test for the names in a host list such as elm[3-7,9], or null if the text is not one. */
function listed(text) {
  const [, prefix, list, suffix] = text.match(/^([^[]*)\[([\d,-]+)\](.*)$/) ?? [];
  if (!list) return null;
  const runs = list.split(",").map((run) => run.split("-").map(Number));
  return (name) => {
    const id = name.slice(prefix.length, name.length - suffix.length);
    const fits = name.startsWith(prefix) && name.endsWith(suffix) && /^\d+$/.test(id);
    return fits && runs.some(([low, high = low]) => low <= id && id <= high);
  };
}

/** Exact matches if there are any, and otherwise whatever contains the text. */
function find(text) {
  const wanted = text.trim().toLowerCase();
  if (!wanted) return showOverview();
  for (const test of [(name) => name === wanted, listed(wanted) ?? ((name) => name.includes(wanted))]) {
    const matches = (name) => test(name.toLowerCase());
    const itsJobs = jobs.filter((job) => matches(job.id) || `job ${job.id}`.toLowerCase() === wanted);
    const found = new Set([
      ...nodes.filter((node) => matches(node.name) || node.properties.map(property).some(matches)),
      ...racks.filter((rack) => matches(baseName(rack.path))).flatMap((rack) => rack.nodes),
      ...causes.filter((cause) => matches(cause.reason) || matches(cause.source)).flatMap((cause) => [...cause.nodes]),
      ...windows.filter((window) => matches(window.id)).flatMap((window) => [...window.nodes]),
    ]);
    if (!found.size && itsJobs.length === 1) return showJob(itsJobs[0]);
    for (const job of itsJobs) for (const node of job.nodes) found.add(node);
    if (found.size || itsJobs.length) {
      showNodes(text, [...found], section(counted(itsJobs.length, "job"), links(itsJobs, jobLink, 12)));
      if (found.size === 1) showNode(...found);
      return;
    }
  }
  showNodes(text, [], make("p", "faint", "Nothing matches."));
}

// Start

document.title = `${data.title} · rgraph`;
document.getElementById("title").textContent = printable(data.title);
drawMap();
for (const [state, label] of Object.entries(STATES)) {
  const found = inState(state);
  const key = button([make("i", `cell ${state}`), make("b", "", number(found.length)), label], () => {
    if (key.ariaPressed === "true") return showOverview();
    showNodes(label[0].toUpperCase() + label.slice(1), found);
    key.ariaPressed = true;
  });
  legend.append(key);
}
showOverview();

search.addEventListener("input", () => find(search.value));
map.addEventListener("click", ({ target }) => nodeOfCell.has(target) && showNode(nodeOfCell.get(target)));
map.addEventListener("mouseover", ({ target }) => {
  const node = nodeOfCell.get(target);
  if (node) target.title = [node.name, STATES[node.state], ...node.outages.map(({ cause }) => describe(cause))].join(" · ");
});
map.addEventListener("keydown", (event) => {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  const among = map.classList.contains("sifted") ? nodes.filter((node) => node.cell.classList.contains("hit")) : nodes;
  if (!step || !among.length) return;
  event.preventDefault();
  showNode(among.at((among.indexOf(chosen) + step) % among.length));
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") showOverview();
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.select();
  }
});
