// Saves a file that a click has just had made, so that it takes no second click.
export default function ({ parentElement, data }) {
  if (parentElement.saved) return;
  parentElement.saved = true;
  const { name, html } = JSON.parse(new TextDecoder().decode(data));
  const href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
