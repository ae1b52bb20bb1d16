// PDF.js, set up to show one whole page at a time with nothing from the network.

const PDFJS = new URL("../vendor/pdfjs-dist/", import.meta.url).href;

/** Rejects if PDF.js is not installed. */
export async function createViewer(container) {
  const pdfjs = await import(`${PDFJS}legacy/build/pdf.min.mjs`);
  const { EventBus, LinkTarget, PDFLinkService, PDFSinglePageViewer } = await import(
    `${PDFJS}legacy/web/pdf_viewer.mjs`
  );
  pdfjs.GlobalWorkerOptions.workerSrc = `${PDFJS}legacy/build/pdf.worker.min.mjs`;

  const eventBus = new EventBus();
  const linkService = new PDFLinkService({ eventBus, externalLinkTarget: LinkTarget.BLANK, ignoreDestinationZoom: true });
  const viewer = new PDFSinglePageViewer({ container, eventBus, linkService, removePageBorders: true });
  linkService.setViewer(viewer);

  const fit = () => viewer.getPageView(0) && (viewer.currentScaleValue = "page-fit");
  eventBus.on("pagesinit", fit);
  eventBus.on("pagerendered", fit); // pages may differ in size
  new ResizeObserver(fit).observe(container.parentElement);

  const load = (source) =>
    pdfjs.getDocument({
      ...source,
      cMapUrl: `${PDFJS}cmaps/`,
      iccUrl: `${PDFJS}iccs/`,
      standardFontDataUrl: `${PDFJS}standard_fonts/`,
      wasmUrl: `${PDFJS}wasm/`,
    }).promise;

  const display = (pdf) => {
    const previous = viewer.pdfDocument;
    viewer.setDocument(pdf);
    linkService.setDocument(pdf);
    previous?.loadingTask.destroy();
  };

  return { viewer, load, display };
}
