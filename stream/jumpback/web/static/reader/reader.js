// The reader page: joins PDF.js, the Jumpback client and the progress bar.

import { Jumpback } from "../client.js";
import { Shortcuts } from "./shortcuts.js";
import { createViewer } from "./viewer.js";

const LINGER_MS = 6_000; // shortcuts cover part of the page, so they go unless they are in use
const REACTION_MS = 300;
const DRAG_PIXELS = 6;
const SWIPE_PIXELS = 60;

const $ = (id) => document.getElementById(id);
const bar = $("bar");

function notify(text) {
  $("notice").textContent = text;
  $("notice").hidden = !text;
}

// A platform links to `#token=…`, which browsers keep from servers. A demo's gateway admits guests.
async function findToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) {
    sessionStorage.setItem("jumpback.token", given);
    history.replaceState(null, "", location.pathname); // so that a copied address is not a copied login
  }
  const known = sessionStorage.getItem("jumpback.token");
  if (known) return known;
  const response = await fetch("../v1/guests", { method: "POST" });
  return response.ok ? (await response.json()).token : null;
}

addEventListener("hashchange", () => location.reload());
const token = await findToken();
const { viewer, load, display } = await createViewer($("pages")).catch((error) => {
  notify("PDF.js did not load. On the gateway's machine, run `python -m jumpback.web.vendor`, then reload.");
  console.error(error);
  return new Promise(() => {}); // there is nothing more to do
});

const shortcuts = new Shortcuts(take);
let jumpback = null;
let offer = null; // the latest recommendation, while it is shown
let askedAt = null; // when the bar was touched, while the student is using it
let home = null; // where the student was before taking a shortcut
let timer;

async function read(source, title, material) {
  let pdf;
  try {
    pdf = await load(source);
  } catch (error) {
    return notify(`${title} could not be opened: ${error.message}`);
  }
  notify(token ? "" : "Shortcuts need a token. Add #token=… to this address; `jumpback token STUDENT` prints one.");
  jumpback?.close();
  home = null;
  withdraw();
  display(pdf);
  document.title = $("title").textContent = title;
  // The same file has the same fingerprint for every student, so a class shares its shortcuts.
  if (token) connect(material ?? `pdf-${pdf.fingerprints[0]}`);
  else $("connection").textContent = "Not signed in";
}

function connect(material) {
  jumpback = new Jumpback({ token, material }).attach(viewer);
  jumpback.addEventListener("recommendation", ({ detail }) => {
    offer = detail;
    refresh();
    linger();
  });
  jumpback.addEventListener("connection", ({ detail: live }) => {
    $("connection").textContent = live ? "Connected" : "Reconnecting…";
    $("connection").classList.toggle("live", live);
  });
  jumpback.addEventListener("error", ({ detail }) => {
    if (detail.status === 401) notify(`Shortcuts are off: ${detail.message}. Open this page with a new one.`);
  });
}

function refresh() {
  const [page, pages] = [viewer.currentPageNumber, viewer.pagesCount];
  Object.assign(bar, { max: pages, value: page, ariaValueText: `Page ${page} of ${pages}` });
  bar.style.setProperty("--read", `${(100 * (page - 1)) / (pages - 1 || 1)}%`);
  $("position").textContent = pages ? bar.ariaValueText : "";
  $("previous").disabled = page === 1;
  $("next").disabled = page === pages;
  $("return").hidden = home === null;
  $("return").textContent = `Return to page ${home}`;
  $("hint").textContent = offer?.page === 1 ? "No page comes before this one" : "Touch the bar to see ways back";
  const useful = (offer?.shortcuts ?? []).filter((shortcut) => shortcut.page !== page && shortcut.page <= pages);
  shortcuts.show(useful, viewer.pdfDocument);
  $("hint").hidden = home !== null || useful.length > 0;
}

function ask() {
  askedAt ??= performance.now();
  jumpback?.seek();
  linger();
}

function linger() {
  clearTimeout(timer);
  timer = setTimeout(() => {
    const pointed = matchMedia("(hover: hover)").matches && document.querySelector("#bar:hover, .shortcut:hover");
    if (pointed || document.querySelector("#bar:focus-visible, .shortcut:focus")) return linger();
    withdraw();
  }, LINGER_MS);
}

function withdraw() {
  offer = askedAt = null;
  jumpback?.dismiss();
  refresh();
}

function take(page) {
  const hadFocus = document.activeElement.matches(".shortcut");
  home ??= offer.page ?? viewer.currentPageNumber;
  withdraw();
  jumpback.take(page);
  if (hadFocus) $("return").focus();
}

function goHome() {
  if (home !== null) viewer.currentPageNumber = home;
}

viewer.eventBus.on("pagesinit", refresh);
viewer.eventBus.on("pagechanging", ({ pageNumber }) => {
  if (home !== null && pageNumber >= home) home = null;
  if (offer && pageNumber >= offer.page) withdraw();
  else refresh();
});

// The first touch of the bar only asks: it must not lose the student's place. A drag or another touch moves.
let resting = null;
bar.addEventListener("pointerenter", ({ pointerType }) => pointerType === "mouse" && ask());
bar.addEventListener("focus", () => bar.matches(":focus-visible") && ask());
bar.addEventListener("pointerdown", ({ clientX }) => {
  resting = askedAt === null || performance.now() - askedAt < REACTION_MS ? clientX : null;
  if (askedAt === null) ask();
});
bar.addEventListener("pointermove", ({ clientX }) => {
  if (Math.abs(clientX - resting) > DRAG_PIXELS) resting = null;
});
bar.addEventListener("keydown", () => (resting = null));
bar.addEventListener("blur", () => (resting = null));
bar.addEventListener("input", () => {
  if (resting === null) viewer.currentPageNumber = bar.valueAsNumber;
  else bar.value = viewer.currentPageNumber;
});

const previous = () => viewer.previousPage();
const next = () => viewer.nextPage();
const KEYS = { ArrowLeft: previous, PageUp: previous, ArrowRight: next, PageDown: next, s: ask, r: goHome, Escape: withdraw };

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("#pages :is(input, textarea, select)")) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const chosen = shortcuts.pages[Number(key) - 1];
  const action = chosen ? () => take(chosen) : KEYS[key];
  if (!action) return;
  event.preventDefault();
  action();
});

let touched = null;
$("pages").addEventListener("pointerdown", withdraw);
$("pages").addEventListener("touchstart", ({ touches }) => (touched = touches.length === 1 ? touches[0] : null));
$("pages").addEventListener("touchend", ({ changedTouches: [end] }) => {
  if (!touched || visualViewport.scale > 1) return; // zoomed in, a swipe pans
  const [across, down] = [end.clientX - touched.clientX, end.clientY - touched.clientY];
  if (Math.abs(across) > Math.max(SWIPE_PIXELS, Math.abs(down))) (across > 0 ? previous : next)();
});

$("previous").addEventListener("click", previous);
$("next").addEventListener("click", next);
$("return").addEventListener("click", goHome);
$("choose").addEventListener("click", () => $("file").click());
$("file").addEventListener("change", async ({ target }) => {
  const [file] = target.files;
  if (file) await read({ data: await file.arrayBuffer() }, file.name);
  target.value = "";
});

await read({ url: "sample.pdf" }, "Chance and evidence", "sample");
