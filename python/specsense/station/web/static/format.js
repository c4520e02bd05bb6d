// Numbers and times as people read them. What is not known is a dash, never a zero.

const NOTHING = "–";
const known =
  (format) =>
  (value, ...more) =>
    Number.isFinite(value) ? format(value, ...more) : NOTHING;
const fixed = (value, decimals) =>
  value
    .toFixed(decimals)
    .replace(/^-(?=[0.]*$)/, "")
    .replace("-", "−");
const short = (value) => String(Number(value.toPrecision(3)));
const spaced = (number, unit) => `${number}\u00a0${unit}`;

export const hzUnit = (hz) =>
  Math.abs(hz) >= 1e6 ? [1e6, "MHz"] : Math.abs(hz) >= 1e3 ? [1e3, "kHz"] : [1, "Hz"];
export const count = known((value) => value.toFixed(0).replace(/\B(?=(\d{3})+$)/g, ","));
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const decibels = known((value, unit = "dB") => spaced(fixed(value, 1), unit));
export const level = (row) =>
  Number.isFinite(row.power_dbm) ? decibels(row.power_dbm, "dBm") : decibels(row.power_db, "dBFS");

export const frequency = known((hz, stepHz = 100) => {
  const [scale, unit] = hzUnit(hz);
  return spaced(fixed(hz / scale, scale < 1e6 ? Math.log10(scale) : Math.log10(scale / stepHz)), unit);
});

export const width = known((hz) => spaced(short(hz / hzUnit(hz)[0]), hzUnit(hz)[1]));

export function frequencyRange(lowHz, highHz) {
  const [scale, unit] = hzUnit(highHz);
  return spaced([lowHz, highHz].map((hz) => Number((hz / scale).toFixed(5))).join("–"), unit);
}

export const percent = known((share) =>
  share > 0 && share < 0.0005 ? "<0.1%" : `${fixed(100 * share, 1)}%`,
);

export const duration = known((seconds) => {
  const units = [
    [2 * 86400, 86400, "days"],
    [3600, 3600, "h"],
    [60, 60, "min"],
    [1, 1, "s"],
    [0, 1e-3, "ms"],
  ];
  const [, scale, unit] = units.find(([least]) => seconds >= least) ?? units.at(-1);
  return seconds ? spaced(short(seconds / scale), unit) : spaced(0, "s");
});

export const size = known((bytes) => {
  const [scale, unit] = bytes >= 1e9 ? [1e9, "GB"] : bytes >= 1e6 ? [1e6, "MB"] : [1e3, "kB"];
  return spaced(short(bytes / scale), unit);
});

export const seconds = (iso) => Date.parse(iso) / 1000;
export const iso = (timeS) => new Date(timeS * 1000).toISOString();
// The hyphens are of the kind at which no line breaks.
export const time = (text) =>
  text ? text.slice(0, 19).replace("T", " ").replaceAll("-", "\u2011") : NOTHING;
