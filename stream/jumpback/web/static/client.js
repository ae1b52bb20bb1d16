// Jumpback's browser client: sends what a student does in one material, and receives the ways back.
//
//   const jumpback = new Jumpback({ token, material: "info-03" }).attach(pdfViewer);
//   jumpback.addEventListener("recommendation", ({ detail }) => show(detail.shortcuts));
//   progressBar.addEventListener("pointerdown", () => jumpback.seek());

const MAX_BATCH = 100; // the worker knows a student's last 128 ids, so a batch sent twice counts once
const GLANCE_MS = 2_000; // flips closer together than this are one search, which gets one answer
const ANSWER_MS = 10_000; // a later answer would only distract
const REQUEST_MS = 15_000;
const SILENCE_MS = 40_000; // the gateway sends a heartbeat every 15 s

/** Dispatches `recommendation`, `connection` (true or false) and `error`, each with a `detail`. */
export class Jumpback extends EventTarget {
  #gateway;
  #material;
  #renewToken;
  #renewal = null; // shared, so that the sender and the listener do not each fetch a token
  #token = null;
  #student = null;
  #session = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
  #count = 0;
  #unconfirmed = [];
  #sending = false;
  #page = null;
  #pages;
  #flipped = 0;
  #wanted = 0; // answers to events numbered below this are out of date
  #waitingSince = 0;
  #viewer = null;
  #via;
  #stream = null;
  #life = new AbortController();

  /** `token` is the student's JWT, or a function that fetches one and is called again when it expires. */
  constructor({ token, material, gateway = new URL(".", import.meta.url) }) {
    super();
    if (!token || !(material || material === 0)) throw new TypeError("Jumpback needs a token and a material");
    this.#gateway = String(gateway).replace(/\/$/, "");
    this.#material = material;
    this.#renewToken = typeof token === "function" ? token : () => token;

    const { signal } = this.#life;
    addEventListener("pagehide", this.#leave);
    addEventListener("pageshow", (shown) => shown.persisted && this.#page && this.open(this.#page), { signal });
    document.addEventListener("visibilitychange", () => this.#listenWhileVisible(), { signal });
    this.#listenWhileVisible();
  }

  /** Report the flips of a PDF.js `PDFViewer`, whether or not its document has loaded yet. */
  attach(viewer) {
    const { signal } = this.#life;
    const open = () => this.open(viewer.currentPageNumber, viewer.pagesCount);
    this.#viewer = viewer;
    viewer.eventBus.on("pagesinit", open, { signal });
    viewer.eventBus.on("pagechanging", ({ pageNumber }) => this.flip(pageNumber, this.#via), { signal });
    if (viewer.getPageView(0)) open();
    return this;
  }

  open(page, pages = this.#pages) {
    [this.#page, this.#pages] = [page, pages];
    this.#send("open");
    this.dismiss();
  }

  flip(to, via) {
    if (this.#page === null || to === this.#page) return;
    const beginsSearch = to < this.#page && Date.now() - this.#flipped >= GLANCE_MS;
    this.#send("flip", { to, via });
    [this.#page, this.#flipped] = [to, Date.now()];
    if (via) this.dismiss();
    else if (beginsSearch) this.#await();
  }

  /** Go to a shortcut's page. The flip is marked, so that the model knows it for its own advice. */
  take(page) {
    if (!this.#viewer) return this.flip(page, "shortcut");
    this.#via = "shortcut";
    this.#viewer.currentPageNumber = page;
    this.#via = undefined;
  }

  /** The student touched the progress bar: ask for the ways back. */
  seek() {
    this.#send("seek");
    this.#await();
  }

  /** The student made a marker, memo or bookmark. */
  mark() {
    this.#send("mark");
  }

  /** Ignore the answers to everything so far. */
  dismiss() {
    [this.#wanted, this.#waitingSince] = [this.#count + 1, 0];
  }

  /** End the session, as before showing another material. What is unsent still goes out. */
  close() {
    this.#send("close");
    this.#life.abort();
    this.#stream?.abort();
  }

  #await() {
    [this.#wanted, this.#waitingSince] = [this.#count, Date.now()];
  }

  #record(action, fields) {
    const where = { material: this.#material, session: this.#session, page: this.#page, pages: this.#pages };
    const id = `${this.#session}-${++this.#count}`;
    this.#unconfirmed.push({ ...where, action, ...fields, id, time: Date.now() });
  }

  #send(action, fields) {
    if (this.#life.signal.aborted) return;
    this.#record(action, fields);
    if (!this.#sending) this.#drain();
  }

  // One request at a time keeps the order; what happens meanwhile becomes the next batch.
  async #drain() {
    this.#sending = true;
    for (let failures = 0; this.#unconfirmed.length; ) {
      try {
        const token = await this.#authorize();
        const batch = this.#unconfirmed.slice(0, MAX_BATCH);
        await this.#check(await this.#post(token, batch, { signal: AbortSignal.timeout(REQUEST_MS) }));
        this.#unconfirmed.splice(0, batch.length);
        failures = 0;
      } catch (error) {
        this.#emit("error", error);
        // Only an event that the gateway names is beyond help: a proxy's 403 says nothing about it.
        if (error instanceof Refusal && error.index !== null) this.#unconfirmed.splice(error.index, 1);
        else await pause(failures++, error.retryAfter);
      }
    }
    this.#sending = false;
    if (this.#life.signal.aborted) removeEventListener("pagehide", this.#leave); // closed, and all is sent
  }

  // The page is going and cannot wait its turn, so this request repeats the one in flight.
  #leave = () => {
    if (!this.#life.signal.aborted) this.#record("close");
    this.#stream?.abort();
    if (!this.#student) return;
    this.#post(this.#token, this.#unconfirmed.slice(0, MAX_BATCH), { keepalive: true }).catch(() => {});
  };

  #post(token, events, options) {
    return fetch(`${this.#gateway}/v1/events`, {
      method: "POST",
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: JSON.stringify(events.map((event) => ({ student: this.#student, ...event }))),
      ...options,
    });
  }

  // Over HTTP/1.1 a browser allows six connections to a host, which six idle tabs would use up.
  async #listenWhileVisible() {
    this.#stream?.abort();
    if (document.hidden) return;
    const { signal } = (this.#stream = new AbortController());
    for (let failures = 0; !signal.aborted; await pause(failures++)) {
      try {
        await this.#listen(signal, () => (failures = 0));
      } catch (error) {
        if (!signal.aborted) this.#emit("error", error);
      }
      if (!signal.aborted) this.#emit("connection", false);
    }
  }

  // EventSource cannot send a header, and a token in the address would end up in proxies' logs.
  async #listen(signal, onConnected) {
    const attempt = new AbortController();
    const giveUp = () => attempt.abort();
    let watchdog = setTimeout(giveUp, SILENCE_MS);
    signal.addEventListener("abort", giveUp, { signal: attempt.signal });
    try {
      const headers = { Authorization: `Bearer ${await this.#authorize()}` };
      const response = await fetch(`${this.#gateway}/v1/recommendations`, { headers, signal: attempt.signal });
      await this.#check(response);
      for await (const line of lines(response.body)) {
        clearTimeout(watchdog);
        watchdog = setTimeout(giveUp, SILENCE_MS);
        if (line.startsWith("data:")) this.#receive(JSON.parse(line.slice(5)));
        if (line !== ": connected") continue;
        onConnected();
        // The answer may have gone by while nobody was listening.
        if (Date.now() - this.#waitingSince < ANSWER_MS) this.seek();
        this.#emit("connection", true);
      }
    } finally {
      clearTimeout(watchdog);
      giveUp();
    }
  }

  #receive(answer) {
    const [session, number] = String(answer.event_id).split("-");
    if (session !== this.#session || Number(number) < this.#wanted) return;
    if (Date.now() - Date.parse(answer.time) > ANSWER_MS) return;
    [this.#wanted, this.#waitingSince] = [Number(number) + 1, 0];
    this.#emit("recommendation", answer);
  }

  async #authorize() {
    try {
      this.#token = await (this.#renewal ??= this.#renewToken());
      this.#student ??= subject(this.#token);
      return this.#token;
    } catch (error) {
      this.#renewal = null;
      throw error;
    }
  }

  async #check(response) {
    if (response.ok) return;
    const { status } = response;
    if (status === 401) this.#renewal = null;
    const { detail = `the gateway answered ${status}` } = await response.json().catch(() => ({}));
    throw new Refusal(detail, response);
  }

  #emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}

class Refusal extends Error {
  constructor(detail, { status, headers }) {
    super(detail);
    const named = /^event (\d+):/.exec(detail);
    this.status = status;
    this.index = named && Number(named[1]);
    this.retryAfter = Number(headers.get("Retry-After"));
  }
}

function subject(token) {
  // A 64-bit id does not fit a JavaScript number, and rounded it would be another student's.
  const keepDigits = (_, value, parsed) => (typeof value === "number" ? (parsed?.source ?? value) : value);
  try {
    const claims = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    const json = new TextDecoder().decode(Uint8Array.from(claims, (byte) => byte.charCodeAt(0)));
    return JSON.parse(json, keepDigits).sub;
  } catch {
    throw Object.assign(new Error("the token is not a JWT"), { status: 401 });
  }
}

async function* lines(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const parts = (rest + chunk.value).split("\n");
    rest = parts.pop();
    yield* parts;
  }
}

// Random, so that a lecture hall does not come back all in the same instant.
function pause(failures, atLeastSeconds = 0) {
  const backoff = Math.min(500 * 2 ** failures, 10_000) * (0.5 + Math.random() / 2);
  return new Promise((resolve) => setTimeout(resolve, (atLeastSeconds || 0) * 1000 + backoff));
}
