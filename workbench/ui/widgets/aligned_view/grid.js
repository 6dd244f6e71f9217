// Draws the grid of grid.py. Every row of a block holds the same columns as plain inline text, so
// the browser joins letters and orders right-to-left text, and does so alike in all of them.
// The user's text only ever goes in as text nodes.

const MEANINGS = {
  escape: "escape: a character spelled out",
  byte: "bytes of a character",
  special: "special token",
  unknown: "unknown: the text is lost",
  dropped: "dropped: in no piece",
  gap: "implied space",
};
const MOST_LISTED = 60;
const LABEL_CHARACTER_WIDTH = 6.2;
const RIGHT_TO_LEFT = /^[^\p{L}]*[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/u;

function make(className, children = [], tag = "span") {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

const written = (runs) =>
  runs.map(([text, isMark]) => {
    const style = text === "␣" ? "wb-space" : text.length > 1 ? "wb-mark wb-named" : "wb-mark";
    return isMark ? make(style, [text === "␣" ? " " : text]) : text;
  });
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const letter = (at) => make("wb-letter", [String.fromCharCode(65 + at)]);
const named = (row) => Object.assign(make("wb-name", [row.name], "bdi"), { title: row.name });

function summary(row, at, rows) {
  const meter = make("wb-meter");
  meter.style.width = `${(100 * row.tokens) / Math.max(1, ...rows.map((each) => each.tokens))}%`;
  const verdict = row.difference ? make("wb-lossy", ["✕ Lossy"]) : make("wb-exact", ["✓ Exact"]);
  verdict.title = "Round trip: whether decoding the ids gives the text back";
  const parts = [
    make("wb-who", [letter(at), named(row)]),
    make("wb-total", [meter, counted(row.tokens, "token")]),
    make(row.unknowns ? "wb-lossy" : "wb-quiet", [`${row.unknowns.toLocaleString("en")} unknown`]),
    verdict,
    make("wb-detail", [[row.difference, row.change].filter(Boolean).join("\n")]),
  ];
  return make("wb-summary-row", parts, "div");
}

function legend(rows) {
  const cells = rows.flatMap((row) => row.cells);
  const key = (style, meaning, sample = ["ab"]) =>
    make("wb-key", [make(`wb-segment wb-closed ${style}`, sample), meaning]);
  const keys = [key("", "all cut alike"), key("wb-differing wb-own-cut", "cuts differ, under a bracket")];
  for (const [role, meaning] of Object.entries(MEANINGS)) {
    const sample = role === "gap" ? written([["␣", true]]) : undefined;
    if (cells.some((cell) => cell[3] === role)) keys.push(key(styleOf(role), meaning, sample));
  }
  if (cells.some((cell) => cell[2].length > 1)) keys.push(make("wb-key", ["×3: three pieces here"]));
  return make("wb-legend", keys, "div");
}

const styleOf = (role) => `wb-is-${role}` + (/escape|byte|unknown/.test(role) ? ` wb-role-${role}` : "");

function labelOf(row, pieces, showIds) {
  if (!showIds) return pieces.length > 1 ? `×${pieces.length}` : "";
  const ids = pieces.map((index) => row.pieces[index][0]);
  return ids.slice(0, 4).join(" ") + (ids.length > 4 ? ` +${ids.length - 4}` : "");
}

// Joined letters are too narrow for a count each, so a run of them shares one.
function inRuns(segments) {
  const parts = [];
  let run;
  for (const segment of segments) {
    if (!segment.classList.contains("wb-joined-segment")) {
      run = null;
      parts.push(segment);
      continue;
    }
    if (!run) parts.push((run = Object.assign(make("wb-word-run"), { pieces: new Set() })));
    run.append(segment);
    for (const index of segment.cell.pieces) run.pieces.add(index);
    if (run.pieces.size > run.children.length) run.dataset.label = `×${run.pieces.size}`;
    delete segment.dataset.label;
  }
  return parts;
}

class AlignedGrid {
  constructor(parent, reveal) {
    this.summary = make("wb-summary", [], "div");
    this.blocks = make("wb-blocks", [], "div");
    this.blocks.role = "listbox";
    this.blocks.ariaLabel = "Pieces of each tokenizer. The arrow keys move between them.";
    this.gauge = make("wb-track wb-gauge", [], "div");
    this.foot = make("", [], "div");
    this.tip = Object.assign(make("wb-tip", [], "div"), { role: "tooltip", hidden: true });
    const parts = [this.summary, this.blocks, this.gauge, this.foot, this.tip];
    this.root = Object.assign(make("wb-view wb-aligned", parts, "div"), { grid: this });
    this.root.dataset.testid = "wb-aligned";
    Object.assign(this, { reveal, segments: [], lit: [] });
    parent.append(this.root);

    const segmentOf = (event) => event.target.closest(".wb-segment[role]");
    this.blocks.onpointerover = (event) => this.point(segmentOf(event));
    this.blocks.onpointerleave = (event) => event.pointerType === "touch" || this.point(null);
    this.blocks.addEventListener("focusin", (event) => this.enter(segmentOf(event)));
    this.blocks.addEventListener("focusout", () => this.point(null));
    this.blocks.onkeydown = (event) => this.press(event, segmentOf(event));
    const refit = () => this.root.clientWidth === this.width || this.draw();
    new ResizeObserver(() => requestAnimationFrame(refit)).observe(this.root);
    document.fonts.ready.then(() => this.draw());
  }

  update({ drawing, reveal }) {
    const signature = JSON.stringify(drawing);
    if (signature !== this.signature) {
      Object.assign(this, drawing, { signature });
      this.columns = drawing.columns.map(([runs, connected, blank, endsLine, disagreement]) => {
        return { runs, connected, blank, endsLine, disagreement };
      });
      this.summary.replaceChildren(...this.rows.map(summary));
      this.foot.replaceChildren(this.columns.length ? legend(this.rows) : "");
      this.root.classList.toggle("wb-numbered", this.showIds);
      this.draw();
    }
    if (reveal > this.reveal) this.root.scrollIntoView({ block: "start" });
    this.reveal = reveal;
  }

  draw() {
    const stop = this.segments.indexOf(this.stop);
    const hadFocus = this.stop === document.activeElement;
    this.point(null);
    this.width = this.root.clientWidth;
    const labels = this.width < 640 ? 28 : 200;
    this.root.style.setProperty("--labels", `${labels}px`);
    this.root.classList.toggle("wb-narrow", this.width < 640);
    this.measure();
    this.tracks = this.rows.map(() => []);
    this.blocks.replaceChildren(...this.wrap(this.width - labels - 40).map((s) => this.block(...s)));
    this.segments = this.tracks.flat();
    this.stop = this.segments[stop] ?? this.segments[0];
    if (this.stop) this.stop.tabIndex = 0;
    if (hadFocus) this.stop?.focus();
  }

  // Find each column's width, and widen those that are too narrow for a label in any row.
  measure() {
    for (const column of this.columns) column.padding = 0;
    this.gauge.replaceChildren(...this.columns.map((column) => this.column(column)));
    this.columns.forEach((column, at) => {
      column.width = this.gauge.children[at].getBoundingClientRect().width;
    });
    this.gauge.replaceChildren();
    for (const row of this.rows) {
      for (const [from, to, pieces] of row.cells) {
        const label = labelOf(row, pieces, this.showIds);
        const last = this.columns[to - 1];
        const room = this.columns.slice(from, to).reduce((sum, { width }) => sum + width, 0);
        const lack = label.length * LABEL_CHARACTER_WIDTH + 4 - room;
        if (!label || lack <= 0 || (last.connected && !this.showIds)) continue;
        last.padding += lack;
        last.width += lack;
      }
    }
  }

  // Each block's columns and direction. It ends before a word if it can, else at a shared cut.
  wrap(room) {
    const cuts = this.rows.map((row) => new Set(row.cells.map(([from]) => from)));
    const blocks = [];
    let direction;
    for (let from = 0, to = 0; from < this.columns.length; from = to) {
      if (!from || this.columns[from - 1].endsLine) direction = this.directionAt(from);
      let used = 0, word = 0, shared = 0;
      do {
        used += this.columns[to++].width;
        const next = this.columns[to];
        if (!next || this.columns[to - 1].endsLine) break;
        if (next.blank) word = to;
        if (cuts.every((own) => own.has(to))) shared = to;
        if (used + next.width > room) {
          to = word || shared || to;
          break;
        }
      } while (true);
      blocks.push([from, to, direction]);
    }
    return blocks;
  }

  directionAt(from) {
    let line = "";
    for (const { runs, endsLine } of this.columns.slice(from)) {
      line += runs.map(([text, isMark]) => (isMark ? "" : text)).join("");
      if (endsLine) break;
    }
    return RIGHT_TO_LEFT.test(line) ? "rtl" : "ltr";
  }

  column({ runs, connected, padding }) {
    const node = make(connected ? "wb-joined" : "", written(runs));
    if (padding) node.style.paddingInlineEnd = `${padding}px`;
    return node;
  }

  block(from, to, dir) {
    const track = (style, nodes) => Object.assign(make(`wb-track ${style}`, nodes, "div"), { dir });
    const brackets = [];
    for (let at = from; at < to; at++) {
      const { disagreement } = this.columns[at];
      if (at === from || disagreement !== this.columns[at - 1].disagreement) {
        brackets.push(make(disagreement < 0 ? "" : "wb-bracket"));
      }
      brackets.at(-1).append(this.column(this.columns[at]));
    }
    const ruler = Object.assign(track("wb-ruler", brackets), { ariaHidden: "true" });
    const rows = this.rows.flatMap((row, at) => {
      const cells = row.cells.filter(([low, high]) => low < to && high > from);
      const segments = cells.map((cell) => this.segment(at, cell, from, to));
      const count = make(row.difference ? "wb-lossy" : "wb-quiet", [
        `${row.difference ? "✕ " : ""}${row.tokens.toLocaleString("en")}`,
      ]);
      const who = Object.assign(make("wb-who", [letter(at), named(row), count]), { ariaHidden: "true" });
      const drawn = track("", this.showIds ? segments : inRuns(segments));
      return [who, Object.assign(drawn, { role: "group", ariaLabel: row.name })];
    });
    return make("wb-block", [ruler, ...rows], "div");
  }

  segment(rowAt, [low, high, pieces, role], from, to) {
    const row = this.rows[rowAt];
    const shown = this.columns.slice(Math.max(low, from), Math.min(high, to));
    const node = make(`wb-segment ${styleOf(role)}`, shown.map((column) => this.column(column)));
    if (role === "gap") return node;
    const disagreement = Math.max(...shown.map((column) => column.disagreement));
    const goesOn = this.columns.slice(high).find((column) => !column.blank)?.disagreement === disagreement;
    node.classList.toggle("wb-differing", disagreement >= 0);
    // A piece may hold a space and the first bytes of the next character, with no cut between them.
    const next = row.cells.find(([start]) => start === high)?.[2] ?? [];
    const closed = high <= to && !next.includes(pieces.at(-1));
    node.classList.toggle("wb-closed", closed);
    node.classList.toggle("wb-own-cut", disagreement >= 0 && goesOn && closed);
    node.classList.toggle("wb-joined-segment", shown.at(-1).connected);
    node.classList.toggle("wb-leftward", RIGHT_TO_LEFT.test(node.textContent));
    const label = high <= to && labelOf(row, pieces, this.showIds);
    if (label) node.dataset.label = label;
    const spoken = pieces.slice(0, MOST_LISTED).map((index) => {
      const [id, kind] = row.pieces[index];
      const entry = row.entries[id].map(([text]) => text).join("");
      return `${entry}, id ${id}${kind === "text" ? "" : `, ${kind}`}`;
    });
    Object.assign(node, { role: "option", tabIndex: -1, ariaLabel: spoken.join("; ") || "dropped" });
    node.cell = { rowAt, low, high, pieces, disagreement };
    this.tracks[rowAt].push(node);
    return node;
  }

  // The view is one tab stop, which follows the focus.
  enter(node) {
    if (!node) return;
    this.stop.tabIndex = -1;
    this.stop = Object.assign(node, { tabIndex: 0 });
    this.point(node);
  }

  press(event, node) {
    if (!node || event.altKey || event.ctrlKey || event.metaKey) return;
    const { rowAt, low, disagreement } = node.cell;
    const own = this.tracks[rowAt];
    const at = own.indexOf(node);
    const level = (step) => this.tracks[rowAt + step]?.find(({ cell }) => cell.high > low);
    const targets = {
      ArrowRight: own[at + 1],
      ArrowLeft: own[at - 1],
      ArrowDown: level(1),
      ArrowUp: level(-1),
      Home: own[0],
      End: own.at(-1),
      Enter: own.slice(at).find(({ cell }) => cell.disagreement > disagreement),
    };
    if (event.key === "Escape") this.point(null);
    if (!(event.key in targets)) return;
    event.preventDefault();
    targets[event.key]?.focus();
  }

  // Outline the same characters in every row, and list the pieces of the one pointed at.
  point(node) {
    for (const other of this.lit) other.classList.remove("wb-lit");
    this.tip.hidden = !node;
    if (!node) return;
    const { rowAt, low, high, pieces } = node.cell;
    const row = this.rows[rowAt];
    this.lit = this.segments.filter(({ cell }) => cell.low < high && cell.high > low);
    for (const other of this.lit) other.classList.add("wb-lit");
    const listed = pieces.slice(0, MOST_LISTED).map((index) => {
      const [id, kind] = row.pieces[index];
      const entry = make("wb-tip-entry", written(row.entries[id]));
      const remark = make("wb-tip-note", [kind === "text" ? "" : kind]);
      return make("wb-tip-row", [entry, make("", [`id ${id}`]), remark]);
    });
    const cut = pieces.length > MOST_LISTED ? `, the first ${MOST_LISTED} shown` : "";
    const what = pieces.length ? counted(pieces.length, "piece") + cut : "dropped";
    this.tip.replaceChildren(make("wb-tip-title", [named(row), `: ${what}`]), ...listed);
    this.tip.classList.toggle("wb-crowded", pieces.length > 10);
    // Clear of the whole block, so that it hides none of the rows being compared.
    const block = node.closest(".wb-block").getBoundingClientRect();
    const origin = this.root.getBoundingClientRect();
    const fits = block.bottom + this.tip.offsetHeight < innerHeight;
    const left = Math.min(node.getBoundingClientRect().left, origin.right - this.tip.offsetWidth);
    this.tip.style.left = `${Math.max(left - origin.left, 0)}px`;
    this.tip.style.top = `${(fits ? block.bottom : block.top - this.tip.offsetHeight) - origin.top}px`;
  }
}

export default function ({ parentElement, data }) {
  const given = JSON.parse(new TextDecoder().decode(data));
  const drawn = parentElement.querySelector(".wb-aligned")?.grid;
  (drawn ?? new AlignedGrid(parentElement, given.reveal)).update(given);
}
