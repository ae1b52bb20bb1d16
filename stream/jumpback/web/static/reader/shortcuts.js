// The shortcuts on the progress bar: a thumbnail for each, joined by a stem to its place.

const GAP = 8;
const RISE = 18; // from the top of the bar to the cards, as in reader.css
const THUMB = 20;
const THUMBNAIL_PIXELS = 360;

export class Shortcuts {
  #tray = document.getElementById("shortcuts");
  #stems = document.getElementById("stems");
  #bar = document.getElementById("bar");
  #cards = []; // in order of page

  /** `onTake` is called with the page that the student chose. */
  constructor(onTake) {
    this.onTake = onTake;
    new ResizeObserver(() => this.#arrange()).observe(this.#bar);
  }

  get pages() {
    return this.#cards.map(({ page }) => page);
  }

  /** A card that stays is not replaced, so that it cannot vanish under a finger. */
  show(shortcuts, pdf) {
    const old = new Map(this.#cards.map((card) => [card.page, card]));
    const sorted = [...shortcuts].sort((a, b) => a.page - b.page);
    this.#cards = sorted.map(({ page }) => old.get(page) ?? this.#newCard(page, pdf));
    for (const card of old.values()) if (!this.#cards.includes(card)) card.button.remove();
    this.#cards.forEach(({ button }, index) => {
      button.querySelector(".reason").textContent = sorted[index].reason;
      button.querySelector("kbd").textContent = button.ariaKeyShortcuts = index + 1;
      if (!button.isConnected) this.#tray.insertBefore(button, this.#tray.children[index] ?? null);
    });
    this.#arrange();
  }

  #newCard(page, pdf) {
    const button = document.getElementById("shortcut").content.firstElementChild.cloneNode(true);
    button.querySelector("strong").textContent = `Page ${page}`;
    button.addEventListener("click", () => this.onTake(page));
    drawThumbnail(button.querySelector("canvas"), pdf, page).catch(console.warn); // the card works without
    return { page, button };
  }

  // Each card stands over its page, or as near as its neighbours and the edges allow.
  #arrange() {
    const [tray, bar] = [this.#tray.getBoundingClientRect(), this.#bar.getBoundingClientRect()];
    const width = this.#cards[0]?.button.offsetWidth;
    const indent = bar.left - tray.left;
    const pins = this.pages.map((page) => THUMB / 2 + ((page - 1) / (this.#bar.max - 1)) * (bar.width - THUMB));
    const lefts = pins.map((pin) => indent + pin - width / 2);
    for (let i = 0; i < lefts.length; i++) lefts[i] = Math.max(lefts[i], i ? lefts[i - 1] + width + GAP : 0);
    for (let i = lefts.length; i--; ) lefts[i] = Math.min(lefts[i], (lefts[i + 1] ?? tray.width + GAP) - width - GAP);

    const middle = bar.height / 2;
    const stems = this.#cards.map(({ button }, i) => {
      button.style.left = `${lefts[i]}px`;
      const [pin, foot] = [pins[i], lefts[i] + width / 2 - indent];
      const stem = `<path d="M${pin} ${middle} C${pin} ${-RISE / 2} ${foot} ${middle / 2} ${foot} ${-RISE}"/>`;
      return `${stem}<circle cx="${pin}" cy="${middle}" r="7"/>`;
    });
    this.#stems.innerHTML = stems.join(""); // numbers only
  }
}

async function drawThumbnail(canvas, pdf, number) {
  const page = await pdf.getPage(number);
  const viewport = page.getViewport({ scale: THUMBNAIL_PIXELS / page.getViewport({ scale: 1 }).width });
  [canvas.width, canvas.height] = [viewport.width, viewport.height];
  await page.render({ canvas, viewport }).promise;
}
