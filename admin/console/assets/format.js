// Figures as people read them.

const grouped = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const precise = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 5 });

export const count = (n) => grouped.format(n);

export const short = (n) => compact.format(n).replace("K", "k");

export const axisNumber = (n) => (Math.abs(n) >= 1e15 || (n !== 0 && Math.abs(n) < 1e-3) ? n.toExponential(2) : precise.format(n).replace("K", "k"));

export const rate = (perSecond) => (Number.isNaN(perSecond) ? "?" : `${short(perSecond < 10 ? Math.round(perSecond * 10) / 10 : Math.round(perSecond))}/s`);

export const percent = (share) => `${Math.round(share * 100)}%`;

export function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(n, 1)) / 10));
  const value = n / 1024 ** power;
  return `${value.toFixed(power > 0 && value < 100 ? 1 : 0)} ${units[power]}`;
}

export function duration(ms) {
  if (ms < 1000) return `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
  const seconds = Math.floor(ms / 1000);
  if (seconds < 10) return `${(ms / 1000).toFixed(1)} s`;
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  const hours = Math.floor(seconds / 3600);
  return hours < 48 ? `${hours} h ${Math.floor(seconds / 60) % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/** The time of day, in UTC like every time in the rows. */
export const clock = (time) => new Date(time).toISOString().slice(11, 19);

export const day = (time) => new Date(time).toISOString().slice(0, 10);

export const axisTime = (time, range) => (range < 86_400_000 ? clock(time) : day(time));

export const isNumeric = (type) => /^(int|float|decimal)\b/.test(type);
