// Build elements. Text only ever enters the page as text nodes, so names and comments cannot become markup.

export const byId = (id) => document.getElementById(id);

/** element("button.primary", {onclick}, "Sign"). Children that are null, false or "" are left out. */
export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter((child) => child != null && child !== false && child !== ""));
  return node;
}

/** Like `fill`, but keeps the keyboard's focus on the control with the same `data-focus`. */
export function refill(node, ...children) {
  const focus = node.contains(document.activeElement) && document.activeElement.dataset.focus;
  fill(node, ...children);
  if (focus) node.querySelector(`[data-focus="${focus}"]`)?.focus();
}

/** The part of `node` that scrolling has left on the screen, as its top and bottom in the window. */
export function visiblePart(node) {
  let [top, bottom] = [0, innerHeight];
  for (let box = node; box !== document.body; box = box.parentElement) {
    if (box !== node && getComputedStyle(box).overflowY === "visible") continue;
    const edges = box.getBoundingClientRect();
    [top, bottom] = [Math.max(top, edges.top), Math.min(bottom, edges.bottom)];
  }
  return { top, bottom };
}

export const hasLoaded = (image) => Boolean(image?.complete && image.naturalWidth);
