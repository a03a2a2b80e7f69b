// The first screen, where a new pipeline gets its name and its data.

import { byId, html } from "../../assets/dom.js";
import * as format from "../../assets/format.js";
import { post } from "./calls.js";

/** Returns the first text. Name is the file's, if it has one, and tell takes what goes wrong. */
export function start(name, files, tell) {
  const [form, field] = [byId("start"), byId("start-name")];
  if (name) [field.value, field.readOnly] = [name, true];
  byId("start-none").hidden = files.length > 0;
  byId("start-files").replaceChildren(...files.map((file) => html("button", { value: file.name }, html("code", {}, file.name), html("span", { class: "muted" }, format.bytes(file.size)))));
  form.hidden = false;
  form.querySelector("button").focus();
  return new Promise((resolve) => form.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      const { text } = await post("begin", { data: event.submitter.value, name: field.value.trim() });
      form.hidden = true;
      tell("");
      resolve({ text, name: field.value.trim() });
    } catch (error) {
      tell(error.message);
    }
  }));
}
