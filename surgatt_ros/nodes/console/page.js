// Text from the nodes is only ever set as textContent.
"use strict";

const STALE_MS = 300; // As STALE_S in panel.py.
const SILENT_MS = 1000;
const RETRY_MS = 500;
const SHOWN_S = 600; // As in history.py.
const MIN_NAMED_S = 45; // A shorter span has no room for its name.
const COLOURS = ["#6fb3f2", "#f2a65a", "#7fd48c", "#d79bf0", "#f2e266", "#6fdcd4", "#f29bb5", "#c9b08f"];
const STOPPED = ["FAULT", "DISABLED"]; // In these, nothing moves until the pedal is pressed anew.
const CUT_OFF = {
  state: "NOT CONNECTED",
  reason: "The console does not answer, so the arm's state is unknown.",
  remedy: "Release the pedal. This page reconnects by itself.",
  nodes: [],
};
const element = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const canvas = element("picture");
const context = canvas.getContext("bitmaprenderer");

let socket = null;
let shownAt = null;
let warning = "";
let nodesShown = "";
let timelineShown = "";
let mapShown = "";
const colours = new Map([["unknown", "#59616b"], ["idle", "#8d96a0"]]);
let staleTimer, silenceTimer;

function setText(id, text = "") {
  if (element(id).textContent !== text) element(id).textContent = text;
}

function showPanel(panel) {
  for (const id of ["state", "reason", "remedy", "mode", "order", "intention", "next", "phase", "trocar", "latency", "place"]) {
    setText(id, panel[id]);
  }
  element("status").dataset.state = panel.state;
  element("state").classList.toggle("long", panel.state.length > 8);
  if (JSON.stringify(panel.nodes) !== nodesShown) {
    nodesShown = JSON.stringify(panel.nodes);
    element("nodes").replaceChildren(...panel.nodes.map(nodeRow));
  }
  if (panel.timeline && JSON.stringify(panel.timeline) !== timelineShown) {
    timelineShown = JSON.stringify(panel.timeline);
    showTimeline(panel.timeline);
  }
  if (JSON.stringify(panel.map) !== mapShown) {
    mapShown = JSON.stringify(panel.map);
    element("map").replaceChildren(...(panel.map ? mapShapes(panel.map) : []));
  }
  if (STOPPED.includes(panel.state)) setText("unsent");
  warning = panel.warning ?? "";
  markStale();
}

function mapShapes({ lens, tissue, instruments }) {
  const at = ([right, ahead]) => `${right} ${-ahead}`;
  const path = (look, d) => drawn("path", { class: look, d });
  const dots = (look, places) => path(look, places.map((place) => `M${at(place)}h0`).join(""));
  return [
    dots("tissue", tissue),
    path("scope", `M0 0L${at(lens)}`),
    dots("port", [[0, 0], ...instruments.map(({ port }) => port).filter(Boolean)]),
    ...instruments.flatMap(({ hand, tip, port, look }) => [
      path(`shaft ${look}`, `M${at(port ?? tip)}L${at(tip)}`),
      dots(`tip ${look}`, [tip]),
      ...(port ? [drawn("text", { x: port[0], y: 28 - port[1] }, hand)] : []),
    ]),
  ];
}

function drawn(tag, attributes, text = "") {
  const made = document.createElementNS(element("map").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

function showTimeline(bands) {
  for (const [id, spans] of Object.entries(bands)) element(id).replaceChildren(...spans.map(span));
  element("legend").replaceChildren(...[...new Set(bands.steps.map(([label]) => label))].sort().map(patch));
}

function patch(label) {
  if (!colours.has(label)) colours.set(label, COLOURS[colours.size % COLOURS.length]);
  const made = make("span", { textContent: label, title: label });
  made.style.background = colours.get(label);
  return made;
}

function span([label, isUnexpected, beganS, endedS]) {
  const made = patch(label);
  if (beganS - endedS < MIN_NAMED_S) made.textContent = "";
  made.classList.toggle("unexpected", isUnexpected);
  made.style.right = `${(100 * endedS) / SHOWN_S}%`;
  made.style.width = `${(100 * (beganS - endedS)) / SHOWN_S}%`;
  return made;
}

function nodeRow({ name, level, text }) {
  const row = make("li", { className: level });
  row.append(make("b", { textContent: name }), make("span", { textContent: text }));
  return row;
}

// By this page's own clock, so that it holds whatever has failed.
function markStale() {
  clearTimeout(staleTimer);
  const age = performance.now() - shownAt;
  let text = warning && `STALE. ${warning}`;
  if (shownAt === null) text = "No picture yet";
  else if (age >= STALE_MS) text = `STALE. No new picture for ${Math.ceil(age / 1000)} s.`;
  element("view").classList.toggle("stale", text !== "");
  setText("stale", text);
  staleTimer = setTimeout(markStale, age < STALE_MS ? STALE_MS - age + 1 : SILENT_MS);
}

async function showPicture(jpeg, from) {
  const arrivedAt = performance.now();
  try {
    const bitmap = await createImageBitmap(new Blob([jpeg], { type: "image/jpeg" }));
    if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
      [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
    }
    context.transferFromImageBitmap(bitmap);
    shownAt = arrivedAt;
    markStale();
    canvas.dispatchEvent(new Event("picture"));
  } finally {
    if (from === socket) from.send("next");
  }
}

function disconnect() {
  clearTimeout(silenceTimer);
  if (socket) {
    socket.onmessage = socket.onclose = null;
    socket.close();
  }
  socket = null;
  showPanel(CUT_OFF);
}

// A hidden page lets go, so that the console stops working for it.
function connect() {
  if (socket || document.hidden) return;
  const own = (socket = new WebSocket(`ws://${location.host}/live`));
  const expectMore = () => {
    clearTimeout(silenceTimer);
    silenceTimer = setTimeout(() => showPanel(CUT_OFF), SILENT_MS);
  };
  own.binaryType = "arraybuffer";
  own.onopen = () => own.send("next");
  own.onclose = disconnect;
  own.onmessage = ({ data }) => {
    if (typeof data !== "string") return showPicture(data, own);
    showPanel(JSON.parse(data));
    expectMore();
  };
}

async function stop() {
  let cause = "The console did not answer.";
  try {
    const answer = await fetch("stop", { method: "POST", signal: AbortSignal.timeout(SILENT_MS) });
    if (answer.ok) return setText("unsent");
    cause = await answer.text();
  } catch {
    // The first cause stands.
  }
  setText("unsent", `The stop may not have arrived. ${cause} Release the pedal.`);
}

// On the way down, and not on the release that makes a click. A click without one is a key's.
element("stop").addEventListener("pointerdown", stop);
element("stop").addEventListener("click", (event) => event.detail || stop());
document.addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && stop());
document.addEventListener("visibilitychange", () => (document.hidden ? disconnect() : connect()));
setInterval(connect, RETRY_MS);
connect();
