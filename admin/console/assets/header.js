// The top of the page: the run's phase and totals, the diagnosis, and the theme.

import { byId, say, setText, showTerms, visible } from "./dom.js";
import * as format from "./format.js";

const themes = ["auto", "light", "dark"];
const themeKey = "weir.theme";

export function setUpTheme() {
  const apply = (theme) => {
    document.documentElement.dataset.theme = theme;
    setText(byId("theme"), `Theme: ${theme}`);
  };
  apply(localStorage.getItem(themeKey) ?? "auto");
  byId("theme").addEventListener("click", () => {
    const next = themes[(themes.indexOf(document.documentElement.dataset.theme) + 1) % themes.length];
    localStorage.setItem(themeKey, next);
    apply(next);
  });
}

/** Says how the run stands. State picks the colour. */
export function showPhase(phase, state, notice = "") {
  setText(byId("phase"), phase);
  byId("phase").dataset.state = byId("notice").dataset.state = state;
  say(byId("notice"), notice);
  document.title = visible(`${byId("pipeline").textContent} · ${phase}`);
}

export function showDiagnosis(text, isWarning) {
  setText(byId("diagnosis-text"), text);
  byId("diagnosis").classList.toggle("warning", isWarning);
}

export function showRun({ status, flows, ended, failure }) {
  setText(byId("pipeline"), status.name);
  showTerms(byId("totals"), {
    Read: format.count(status.read),
    Written: format.count(status.written),
    Rejected: format.count(status.rejected),
    Dropped: format.count(status.dropped),
    Input: status.progress < 0 ? "open-ended" : format.percent(status.progress),
    Up: format.duration(status.elapsed_ns / 1e6),
  });
  const stopped = status.operators.some((op) => !op.finished && op.state !== "started");
  showDiagnosis(status.diagnosis, !ended && (stopped || flows.some((flow) => flow.pressure >= 1)));
  if (failure) showPhase("Failed", "shutdown", `The run has failed: ${failure}`);
  else if (ended) showPhase("Ended", "finished", "The run has ended. These are its last figures.");
  else if (status.checkpoint?.standby) showPhase("Standby", "not_yet_started");
  else showPhase("Live", "started");
}
