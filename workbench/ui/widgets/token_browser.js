// The browser side of token_browser.py. Only the card is markup, and Python has escaped that.
const PAUSE_MS = 400;

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const figure = (number) => number.toLocaleString("en");
const total = (roles) => Object.values(roles).reduce((a, b) => a + b, 0);
const tint = (role) => `tb-role-${role.replace(" ", "-")}`;
// Token browsers have a socket of their own. Its replies come in the order of the messages.
let socket;

function openSocket(name) {
  if (!socket || socket.readyState === WebSocket.CLOSED) {
    const address = `${location.host}${location.pathname.replace(/\/$/, "")}/${name}`;
    const pending = [];
    socket = Object.assign(new WebSocket(`${location.protocol.replace("http", "ws")}//${address}`), { pending });
    socket.onmessage = ({ data }) => pending.shift()(JSON.parse(data));
    socket.onclose = () => pending.splice(0).forEach((onReply) => onReply(null));
  }
  return socket.readyState === WebSocket.OPEN;
}

class Browser {
  constructor(parent, run) {
    Object.assign(this, { query: run.query, ticked: new Set(run.ticked), serial: 0, filters: [] });
    const search = make("input", {
      type: "search", value: run.query.search, ariaLabel: "Search the tokens", spellcheck: false, autocapitalize: "off",
      placeholder: "Search by text or id. A space counts: “ king”",
      oninput: () => this.change({ search: search.value.toWellFormed() }),
      // What follows may be a click that leaves the page.
      onchange: () => this.report(),
    });
    const regex = make("input", { type: "checkbox", checked: run.query.regex, onchange: () => this.change({ regex: regex.checked }, 0) });
    this.order = make("select", { ariaLabel: "Sort by", onchange: () => this.change({ order: this.order.value }, 0) });
    const views = Object.entries(run.views).map(([view, title]) => this.filter({ view }, {}, title));
    const turn = (label, step) => make("button", { onclick: () => this.change({ page: this.list.page + step }, 0) }, label);
    Object.assign(this, {
      said: make("p", { className: "tb-said", role: "status" }),
      table: make("table", {}),
      count: make("span", {}),
      turns: [turn("Previous", -1), turn("Next", 1)],
      card: make("div", { className: "tb-card", role: "region", ariaLabel: "The chosen token", tabIndex: 0 }),
    });
    const list = make("div", { className: "tb-list" },
      make("div", { className: "tb-row" }, search, make("label", {}, regex, " Regular expression"), this.order),
      make("div", { className: "tb-row" }, ...views),
      this.said,
      make("div", { className: "tb-rows" }, this.table),
      make("div", { className: "tb-row" }, ...this.turns, this.count));
    this.node = make("div", { className: "wb-browser", browser: this }, this.picture(run), list, this.card);
    parent.append(this.node);
  }

  // A button that sets these parts of the query, or clears them if they are set.
  filter(parts, properties, ...children) {
    const isOn = () => Object.entries(parts).every(([name, value]) => this.query[name] === value);
    const cleared = Object.fromEntries(Object.keys(parts).map((name) => [name, name === "view" ? "all" : ""]));
    const button = make("button", { ...properties, isOn, onclick: () => this.change(isOn() ? cleared : parts, 0) }, ...children);
    this.filters.push(button);
    return button;
  }

  picture({ picture, roles }) {
    const all = picture.reduce((sum, [, counts]) => sum + total(counts), 0);
    const named = (script) => (script === "None" ? "No script" : script);
    const columns = picture.map(([script, counts]) => {
      const cells = Object.keys(roles).filter((role) => counts[role]).map((role) => {
        const title = `${named(script)}, ${role}: ${figure(counts[role])}`;
        const label = total(counts) > 0.006 * named(script).length * all && counts[role] === Math.max(...Object.values(counts)) ? named(script) : "";
        // The buttons below do the same from the keyboard.
        return this.filter({ script, role }, { className: tint(role), title, ariaLabel: title, tabIndex: -1, style: `flex:${counts[role]}` }, label);
      });
      return make("div", { style: `flex:${total(counts)}` }, ...cells);
    });
    const present = Object.keys(roles).filter((role) => picture.some(([, counts]) => counts[role]));
    const legend = present.map((role) => this.filter({ role }, { title: roles[role] }, make("i", { className: tint(role) }), role));
    const scripts = picture.map(([script, counts]) => this.filter({ script }, {}, `${named(script)} `, make("small", {}, figure(total(counts)))));
    return make("div", { className: "tb-picture" },
      make("div", { className: "tb-mosaic" }, ...columns),
      make("div", { className: "tb-row" }, ...legend, make("small", {}, "Area shows the number of tokens. Click to filter, and again to clear. ␣ is a space.")),
      make("div", { className: "tb-row tb-scripts" }, ...scripts));
  }

  change(parts, pause = PAUSE_MS) {
    this.query = { ...this.query, page: 0, token: -1, ...parts };
    this.ask();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.report(), pause);
  }

  report() {
    clearTimeout(this.timer);
    if (this.node.isConnected) this.send({ query: JSON.stringify(this.query), ticked: [...this.ticked] });
  }

  // One question at a time, so that a slow machine answers several keys together.
  ask() {
    const [name, secret, ticket] = this.run.socket;
    if (this.asking || !openSocket(name)) return;
    const asked = (this.asking = this.query);
    socket.send(JSON.stringify({ secret, ticket, revision: 0, serial: ++this.serial, text: JSON.stringify(asked) }));
    socket.pending.push((parts) => {
      this.asking = null;
      if (parts) this.draw(parts.list, asked);
      if (asked !== this.query) this.ask();
    });
  }

  choose(token) {
    this.query = { ...this.query, token };
    this.report();
  }

  update(run, send) {
    Object.assign(this, { run, send });
    openSocket(run.socket[0]);
    this.order.replaceChildren(new Option("Best match first", ""), ...run.orders.map((name) => new Option(name)));
    this.order.value = run.orders.includes(this.query.order) ? this.query.order : "";
    // A run that drew an older query must not undo the keys pressed since.
    if (Object.entries(run.query).some(([name, value]) => this.query[name] !== value)) return;
    this.draw(run.list, run.query);
    if (run.card === this.shownCard) return;
    this.card.innerHTML = this.shownCard = run.card;
    this.card.scrollTop = 0;
    if (run.link) this.card.querySelector(".rv-tokens").append(make("a", { href: run.link }, "Link to this token"));
    for (const id of this.card.querySelectorAll(".rv-token > small")) {
      const onclick = () => this.choose(Number(id.textContent.replace(/\D/g, "")));
      Object.assign(id.parentNode, { role: "button", tabIndex: 0, onclick, onkeydown: ({ key }) => key === "Enter" && onclick() });
    }
  }

  draw(list, query) {
    const { error, header = [], rows, page = 0, pages = 1 } = (this.list = list);
    for (const button of this.filters) button.ariaPressed = button.isOn();
    this.said.textContent = error ?? list.sentence;
    this.said.className = error ? "tb-said wb-message wb-error" : "tb-said";
    this.count.textContent = error ? "" : list.count + (pages > 1 ? `, page ${figure(page + 1)} of ${figure(pages)}` : "");
    [this.turns[0].disabled, this.turns[1].disabled] = [page === 0, page + 1 === pages];
    // Rows that are the same stay, and so do the focus and the scroll position.
    const shown = JSON.stringify(rows);
    if (shown !== this.shownRows) {
      const head = make("tr", {}, ...header.map((title) => make("th", {}, title)));
      this.table.replaceChildren(head, ...rows.map((row) => this.row(row)));
      this.table.parentNode.scrollTop = 0;
    }
    this.shownRows = shown;
    for (const row of this.table.rows) row.ariaCurrent = row.token === this.run.chosen;
    this.table.dataset.search = query.search;
  }

  row([id, text, ...rest]) {
    const onclick = (event) => {
      event.stopPropagation();
      if (!this.ticked.delete(id)) this.ticked.add(id);
      this.report();
    };
    const tick = this.run.ticked ? make("input", { type: "checkbox", checked: this.ticked.has(id), ariaLabel: `Tick ${id}`, onclick }) : "";
    const cells = rest.map((value) => make("td", {}, typeof value === "number" ? figure(value) : value));
    return make("tr", { token: id, onclick: () => this.choose(id) },
      make("td", {}, tick, ` ${id}`), make("td", {}, make("button", { dir: "auto" }, text || "(empty)")), ...cells);
  }
}

export default function ({ parentElement, data, setStateValue }) {
  const run = JSON.parse(new TextDecoder().decode(data));
  const browser = parentElement.querySelector(".wb-browser")?.browser ?? new Browser(parentElement, run);
  browser.update(run, (place) => setStateValue("place", place));
}
