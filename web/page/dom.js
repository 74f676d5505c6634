/** Text reaches the page only as text nodes, never as markup. */

/**
 * @template {HTMLElement} [Kind=HTMLElement]
 * @param {string} id
 * @param {new () => Kind} [_kind] Only for the type checker.
 */
export function byId(id, _kind) {
  return /** @type {Kind} */ (document.getElementById(id));
}

/**
 * Leaves equal text alone, since a screen reader would say it again.
 * @param {string} id
 * @param {string} text
 */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/**
 * @param {string} id
 * @param {unknown} shown
 */
export function showIf(id, shown) {
  byId(id).hidden = !shown;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * Replaces only the children that would differ, so that focus stays, and a screen reader says only news.
 * @param {string} id
 * @param {HTMLElement[]} children
 */
export function setChildren(id, children) {
  const old = [...byId(id).children];
  if (old.length !== children.length) return byId(id).replaceChildren(...children);
  for (const [at, child] of children.entries()) if (!child.isEqualNode(old[at])) old[at].replaceWith(child);
}
