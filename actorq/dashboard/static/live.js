// Fetches the page again and changes only what differs. Rows and controls are matched by id, so none changes its meaning.
import { Idiomorph } from "./vendor/idiomorph-0.8.0.js";

const INTERVAL = 2000;
const SEARCH_INTERVAL = 50;
const TIMEOUT = 15000;

const toggle = document.getElementById("live");
const staleWarning = document.getElementById("stale");
const content = () => document.getElementById("content");
const parse = (html) => new DOMParser().parseFromString(html, "text/html").getElementById("content");
const isFrozen = () => new URLSearchParams(location.search).has("frozen");
// Why the latest refresh was not shown, if it was not.
let heldBy = "";
// The two clicks of a double click must send the same form.
let submittedAt = -Infinity;

function showStatus() {
  const { refresh, search } = content().dataset;
  const hold = heldBy || (getSelection().isCollapsed ? "" : "text is selected");
  const idle = refresh === "off" || !staleWarning.hidden ? "Not live" : hold ? `Held: ${hold}` : "Live";
  toggle.textContent = search ? "Searching" : isFrozen() ? "Frozen" : idle;
  toggle.ariaPressed = String(toggle.textContent === "Live");
  toggle.disabled = refresh === "off" && !isFrozen();
}

function show(fresh) {
  const focused = document.activeElement;
  const keepsTypedText = (old, next) => old.id && old.id === next.id && old.matches(".typed");
  Idiomorph.morph(content(), fresh, { callbacks: { beforeNodeMorphed: (old, next) => !keepsTypedText(old, next) } });
  if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function reasonToHold(fresh) {
  const ids = (root) => [...root.querySelectorAll("[id]")].map((each) => each.id).join();
  if (!getSelection().isCollapsed) return "text is selected";
  // Otherwise another row's button could slide under the pointer. A finger leaves `:hover` behind where it tapped.
  const isAiming = matchMedia("(hover: hover)").matches && content().querySelector("tr :is(button, .button):hover");
  return isAiming && ids(content()) !== ids(fresh) ? "pointing at a button" : "";
}

async function refresh() {
  const { search } = content().dataset;
  // Without the login that a bookmark's address may hold, which fetch refuses.
  const address = location.origin + (search ?? location.pathname + location.search);
  const response = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT) });
  const fresh = parse(await response.text());
  if (!fresh) throw new Error(`Status ${response.status}`);
  if (performance.now() - submittedAt < INTERVAL || (isFrozen() && !search)) return;
  heldBy = search ? "" : reasonToHold(fresh);
  if (!heldBy) show(fresh);
  saveIfFrozen();
}

// The address says that the page is frozen, and its entry in the history keeps what it showed.
function saveIfFrozen(address = location.href) {
  const frozen = new URL(address).searchParams.has("frozen");
  if (frozen || isFrozen()) history.replaceState(frozen ? { html: content().outerHTML } : null, "", address);
}

function restore() {
  const cameBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (cameBack && history.state?.html) {
    // Its forms may have been sent since, so they take the token of the page that has just been loaded.
    const saved = parse(history.state.html);
    show(parse(history.state.html.replaceAll(saved.dataset.token, content().dataset.token)));
  } else {
    saveIfFrozen();
  }
  const scrolled = sessionStorage.getItem(location.pathname);
  if (scrolled && !cameBack && new URLSearchParams(location.search).has("notice")) scrollTo(0, Number(scrolled));
}

toggle.addEventListener("click", () => {
  const address = new URL(location.href);
  if (isFrozen()) address.searchParams.delete("frozen");
  else address.searchParams.set("frozen", "1");
  saveIfFrozen(address.href);
  showStatus();
});
document.addEventListener("selectionchange", showStatus);
addEventListener("submit", () => (submittedAt = performance.now()));
addEventListener("pagehide", () => sessionStorage.setItem(location.pathname, scrollY));
addEventListener("pageshow", (event) => {
  // After Back, the fields must show this page's filter, and not what was typed to leave it.
  if (event.persisted) for (const form of document.forms) form.reset();
});

restore();
toggle.hidden = false;
while (true) {
  showStatus();
  await new Promise((resolve) => setTimeout(resolve, content().dataset.search ? SEARCH_INTERVAL : INTERVAL));
  const { refresh: mode, search } = content().dataset;
  if (!document.hidden && (search || (mode !== "off" && !isFrozen()))) {
    staleWarning.hidden = await refresh().then(() => true, () => false);
    if (!staleWarning.hidden) await new Promise((resolve) => setTimeout(resolve, search ? INTERVAL : 0));
  }
}
