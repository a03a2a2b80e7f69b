// Asking for the token.

import { hasToken, keepToken, takeTokenFromAddress } from "./api.js";
import { byId, setText } from "./dom.js";

export function setUpToken() {
  byId("sign-in").addEventListener("submit", (event) => {
    event.preventDefault();
    keepToken(byId("token").value.trim());
    location.reload();
  });
  addEventListener("hashchange", () => takeTokenFromAddress() && location.reload());
  takeTokenFromAddress();
}

export function askForToken() {
  setText(byId("sign-in-why"), hasToken() ? "The token is wrong, or belongs to an earlier run." : "None was given.");
  document.querySelector("main").hidden = true;
  byId("sign-in").hidden = false;
  byId("token").focus();
}
