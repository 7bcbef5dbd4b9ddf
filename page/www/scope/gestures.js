// Tells taps, drags, pinches and the wheel apart, for a mouse and for fingers alike.

/** @typedef {{ x: number, y: number }} Point In the window. */
/**
 * @typedef {object} Handlers
 * @property {(down: PointerEvent) => void} tap
 * @property {(down: PointerEvent) => (to: Point) => void} drag Returns what follows the pointer.
 * @property {(middle: Point, isUpright: boolean) => (middle: Point, factor: number) => void} pinch The factor scales the span.
 * @property {(at: WheelEvent, factor: number, sideways: number) => void} wheel
 * @property {(at: Point | undefined) => void} hover
 */

/** Pixels that a pointer may slip in a tap. */
const [MOUSE_SLIP, FINGER_SLIP] = [4, 10];
/** Of the wheel, to double the span. */
const WHEEL_PIXELS = 240;
const LINE_PIXELS = 32;
/** Most people pinch on a slant, and mean the frequency. */
const UPRIGHT = 2;

/**
 * @param {HTMLElement} surface
 * @param {Handlers} handlers
 */
export function watchGestures(surface, handlers) {
  /** @type {Map<number, Point>} */
  const pointers = new Map();
  /** @type {PointerEvent | undefined} While it may yet be a tap. */
  let down;
  /** @type {((to: Point) => void) | undefined} */
  let follow;

  const spread = () => {
    const [a, b] = pointers.values();
    const [across, down] = [Math.abs(a.x - b.x), Math.abs(a.y - b.y)];
    const middle = { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 };
    return { middle, apart: Math.max(Math.hypot(across, down), 1), isUpright: down > UPRIGHT * across };
  };
  surface.addEventListener("pointerdown", (event) => {
    if (
      event.button !== 0 ||
      !(event.target instanceof Element) ||
      !event.target.matches("canvas, #passband, #passband *, #labels, #time-axis")
    )
      return;
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    [down, follow] = [pointers.size === 1 ? event : undefined, undefined];
    if (pointers.size !== 2) return;
    const first = spread();
    const pinch = handlers.pinch(first.middle, first.isUpright);
    follow = () => pinch(spread().middle, first.apart / spread().apart);
  });
  surface.addEventListener("pointermove", (event) => {
    const isMouse = event.pointerType === "mouse";
    handlers.hover(isMouse && !follow && event.target instanceof HTMLCanvasElement ? event : undefined);
    if (!pointers.has(event.pointerId)) return;
    pointers.set(event.pointerId, event);
    if (down && Math.hypot(event.x - down.x, event.y - down.y) > (isMouse ? MOUSE_SLIP : FINGER_SLIP)) {
      [follow, down] = [handlers.drag(down), undefined];
    }
    follow?.(event);
  });
  const release = (/** @type {PointerEvent} */ event) => {
    if (!pointers.delete(event.pointerId)) return;
    if (down && event.type === "pointerup") handlers.tap(down);
    down = follow = undefined;
  };
  surface.addEventListener("pointerup", release);
  surface.addEventListener("pointercancel", release);
  surface.addEventListener("pointerleave", () => handlers.hover(undefined));
  surface.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
      const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
      if (isSideways) handlers.wheel(event, 1, event.deltaX * pixels);
      else handlers.wheel(event, 2 ** ((event.deltaY * pixels) / WHEEL_PIXELS), 0);
    },
    { passive: false },
  );
}
