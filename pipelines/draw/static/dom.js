/** Helpers that the page's modules share. */

export const RETRY_DELAY_MS = 2000;
const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_RADIUS = 24; // CSS pixels

export const getElement = (id) => document.getElementById(id);
export const formatLabel = (label) => label.replaceAll("_", " ");

export function createElement(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

export function createUserError(userMessage, properties = {}) {
  return Object.assign(new Error(userMessage), { userMessage }, properties);
}

/** Return the sentence to show for `error`. Its `message` is for programmers, and goes to the console. */
export function getUserMessage(error) {
  if (!error.userMessage) console.error(error);
  return error.userMessage ?? "Something went wrong. Reload the page and try again.";
}

/** Discard the second half of a double click on a control that `click` has removed or replaced. */
export function suppressSecondClick(click) {
  if (!click.detail) return; // from the keyboard
  let isSecondPress = false;
  const controller = new AbortController();
  const options = { capture: true, signal: controller.signal };
  const discardSecondPress = (event) => {
    if (event.type === "pointerdown") {
      const distance = Math.hypot(event.clientX - click.clientX, event.clientY - click.clientY);
      isSecondPress = event.timeStamp - click.timeStamp < DOUBLE_CLICK_MS && distance < DOUBLE_CLICK_RADIUS;
    }
    if (!isSecondPress || (event.type === "click" && !event.detail)) return controller.abort();
    event.stopPropagation();
    event.preventDefault();
  };
  for (const type of ["pointerdown", "click"]) addEventListener(type, discardSecondPress, options);
}

/** Return the value stored for this tab and page, or null. */
export function readSessionValue(name) {
  try {
    return JSON.parse(sessionStorage.getItem(`${name} ${location.pathname}`));
  } catch {
    return null; // sessionStorage may be disabled
  }
}

export function writeSessionValue(name, value) {
  try {
    sessionStorage.removeItem(`${name} ${location.pathname}`);
    sessionStorage.setItem(`${name} ${location.pathname}`, JSON.stringify(value));
  } catch {} // sessionStorage may be disabled or full
}
