// Draws the cells of layout.py. They are plain inline spans, so the browser still joins letters and
// orders right-to-left text. Whatever would get between them (ids, the tip) floats above instead.
// The user's text only ever goes in as text nodes.

const HUES = [212, 145, 275, 52, 185];
const ROLE_HUES = { escape: 24, byte: 320, unknown: 0, special: 240, command: 262, template: 220, control: 220,
  learned: 145, context: 220, "learned-cut": 24, "context-cut": 220 };
const ROLES = {
  text: "token",
  escape: "escape: a character spelled out",
  byte: "bytes of a character",
  special: "special token",
  command: "command token",
  template: "the template's text",
  control: "the template's special token",
  unknown: "unknown: the text is lost",
  learned: "trained on",
  context: "masked: its label is -100, so training skips it",
  "learned-cut": "reply that is cut off",
  "context-cut": "cut off",
};
const MOST_LISTED = 60;
const BAR_WIDTH = 7;
// In rem, as large type makes ids grow too.
const DIGIT_WIDTH = 0.42;
const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// A space stays a space, under a painted dot, so that lines can break at it.
function nodesOf(runs) {
  return runs.map(([text, isMark]) => {
    if (!isMark) return text;
    if (text === "␣") return element("span", "wb-space", " ");
    return element("span", /^.$/u.test(text) ? "wb-mark" : "wb-mark wb-named", text);
  });
}

function hueOf(drawing, index) {
  return ROLE_HUES[drawing.pieces[index][1]] ?? HUES[index % HUES.length];
}

// One bar under the cell for each of its tokens.
function bars(drawing, pieces) {
  const share = 100 / pieces.length;
  const stops = pieces.map((index, at) => {
    const stop = `calc(${(at + 1) * share}% - 2px)`;
    return `hsl(${hueOf(drawing, index)} 75% 50%) 0 ${stop}, transparent 0 ${(at + 1) * share}%`;
  });
  return `linear-gradient(to right, ${stops.join()})`;
}

function drawCell(drawing, [start, end, pieces, role, runs, connected], fresh, measure) {
  const node = element("span", `wb-cell wb-role-${role}`, ...nodesOf(runs));
  node.cell = { start, end, pieces };
  if (!pieces.length) return node;
  node.tabIndex = -1;
  node.setAttribute("role", "option");
  const spoken = pieces.slice(0, MOST_LISTED).map((index) => {
    const [id, kind] = drawing.pieces[index];
    const entry = drawing.entries[id].map(([text]) => text).join("");
    return `${entry}, id ${id}${kind === "text" ? "" : `, ${kind}`}`;
  });
  node.setAttribute("aria-label", spoken.join("; "));
  // A line breaks before a token like " the", and not after its space.
  if (runs[0][1] && runs[0][0] === "␣" && runs[1] && !runs[1][1]) {
    node.firstChild.textContent = "\u00a0";
    node.classList.add("wb-space-first");
  }
  node.classList.toggle("wb-connected", connected);
  node.classList.toggle("wb-simple", role === "text" && pieces.length === 1 && !connected);
  node.style.setProperty("--hue", ROLE_HUES[role] ?? hueOf(drawing, pieces[0]));
  if (pieces.length > 1) node.style.setProperty("--bars", bars(drawing, pieces));

  let room = pieces.length > 1 && !connected ? Math.min(pieces.length, 16) * BAR_WIDTH : 0;
  if (drawing.showIds) {
    // A token in several cells is labelled in the first.
    const ids = fresh.map((index) => drawing.pieces[index][0]);
    node.cell.label = ids.slice(0, 9).join(" ") + (ids.length > 9 ? ` +${ids.length - 9}` : "");
    room = node.cell.label.length * DIGIT_WIDTH * drawing.rem + 4;
  }
  // Joined letters can be a third as wide as they are alone.
  const padding = room && (room - measure(node.textContent) / (connected ? 3 : 1)) / 2;
  if (padding > 2) node.style.paddingInline = `${padding}px`;
  return node;
}

// Keep the cells that look the same, since making and laying out new ones is the slow part.
function patch(line, drawing, cells, measure) {
  const old = [...line.children];
  cells.forEach((cell, at) => {
    const [start, end, pieces, ...looks] = cell;
    const fresh = pieces.filter((index) => index > drawing.labelled);
    drawing.labelled = Math.max(drawing.labelled, ...pieces.slice(-1));
    const named = pieces.map((index) => [index % HUES.length, ...drawing.pieces[index]]);
    const entries = named.map(([, id]) => drawing.entries[id]);
    const signature = JSON.stringify([looks, named, entries, drawing.showIds && [fresh.length, drawing.rem]]);
    let node = old[at];
    if (node?.signature === signature) {
      Object.assign(node.cell, { start, end, pieces });
      if (node.tabIndex === 0) node.tabIndex = -1;
      return;
    }
    node = Object.assign(drawCell(drawing, cell, fresh, measure), { signature });
    if (old[at]) old[at].replaceWith(node);
    else line.append(node);
  });
  for (const node of old.slice(cells.length)) node.remove();
}

function drawLegend(drawing) {
  const roles = new Set(["text", ...Object.values(drawing.pieces).map(([, role]) => role)]);
  // In a loss mask, every token has one of the mask's roles.
  if ([...roles].some((role) => /^(learned|context)/.test(role))) roles.delete("text");
  const cells = drawing.lines.flat();
  const item = (role, sample, meaning, pieces) => {
    const swatch = element("span", `wb-cell wb-role-${role}`, ...nodesOf([sample]));
    swatch.style.setProperty("--hue", ROLE_HUES[role] ?? HUES[0]);
    if (pieces) swatch.classList.add("wb-three-bars");
    return element("span", "wb-key", swatch, meaning);
  };
  const items = Object.keys(ROLES)
    .filter((role) => roles.has(role))
    .map((role) => item(role, ["ab"], ROLES[role]));
  const plain = roles.has("text") ? "text" : "context";
  if (cells.some((cell) => cell[2].length > 1)) {
    items.push(item(plain, ["abc"], "text that takes several tokens: count the underlines", true));
  }
  if (cells.some(([start, end, pieces]) => start === end && pieces.length)) {
    items.push(item(plain, ["_", true], "token with no text, such as a word's end"));
  }
  if (cells.some((cell) => cell[3] === "command" && cell[4].some(([, isMark]) => isMark))) {
    items.push(item("command", ["␣", true], "white space that a mask token strips"));
  }
  if (cells.some((cell) => cell[3] === "gap")) items.push(item("gap", ["␣", true], "space that needs no token"));
  if (cells.some((cell) => cell[3] === "dropped")) {
    items.push(item("dropped", ["ab"], "dropped: decoding does not give it back"));
  }
  return element("div", "wb-legend", ...items);
}

class View {
  constructor(parent) {
    this.text = element("div", "wb-text");
    this.text.dataset.testid = "wb-tokens";
    this.text.setAttribute("role", "listbox");
    this.text.setAttribute("aria-orientation", "horizontal");
    this.text.setAttribute("aria-label", "Tokens of the text. The arrow keys move between them.");
    this.ids = element("div", "wb-ids");
    this.ids.ariaHidden = "true";
    this.tip = element("div", "wb-tip");
    this.tip.setAttribute("role", "tooltip");
    this.tip.hidden = true;
    this.sheet = element("div", "wb-sheet", this.text, this.ids);
    this.scroller = element("div", "wb-scroller", this.sheet);
    this.foot = element("div", "wb-foot");
    this.root = element("div", "wb-view", this.scroller, this.foot, this.tip);
    this.root.view = this;
    this.cells = [];
    this.lit = [];
    parent.append(this.root);

    const cellOf = (event) => event.target.closest(".wb-cell[role]");
    this.text.onpointerover = (event) => this.point(cellOf(event));
    this.text.onpointerleave = (event) => event.pointerType === "touch" || this.point(null);
    this.scroller.onscroll = () => this.point(this.focused());
    this.text.addEventListener("focusin", (event) => this.enter(cellOf(event)));
    this.text.addEventListener("focusout", () => this.point(null));
    this.text.onclick = (event) => this.tap(cellOf(event));
    this.text.onkeydown = (event) => this.press(event, cellOf(event));
    const refit = () => (this.drawing?.showIds && this.drawing.rem !== rem() ? this.draw(this.drawing) : this.placeIds());
    new ResizeObserver(() => requestAnimationFrame(refit)).observe(this.text);
  }

  update({ drawing, chosen, explainedIn }, onChoose) {
    this.explainedIn = explainedIn;
    this.onChoose = drawing.choosable ? onChoose : null;
    const signature = JSON.stringify(drawing);
    if (signature !== this.signature) this.draw(drawing);
    this.signature = signature;
    const [low, high] = chosen ?? [0, 0];
    for (const node of this.cells) {
      const { start, end } = node.cell;
      const within = start === end ? low < start && end <= high : start < high && end > low;
      if (node.ariaSelected !== String(within)) node.ariaSelected = String(within);
    }
  }

  draw(drawing) {
    const hadFocus = this.focused();
    const stop = Math.max(this.cells.indexOf(this.stop), 0);
    this.point(null);
    drawing = this.drawing = { ...drawing, labelled: -1, rem: rem() };
    const ruler = (this.ruler ??= document.createElement("canvas").getContext("2d"));
    const { fontSize, fontFamily } = getComputedStyle(this.text);
    ruler.font = `${fontSize} ${fontFamily}`;
    const measure = (text) => ruler.measureText(text).width;
    const lines = drawing.lines.map((cells, at) => {
      const line = this.text.children[at] ?? element("div", "wb-line");
      patch(line, drawing, cells, measure);
      return line;
    });
    while (this.text.children.length > lines.length) this.text.lastChild.remove();
    this.text.append(...lines.slice(this.text.children.length));
    this.text.classList.toggle("wb-with-ids", Boolean(drawing.showIds));
    this.text.classList.toggle("wb-choosable", Boolean(drawing.choosable));
    this.text.dataset.characters = drawing.characters;
    const legend = drawing.legend && lines.length ? drawLegend(drawing) : new Text();
    if (!legend.isEqualNode(this.foot.firstChild)) this.foot.replaceChildren(legend);
    this.cells = [...this.text.querySelectorAll(".wb-cell[role]")];
    this.stop = this.cells[stop] ?? this.cells.at(-1);
    if (this.stop) this.stop.tabIndex = 0;
    if (hadFocus) this.stop?.focus();
    const cut = this.text.querySelector(".wb-role-scissors");
    if (cut) this.scroller.scrollTop = cut.offsetTop + cut.offsetHeight + 8 - this.scroller.clientHeight;
    this.placeIds();
    // A model's view, which has its own component, shades the cells and sets `bits`.
    this.root.classList.toggle("wb-shaded", Boolean(drawing.question));
    if (drawing.question) document.dispatchEvent(new Event("wb-drawn"));
    else this.bits = {};
  }

  placeIds() {
    const labelled = this.cells.filter((node) => node.cell.label);
    const origin = labelled.length && this.sheet.getBoundingClientRect();
    const labels = labelled.map((node) => {
      const box = [...node.getClientRects()].at(-1) ?? origin;
      const label = element("span", "", node.cell.label);
      label.style.left = `${box.left + box.width / 2 - origin.left}px`;
      label.style.top = `${box.bottom - origin.top}px`;
      return label;
    });
    this.ids.replaceChildren(...labels);
  }

  focused() {
    return this.cells.find((node) => node === document.activeElement);
  }

  // The view is one tab stop, which follows the focus.
  enter(node) {
    if (!node) return;
    this.stop.tabIndex = -1;
    this.stop = node;
    node.tabIndex = 0;
    this.point(node);
  }

  choose(node) {
    if (!node) return;
    document.dispatchEvent(new CustomEvent("wb-chosen", { detail: node.cell.pieces.at(-1) }));
    this.onChoose?.([node.cell.start, node.cell.end]);
  }

  // On a narrow screen the explanation lies below the view, and so out of sight.
  tap(node) {
    this.choose(node);
    const panel = node && this.explainedIn && document.querySelector(`.st-key-${this.explainedIn}`);
    if (panel?.getBoundingClientRect().top < this.root.getBoundingClientRect().bottom) return;
    if (panel) panel.scrollIntoView({ block: "start" });
  }

  press(event, node) {
    if (!node || event.altKey || event.ctrlKey || event.metaKey) return;
    const at = this.cells.indexOf(node);
    const actions = {
      ArrowRight: () => this.cells[at + 1]?.focus(),
      ArrowLeft: () => this.cells[at - 1]?.focus(),
      ArrowDown: () => this.nearest(node, 1)?.focus(),
      ArrowUp: () => this.nearest(node, -1)?.focus(),
      Home: () => this.cells[0].focus(),
      End: () => this.cells.at(-1).focus(),
      Enter: () => this.choose(node),
      " ": () => this.choose(node),
      Escape: () => this.point(null),
    };
    if (!actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
  }

  // The closest cell on the next row down (1) or up (-1).
  nearest(node, direction) {
    const from = node.getClientRects()[0];
    let best = { distance: Infinity };
    for (const other of this.cells) {
      const box = other.getClientRects()[0];
      const rise = (box.top - from.top) * direction;
      const distance = rise * 1000 + Math.abs(box.left + box.right - from.left - from.right);
      if (rise > from.height / 2 && distance < best.distance) best = { other, distance };
    }
    return best.other;
  }

  point(node) {
    for (const other of this.lit) other.classList.remove("wb-lit");
    this.tip.hidden = !node;
    if (!node) return;
    const { pieces } = node.cell;
    const own = new Set(pieces);
    this.lit = this.cells.filter((other) => other.cell.pieces.some((index) => own.has(index)));
    for (const other of this.lit) other.classList.add("wb-lit");

    const rows = pieces.slice(0, MOST_LISTED).map((index) => {
      const [id, role] = this.drawing.pieces[index];
      const entry = element("span", "wb-tip-entry", ...nodesOf(this.drawing.entries[id]));
      const bits = this.bits?.[index]?.toFixed(1);
      const notes = [role !== "text" && role, bits && `${bits} bits`].filter(Boolean);
      const kind = element("span", "wb-tip-note", notes.join(", "));
      return element("div", "wb-tip-row", entry, element("span", "", `id ${id}`), kind);
    });
    if (pieces.length > 1) {
      const cut = pieces.length > MOST_LISTED ? `, the first ${MOST_LISTED} shown` : "";
      rows.unshift(element("div", "wb-tip-title", `${pieces.length} tokens${cut}`));
    }
    this.tip.replaceChildren(...rows);
    this.tip.classList.toggle("wb-crowded", pieces.length > 10);
    const box = node.getBoundingClientRect();
    const origin = this.root.getBoundingClientRect();
    const { offsetWidth: width, offsetHeight: height } = this.tip;
    const left = Math.min(box.left + box.width / 2 - width / 2, origin.right - width);
    const top = box.bottom + height + 16 > innerHeight ? box.top - height - 8 : box.bottom + 8;
    this.tip.style.left = `${Math.max(left - origin.left, 0)}px`;
    this.tip.style.top = `${top - origin.top}px`;
  }
}

export default function ({ parentElement, data, setTriggerValue }) {
  const view = parentElement.querySelector(".wb-view")?.view ?? new View(parentElement);
  const choose = (span) => setTriggerValue("choice", span);
  follow(view.root, JSON.parse(new TextDecoder().decode(data)), (part) => view.update(part, choose));
}
