// The browser side of a step's picture. Python has escaped the user's text in it.
async function askTheModel(place, action = "") {
  while (place.isConnected) {
    const reply = await fetch(`${location.pathname.replace(/\/$/, "")}/${place.dataset.asks}&do=${action}`)
      .then((response) => response.json())
      .catch(() => ({ paused: "The server does not answer." }));
    action = "";
    if (reply.question === place.dataset.question) return place.isConnected && (place.outerHTML = reply.html);
    place.textContent = reply.paused ? `${reply.paused} ` : "Asking a model for its odds…";
    if (reply.paused) {
      const onclick = () => askTheModel(place, "resume");
      return place.append(Object.assign(document.createElement("button"), { textContent: "Run the model", onclick }));
    }
    await new Promise((done) => setTimeout(done, 100));
  }
}

export default function ({ parentElement, data }) {
  const { html, turn } = JSON.parse(new TextDecoder().decode(data));
  let node = parentElement.querySelector(".wb-lesson");
  node ??= parentElement.appendChild(Object.assign(document.createElement("div"), { className: "wb-lesson" }));
  if (node.html === html && node.turn === turn) return;
  // After a change of settings, the learner stays in the chapter that they were watching.
  const chapter = node.turn === turn ? node.querySelector("[aria-current=true]")?.textContent : undefined;
  Object.assign(node, { html, turn, innerHTML: html });
  startPlayers(node, chapter);
  startGuesses(node);
  node.querySelectorAll("[data-asks]").forEach((place) => askTheModel(place));
}
