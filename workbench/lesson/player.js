// The browser side of player.py.
const PAUSE_MS = 1100;
const MS_A_CHARACTER = 22;

function make(tag, variant, text = "") {
  return Object.assign(document.createElement(tag), { className: classes(variant), textContent: text });
}

function classes(variant) {
  return variant.split(" ").filter(Boolean).map((name) => `wb-player-${name}`).join(" ");
}

// Makes `element` show a box, keeping those of its children whose keys remain.
function morph(element, boxes, number, born) {
  if (element.box === boxes[number]) return;
  const [variant, content, , style] = (element.box = boxes[number]);
  element.className = classes(variant);
  element.style.cssText = style;
  if (typeof content === "string") {
    element.textContent = content;
    return;
  }
  const keys = content.map((child, place) => boxes[child][2] || place);
  const kept = new Map();
  for (const node of [...element.childNodes]) {
    if (keys.includes(node.key) && !kept.has(node.key)) kept.set(node.key, node);
    else node.remove();
  }
  content.forEach((child, place) => {
    let node = kept.get(keys[place]);
    kept.delete(keys[place]);
    if (!node) born.push((node = Object.assign(make("div", ""), { key: keys[place] })));
    if (element.children[place] !== node) element.insertBefore(node, element.children[place] ?? null);
    morph(node, boxes, child, born);
  });
}

// What has just been taken or learned travels from the candidate that caused it.
function fly(stage, born) {
  const from = stage.querySelector(".wb-player-now")?.getBoundingClientRect();
  if (!from || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const node of born.filter((each) => each.matches(".wb-player-flies"))) {
    const to = node.getBoundingClientRect();
    const transform = `translate(${from.left - to.left}px, ${from.top - to.top}px) scale(1.3)`;
    node.animate([{ transform }, { transform: "none" }], { duration: 750, easing: "ease-in-out" });
  }
}

function startPlayer(root, openingChapter) {
  const animation = JSON.parse(root.firstChild.textContent);
  const [back, play, step] = ["Previous", "Play", "Step"].map((name) => make("button", name.toLowerCase(), name));
  const scrubber = Object.assign(make("input", "scrubber"), { type: "range", min: 0 });
  scrubber.setAttribute("aria-label", "Frame");
  const [controls, chapters, place, narration, stage] = ["controls", "chapters", "place", "narration", ""]
    .map((variant) => make("div", variant));
  narration.setAttribute("aria-live", "polite");
  controls.title = "Keys: ← and → step, space plays and pauses, Home and End jump";
  controls.append(back, play, step, scrubber, place, chapters);
  controls.dataset.unsaved = "";
  root.replaceChildren(controls, narration, stage);

  let at = 0, timer = null;
  const last = () => animation.keyframes.length - 1;

  function show(keyframe) {
    at = Math.max(0, Math.min(keyframe, last()));
    const [chapter, words, picture] = animation.keyframes[at];
    const born = [];
    morph(stage, animation.boxes, picture, born);
    narration.replaceChildren(...words.map((text, i) => (i % 2 ? make("bdi", "piece", text) : text)));
    for (const list of stage.querySelectorAll(".wb-player-words, .wb-player-entries")) {
      const lit = list.querySelector(".wb-player-lit");
      if (lit) list.scrollTop = lit.offsetTop - list.clientHeight / 2;
    }
    fly(stage, born);
    scrubber.value = at;
    scrubber.setAttribute("aria-valuetext", `${at + 1} of ${last() + 1}, ${chapter}`);
    place.textContent = `${at + 1} / ${last() + 1}`;
    // Not `disabled`, which would drop the keyboard's focus.
    back.setAttribute("aria-disabled", at === 0);
    step.setAttribute("aria-disabled", at === last());
    for (const each of chapters.children) each.setAttribute("aria-current", each.textContent === chapter);
  }

  function pause() {
    clearTimeout(timer);
    timer = null;
    play.textContent = "Play";
  }

  function run(keyframe) {
    show(keyframe);
    if (at === last() || !root.isConnected) return pause();
    play.textContent = "Pause";
    timer = setTimeout(() => run(at + 1), PAUSE_MS + MS_A_CHARACTER * narration.textContent.length);
  }

  function go(keyframe) {
    pause();
    show(keyframe);
  }

  back.onclick = () => go(at - 1);
  step.onclick = () => go(at + 1);
  play.onclick = () => (timer ? pause() : run(at === last() ? 0 : at + 1));
  scrubber.oninput = () => go(Number(scrubber.value));
  root.onkeydown = (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const keyframe = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last() }[event.key];
    if (keyframe !== undefined) go(keyframe);
    else if (event.key === " " && !event.target.matches("button")) play.click();
    else return;
    event.preventDefault();
    event.stopPropagation();
  };

  scrubber.max = last();
  const titles = animation.keyframes.map(([title]) => title);
  chapters.replaceChildren(...[...new Set(titles)].filter(Boolean).map((title) =>
    Object.assign(make("button", "chapter", title), { onclick: () => go(titles.indexOf(title)) })));
  go(titles.indexOf(openingChapter));
  // On paper, an animation that nobody has moved shows a frame at which there is more to see.
  root.onprint = (printing) => {
    if (printing ? (root.untouched = at === 0) : root.untouched) go(printing ? Math.min(6, last()) : 0);
  };
}

function startPlayers(within, openingChapter) {
  within.querySelectorAll(".wb-player").forEach((root) => startPlayer(root, openingChapter));
}
