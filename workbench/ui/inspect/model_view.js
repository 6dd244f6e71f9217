// Shades the token view, and shows the likeliest next tokens. asking.py explains the polling.
const DARKEST_BITS = 16;
const PANEL = `
  <div class="wb-scale"><span>0 bits: expected</span><span>8</span><span>${DARKEST_BITS} or more</span></div>
  <p>A token's <strong>surprise</strong> says how unlikely the model found it: 1 bit is 1 chance in 2,
    and 10 bits is 1 in 1,024. Click a token to see what is likeliest after it.</p>
  <div class="wb-running" hidden><progress aria-label="The model"></progress><span role="status"></span><button></button></div>
  <div></div>`;
const tokenView = () => document.querySelector(".st-key-tokens .wb-view")?.view;

class Panel {
  constructor(parent) {
    this.root = parent.appendChild(document.createElement("div"));
    Object.assign(this.root, { className: "wb-model", innerHTML: PANEL, panel: this });
    [this.running, this.odds] = [...this.root.children].slice(-2);
    this.running.lastChild.onclick = () => this.ask(this.paused ? "resume" : "cancel");
    const listening = new AbortController();
    const on = (name, react) => {
      const heard = (event) => (this.root.isConnected ? react(event.detail) : listening.abort());
      document.addEventListener(name, heard, { signal: listening.signal });
    };
    on("wb-drawn", () => this.follow());
    on("wb-chosen", (token) => {
      this.token = token;
      this.ask();
    });
  }

  follow() {
    const question = tokenView()?.drawing?.question;
    if (question !== this.question) this.token = -1;
    this.question = question;
    this.shade();
    if (question && !this.paused) this.ask();
  }

  // One request at a time. Whatever is asked meanwhile goes with the next.
  async ask(action) {
    this.action ||= action;
    this.due = true;
    if (this.busy) return;
    this.busy = true;
    while (this.due && this.root.isConnected) {
      const { route, ticket } = this.run;
      const query = new URLSearchParams({ ticket, token: this.token, do: this.action ?? "" });
      this.due = this.action = undefined;
      const reply = await fetch(`${location.pathname.replace(/\/$/, "")}/${route}?${query}`)
        .then((response) => response.json())
        .catch(() => ({ paused: "The server does not answer." }));
      if (ticket === this.run.ticket) this.take(reply);
    }
    this.busy = false;
  }

  take(reply) {
    const [bar, stage, button] = this.running.children;
    this.paused = bar.hidden = Boolean(reply.paused);
    this.running.hidden = "question" in reply;
    stage.textContent = reply.paused ?? reply.stage ?? "";
    button.textContent = this.paused ? "Run the model" : "Cancel";
    if (reply.done > 0) bar.value = reply.done;
    else bar.removeAttribute("value");
    this.due = !this.paused && (this.due || "stage" in reply);
    if (this.paused) this.answer = null;
    else if (reply.question && reply.question === this.question) {
      this.answer = { ...reply, pieces: tokenView().drawing.pieces };
    }
    // The server has escaped the user's text.
    this.odds.innerHTML = this.answer?.html ?? "";
    this.shade();
  }

  // While an answer is awaited, the last one still holds for the tokens before the edit.
  shade() {
    const view = tokenView();
    if (!view?.drawing) return;
    const bits = {};
    for (const [index, [id]] of Object.entries(view.drawing.pieces)) {
      if (this.answer?.pieces[index]?.[0] !== id) break;
      bits[index] = this.answer.bits[index];
    }
    view.bits = bits;
    for (const node of view.cells) {
      const most = Math.max(...node.cell.pieces.map((index) => bits[index] ?? 0));
      node.style.setProperty("--surprise", Math.min(most / DARKEST_BITS, 1).toFixed(3));
    }
    const isCurrent = Boolean(this.answer) && this.answer.question === this.question;
    view.text.dataset.shaded = isCurrent ? view.drawing.characters : "";
    this.odds.ariaBusy = String(!isCurrent);
  }
}

export default function ({ parentElement, data }) {
  const run = JSON.parse(new TextDecoder().decode(data));
  const panel = parentElement.querySelector(".wb-model")?.panel ?? new Panel(parentElement);
  if (run.ticket !== panel.run?.ticket) panel.answer = panel.paused = null;
  panel.run = run;
  panel.follow();
}
