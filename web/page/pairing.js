/** The token comes in the link's fragment, which no browser sends to a server or puts in a referrer. */

import { personOf } from "../src/client.js";

const KEY = `edge-mtmvis token ${new URL(".", location.href).pathname}`;

/** The token of the link that opened the page, or else the last one. It leaves the address bar at once. */
export function takeToken() {
  const offered = new URLSearchParams(location.hash.slice(1)).get("token");
  if (offered !== null) history.replaceState(null, "", location.pathname + location.search);
  if (offered && personOf(offered)) localStorage.setItem(KEY, offered);
  return localStorage.getItem(KEY);
}

export function dropToken() {
  localStorage.removeItem(KEY);
}

/** @param {string} token */
export function pairingLink(token) {
  return `${location.origin}${location.pathname}#token=${token}`;
}
