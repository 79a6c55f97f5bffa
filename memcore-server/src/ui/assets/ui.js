// Every page works without this. It keeps pages up to date, and adds keys and a loading bar.

const POLL_MILLISECONDS = 2000;
const $ = (selector) => document.querySelector(selector);

// What the server last sent for each live region, which opening a <details> does not change.
const stamp = (region) => region.dataset.version ?? region.innerHTML;
const sent = new Map([...document.querySelectorAll("[data-live]")].map((it) => [it.id, stamp(it)]));

function update(region, fresh) {
  if (stamp(fresh) === sent.get(region.id)) return;
  // A button must not move from under the pointer, nor a form be emptied.
  if (region.querySelector("form, textarea")) {
    $("#news").hidden = false;
    return;
  }
  const selection = getSelection();
  if (!selection.isCollapsed && selection.containsNode(region, true)) return;
  const open = [...region.querySelectorAll("details[id][open]")].map((it) => it.id);
  const focused = region.contains(document.activeElement) && document.activeElement.href;
  sent.set(region.id, stamp(fresh));
  region.replaceChildren(...fresh.childNodes);
  for (const id of open) document.getElementById(id)?.setAttribute("open", "");
  [...region.querySelectorAll("a")]
    .find((it) => it.href === focused)
    ?.focus({ preventScroll: true });
}

async function poll() {
  if (!document.hidden) {
    const response = await fetch(document.body.dataset.here).catch(() => null);
    const html = await response?.text().catch(() => null);
    $("#offline").hidden = Boolean(html) && response.status !== 401;
    const page = new DOMParser().parseFromString(html ?? "", "text/html");
    for (const id of sent.keys()) {
      const fresh = page.getElementById(id);
      if (fresh) update(document.getElementById(id), fresh);
    }
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

function step(by) {
  const items = [...document.querySelectorAll("[data-item]")];
  const at = items.findIndex((item) => item.contains(document.activeElement));
  const item = items[Math.max(0, Math.min(items.length - 1, at + by))];
  item?.querySelector("a")?.focus();
  item?.scrollIntoView({ block: "nearest" });
}

const keys = new Map([
  ["/", () => ($("#words") ?? $(".find input")).focus()],
  ["j", () => step(1)],
  ["k", () => step(-1)],
  ["u", () => $("#undo")?.click()],
]);

addEventListener("keydown", (event) => {
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Enter" && hasModifier) event.target.form?.requestSubmit();
  } else if (keys.has(event.key) && !hasModifier) {
    event.preventDefault();
    keys.get(event.key)();
  }
});

const { classList } = document.documentElement;
addEventListener("beforeunload", () => classList.add("leaving"));
addEventListener("pageshow", () => classList.remove("leaving"));

// The second click of a double click would find the concern settled, and report a conflict.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
  if (event.target.matches("[data-close]")) $("#toast").remove();
});

// A reload or a bookmark should not repeat the notice.
if ($("#toast")) history.replaceState(null, "", document.body.dataset.here);

// A page with nothing live but the count of concerns may be costly to make, as a search is.
if (sent.size > 1) setTimeout(poll, POLL_MILLISECONDS);
