// Says whether what the page shows is live, and if not, why.

import { setMessage, setText } from "./dom.js";
import { count, counted, duration, seconds, time } from "./format.js";

function show(pulse, tone, sentence = "") {
  const [badge, banner] = ["pulse", "banner"].map((id) => document.getElementById(id));
  setText(badge, pulse);
  setMessage(banner, sentence);
  badge.className = `badge ${tone}`;
  banner.className = tone;
}

function lastReading(status) {
  if (!status.last_seen) return "There has been no reading yet.";
  const ageS = Math.max(Math.round(seconds(status.now) - seconds(status.last_seen)), 0);
  return `What you see is stale: the last reading is from ${time(status.last_seen)} UTC, ${duration(ageS)} ago.`;
}

export function showStatus(status) {
  const { flowing_sensors: flowing, sensors } = status;
  document.body.classList.remove("is-gone");
  if (!flowing) {
    const cause = status.is_hub ? "No sensor is sending samples." : "No samples are coming from the radio.";
    show("No samples", "warn", [cause, status.trouble, lastReading(status)].filter(Boolean).join(" "));
  } else if (!status.current_sensors) {
    const cause =
      "Readings are arriving, but they are old. They may be a backlog or a recording, or a clock is wrong.";
    show("Old data", "warn", `${cause} ${lastReading(status)}`);
  } else if (status.is_hub) {
    const isWhole = status.current_sensors >= sensors.length;
    show(
      `${count(status.current_sensors)} of ${counted(sensors.length, "sensor")} live`,
      isWhole ? "good" : "warn",
    );
  } else {
    show("Live", "good");
  }
}

// `status` is the last that came, if any did.
export function showAbsence(status, refusal) {
  const age = status ? ` What you see is stale: it is from ${time(status.now)} UTC.` : "";
  document.body.classList.add("is-gone");
  show("No connection", "bad", `${refusal ?? "The station does not answer."}${age} The page keeps trying.`);
}
