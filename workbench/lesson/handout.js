// The handout's own behaviour. Every version of every picture is already in the page.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
startPlayers(document);
startGuesses(document);

for (const section of all("section")) {
  const groups = all(".wb-choice", section).map((group) => all("button", group));
  for (const buttons of groups) for (const button of buttons) button.onclick = () => {
    buttons.forEach((each) => each.setAttribute("aria-pressed", each === button));
    const picked = groups.map((group) => group.findIndex((each) => each.matches("[aria-pressed=true]"))).join(" ");
    for (const version of all("[data-version]", section)) version.hidden = version.dataset.version !== picked;
  };
}

document.querySelector("nav input").onchange = ({ target }) => {
  all(".wb-asked").forEach((asked) => (asked.open = target.checked));
  all(".wb-guess").forEach((board) => (target.checked ? board.reveal() : board.reset()));
};

for (const name of ["beforeprint", "afterprint"]) {
  addEventListener(name, () => all(".wb-player").forEach((root) => root.onprint(name === "beforeprint")));
}

function showOneOrAll() {
  const wanted = location.hash.slice(1) || new URLSearchParams(location.search).get("step");
  const alone = all("section").find((section) => section.dataset.stepName === wanted);
  all("section, header").forEach((part) => (part.hidden = Boolean(alone) && part !== alone));
  document.body.classList.toggle("wb-alone", Boolean(alone));
  document.querySelector(".wb-whole").hidden = !alone || window !== top || Boolean(location.search);
  if (alone) scrollTo(0, 0);
}
addEventListener("hashchange", showOneOrAll);
showOneOrAll();
