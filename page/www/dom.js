// Elements and canvases. Text only ever enters the page as text.

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [kind]
 * @returns {T}
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof (kind ?? HTMLElement))) throw new Error(`the page has no #${id}`);
  return /** @type {T} */ (found);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * Leaves unchanged text alone, or a screen reader would announce it again.
 * @param {string} id
 * @param {string} text
 */
export function setText(id, text) {
  const target = byId(id);
  if (target.textContent !== text) target.textContent = text;
}

/**
 * Gives `target` these children, but keeps the elements that are alike, with their focus, scrolling and a click under way.
 * @param {HTMLElement} target
 * @param {Node[]} children
 */
export function patch(target, children) {
  const earlier = [...target.childNodes];
  for (const surplus of earlier.slice(children.length)) surplus.remove();
  children.forEach((fresh, n) => {
    const old = earlier[n];
    if (!old?.cloneNode().isEqualNode(fresh.cloneNode())) return old ? old.replaceWith(fresh) : target.append(fresh);
    if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) return;
    old.onclick = fresh.onclick;
    patch(old, [...fresh.childNodes]);
  });
}

/** @param {HTMLCanvasElement} canvas */
export function penOf(canvas) {
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}

/**
 * Clears a canvas, and makes it sharp on this screen. Its pen works in CSS pixels.
 * @param {string} id
 */
export function blankCanvas(id) {
  const canvas = byId(id, HTMLCanvasElement);
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = penOf(canvas);
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = "11px Inter, system-ui, sans-serif";
  pen.textBaseline = "middle";
  return { pen, width, height };
}
