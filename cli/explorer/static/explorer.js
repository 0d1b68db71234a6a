// The server holds the town and draws the page. This sends what the user does, and swaps in the
// parts of the page that have changed.

const byId = (id) => document.getElementById(id);
const partsOf = (page) => [...page.querySelectorAll("[data-part]")];
const graph = byId("graph");
const STEP = 20; // how far Shift and an arrow move a node

// Receiving

const drawn = new Map(partsOf(document).map((part) => [part.id, part.outerHTML]));
let latest = null;
let isPressed = false; // A click is lost if its target is swapped between the press and the release.

function draw() {
  if (!latest || isPressed) return;
  const focused = document.activeElement;
  const fallback = focused.closest("[data-part]")?.dataset.focus;
  for (const part of partsOf(latest)) {
    if (drawn.get(part.id) === part.outerHTML) continue;
    drawn.set(part.id, part.outerHTML);
    byId(part.id).replaceWith(part);
  }
  latest = null;
  if (!focused.isConnected) (byId(focused.id) ?? byId(fallback))?.focus({ preventScroll: true });
}

async function follow(version) {
  for (;;) {
    try {
      const response = await fetch(`?after=${version}`);
      if (!response.ok) throw new Error(response.statusText);
      latest = new DOMParser().parseFromString(await response.text(), "text/html");
      version = latest.documentElement.dataset.version;
      if (document.body.classList.contains("lost")) complain("");
      document.body.classList.remove("lost");
      draw();
    } catch {
      document.body.classList.add("lost");
      complain("The explorer has stopped. Run freeriding explore again for a new address.");
      version = -1;
      await new Promise((resume) => setTimeout(resume, 1000));
    }
  }
}

function complain(text) {
  Object.assign(byId("trouble"), { textContent: text, hidden: !text });
}

// Sending

let sending = Promise.resolve(); // Actions go one at a time, so that they arrive in order.

function request(address, options, then = () => {}) {
  return fetch(address, options).then(
    async (response) => (response.ok ? then(response) : complain(await response.text())),
    () => complain("That did not reach the explorer. If it was a large file, give it on the command line."),
  );
}

function send(action, values = {}, body = new FormData()) {
  for (const [key, value] of Object.entries(values)) if (!body.has(key)) body.set(key, value);
  complain("");
  document.body.classList.add("busy");
  sending = sending
    .then(() => request(`do/${action}`, { method: "POST", body }))
    .then(() => document.body.classList.remove("busy"));
}

// A control sends its own data attributes, and those of the elements around it.
function valuesOf(element) {
  return element ? { ...valuesOf(element.parentElement), ...element.dataset } : {};
}

async function save(response) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = decodeURIComponent(response.headers.get("X-File-Name"));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.target.dataset.do, valuesOf(event.target), new FormData(event.target));
});

document.addEventListener("change", ({ target }) => {
  if (target.dataset.fills && target.value) byId(target.dataset.fills).value = target.value;
  if (!("atOnce" in target.dataset)) return;
  target.form.requestSubmit();
  if (target.closest("#chosen")) drawn.delete("chosen"); // If the edit is refused, the control goes back.
});

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button");
  if (!button || button.ariaDisabled === "true") return;
  if (button.dataset.do) send(button.dataset.do, valuesOf(button));
  if (button.dataset.download) {
    complain("");
    button.ariaDisabled = "true";
    await sending;
    await request(`download/${button.dataset.download}`, {}, save);
    button.ariaDisabled = "false";
  }
});

// The graph. A node that is dropped on another watches it, and one dropped elsewhere moves there.

let drag = null;

function pointOf(event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(graph.getScreenCTM().inverse());
}

function nodeAt(event) {
  const node = document.elementFromPoint(event.clientX, event.clientY)?.closest(".node");
  return node === drag.node ? null : node;
}

function endDrag() {
  graph.querySelector(".target")?.classList.remove("target");
  byId("thread").removeAttribute("d");
  drag = null;
}

graph.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  const [node, edge] = [".node", ".edge"].map((kind) => event.target.closest(kind));
  drag = { node, edge, from: event, hasMoved: false };
  if (node) graph.setPointerCapture(event.pointerId);
});

// A finger on a node drags it, and anywhere else it scrolls the page.
graph.addEventListener("touchstart", (event) => event.target.closest(".node") && event.preventDefault(), { passive: false });

graph.addEventListener("pointermove", (event) => {
  if (!drag?.node) return;
  drag.hasMoved ||= Math.hypot(event.clientX - drag.from.clientX, event.clientY - drag.from.clientY) > 8;
  if (!drag.hasMoved) return;
  const { x, y } = pointOf(event);
  byId("thread").setAttribute("d", `M${drag.node.dataset.x} ${drag.node.dataset.y}L${x} ${y}`);
  graph.querySelector(".target")?.classList.remove("target");
  nodeAt(event)?.classList.add("target");
});

graph.addEventListener("pointerup", (event) => {
  if (!drag) return;
  const { node, other } = (drag.node ?? drag.edge)?.dataset ?? {};
  const target = drag.hasMoved && nodeAt(event);
  const { x, y } = pointOf(event);
  if (target) send("link", { node, other: target.dataset.node });
  else if (drag.hasMoved) send("move", { node, x, y });
  else send("choose", { node: node ?? "", other: other ?? "" });
  endDrag();
});

graph.addEventListener("pointercancel", endDrag);

document.addEventListener("pointerdown", (event) => (isPressed = event.button === 0 && !event.target.closest("select")));
for (const end of ["pointerup", "pointercancel"]) {
  document.addEventListener(end, () => setTimeout(() => ((isPressed = false), draw())));
}

// The keyboard

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function onNode(node, event) {
  const [dx, dy] = ARROWS[event.key] ?? [];
  if (event.key === "Enter" || event.key === " ") {
    send("choose", { node: node.dataset.node });
  } else if (dx === undefined) {
    return;
  } else if (event.shiftKey) {
    send("move", { node: node.dataset.node, x: +node.dataset.x + STEP * dx, y: +node.dataset.y + STEP * dy });
  } else {
    const all = [...node.parentElement.children];
    all.at((all.indexOf(node) + dx + dy) % all.length).focus();
  }
  event.preventDefault();
}

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input:not([type=checkbox], [type=file])")) return; // Text has its own undo.
  const key = event.key.toLowerCase();
  if ((event.ctrlKey || event.metaKey) && (key === "z" || key === "y")) {
    event.preventDefault();
    send(event.shiftKey || key === "y" ? "redo" : "undo");
  } else if (key === "delete" || key === "backspace") {
    if (!event.target.closest("header, .answer, .more")) (byId("unlink") ?? byId("remove"))?.click();
  } else if (key === "escape") {
    send("choose");
  } else if (event.target.matches(".node")) {
    onNode(event.target, event);
  }
});

follow(document.documentElement.dataset.version);
