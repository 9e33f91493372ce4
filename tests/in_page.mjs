// What the tests run within a page. chromium.py passes these on by name.

// A timer that is set in an animation frame fires once that frame has been painted.
export function watchFirstPaint() {
  new MutationObserver(() => {
    if (document.body?.getAttribute("aria-busy") === "false")
      requestAnimationFrame(() => setTimeout(() => (window.paintedAt ??= performance.now())));
  }).observe(document, { subtree: true, attributeFilter: ["aria-busy"] });
}

// From the click until the graph is painted, and until the strip and the tables are too. It clicks as a frame
// begins, so that no wait for the next one counts.
export function zoom(x, y, done) {
  const canvas = document.getElementById("flame-canvas");
  const frame = () => new Promise(requestAnimationFrame),
    task = () => new Promise((then) => setTimeout(then));
  frame().then(async () => {
    const start = performance.now();
    canvas.dispatchEvent(new MouseEvent("click", { clientX: x, clientY: y }));
    await task();
    const graph = performance.now() - start;
    while (document.body.getAttribute("aria-busy") === "true")
      await frame().then(task).then(frame).then(task);
    done([graph, performance.now() - start]);
  });
}

// What is written on the boxes.
export function bokehNames() {
  const [view] = Bokeh.index.query((each) => each.model.name === "cuflame-names");
  return [...view.glyph.text];
}

// The flame graph's boxes, and where on the screen each one's middle is.
export function bokehBoxes() {
  const isFlame = (view) => view.model.renderers?.[0]?.data_source?.data.line_number;
  const view = window.Bokeh && [...Bokeh.index.query(isFlame)][0];
  if (!view) return [];
  const data = view.model.renderers[0].data_source.data,
    corner = view.el.getBoundingClientRect();
  return [...data.name].map((name, i) => ({
    name,
    file: data.filename[i],
    line: data.line_number[i],
    left: data.left[i],
    right: data.right[i],
    level: data.bottom[i],
    colour: data.color[i],
    x: corner.left + view.frame.x_scale.compute((data.left[i] + data.right[i]) / 2),
    y: corner.top + view.frame.y_scale.compute(data.bottom[i] + 0.5),
  }));
}

// Bokeh keeps its elements in shadow roots.
export function findDeep(selector) {
  const find = (root) =>
    [...root.querySelectorAll("*")].flatMap((element) => [
      ...(element.matches(selector) ? [element] : []),
      ...(element.shadowRoot ? find(element.shadowRoot) : []),
    ]);
  return find(document);
}

export function attempts(url, delta, done) {
  const script = Object.assign(document.createElement("script"), { src: `${url}/v1/export?format=json` });
  const tried = (request) =>
    request.then(
      () => "let",
      () => "refused",
    );
  Promise.all([
    tried(fetch(`${url}/v1/export`).then((reply) => reply.text())),
    tried(fetch(`${url}/v1/deltas`, { method: "POST", body: delta })),
    tried(new Promise((onload, onerror) => document.head.append(Object.assign(script, { onload, onerror })))),
    fetch(`${url}/v1/deltas`, { method: "POST", body: delta, mode: "no-cors" }).catch(() => {}),
  ]).then(done);
}

// Whether anything is drawn along the strip's top edge, which no bar reaches, in each half.
export function hatched() {
  const canvas = document.getElementById("strip-canvas"),
    context = canvas.getContext("2d");
  const edge = (at) => context.getImageData(canvas.width * at, 0, canvas.width * 0.4, 1).data;
  return [0.05, 0.55].map((at) => edge(at).some(Boolean));
}

export function overflowWhenNarrow() {
  const panel = document.getElementById("ranks");
  panel.style.width = "380px";
  return [panel, ...panel.querySelectorAll(".scrolls")].map((each) => each.scrollWidth - each.clientWidth);
}

// The graph is a canvas, so its boxes are found by pointing along each row and seeing what gets marked.
export function boxes() {
  const canvas = document.getElementById("flame-canvas"),
    mark = document.getElementById("flame-mark");
  const corner = canvas.getBoundingClientRect(),
    boxes = [];
  for (let y = corner.top + 10, depth = 0; y < corner.bottom; y += 20, depth++) {
    for (let x = Math.ceil(corner.left); x < corner.right; x += 2) {
      canvas.dispatchEvent(new MouseEvent("mousemove", { clientX: x, clientY: y }));
      if (mark.hidden) continue;
      const { left, right } = mark.getBoundingClientRect();
      boxes.push({ name: document.querySelector("#tooltip .name").textContent, depth, left, right, y });
      x = Math.max(x, Math.ceil(right));
    }
  }
  canvas.dispatchEvent(new MouseEvent("mouseleave"));
  return boxes;
}

export function colour(clientX, clientY) {
  const canvas = document.getElementById("flame-canvas"),
    corner = canvas.getBoundingClientRect();
  const [x, y] = [clientX - corner.left, clientY - corner.top].map((at) => at * devicePixelRatio);
  return [...canvas.getContext("2d").getImageData(x, y, 1, 1).data];
}

export function rows(selector) {
  return [...document.querySelectorAll(selector)].map((row) =>
    [...row.cells].map((cell) => cell.textContent),
  );
}

export function text(selector) {
  const element = document.querySelector(selector);
  return element.checkVisibility() ? element.innerText : "";
}

export function facts(selector) {
  const terms = [...document.querySelectorAll(`${selector} dt`)];
  return terms.map((term) => [term.textContent, term.nextElementSibling.textContent]);
}

export function button(label, within) {
  const buttons = [...document.querySelectorAll(`${within} button`)];
  return buttons.find((button) => button.textContent === label);
}
