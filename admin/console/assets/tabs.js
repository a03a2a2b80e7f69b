// A list of tabs, which the arrow keys move through.

import { byId } from "./dom.js";

export function setUpTabs(list, changed) {
  const tabs = [...list.children];
  const show = (chosen) => {
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
  };
  tabs.forEach((tab, place) => {
    tab.addEventListener("click", () => {
      show(tab);
      changed();
    });
    tab.addEventListener("keydown", (event) => {
      const next = { ArrowLeft: place - 1, ArrowRight: (place + 1) % tabs.length, Home: 0, End: -1 }[event.key];
      if (next === undefined) return;
      event.preventDefault();
      tabs.at(next).focus();
      tabs.at(next).click();
    });
  });
  show(tabs[0]);
}
