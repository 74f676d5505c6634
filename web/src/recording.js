import { csvFormatRows, dsvFormat } from "d3-dsv";
import { Device } from "./device.js";
import { Stage } from "./stage.js";

/** @import { Frame } from "./motion.js" */
/** @import { Recognizer } from "./recognizer.js" */

/** @type {Record<string, number>} */
const TICKS_A_SECOND = { time_s: 1, time_ms: 1e3, time_us: 1e6, time_ns: 1e9 };

/**
 * After a space, a spreadsheet sees text and not a formula. The project's reader drops the space.
 * @param {string} text
 */
function asText(text) {
  return /^[=+\-@]/.test(text) ? ` ${text}` : text;
}

/** One device's readings of one activity. It becomes stages for the fine-tuner, or a table for `train`. */
export class Recording {
  /** @param {{label: string, view: string, frames?: Frame[]}} fields A stored recording has these too. */
  constructor({ label, view, frames = [] }) {
    this.label = label;
    this.view = view;
    this.frames = frames;
  }

  get seconds() {
    return this.frames.length ? this.frames[this.frames.length - 1].timeS - this.frames[0].timeS : 0;
  }

  /**
   * Its windows, as one stage or, past a stage's limit, as several.
   * @param {Recognizer} recognizer
   */
  async stages(recognizer) {
    if (recognizer.manifest.events?.activities.some(({ label }) => label === this.label)) {
      throw new RangeError(
        `${this.label} is an event, and this recording would teach the pauses as it too. ` +
          "Save the CSV, label each repetition, and use `edge-mtmvis upload`.",
      );
    }
    const stages = [new Stage(recognizer.manifest)];
    /** @type {Parameters<Stage["add"]>[1][]} */
    const windows = [];
    const device = new Device(recognizer, (window) => windows.push(window), {
      view: this.view,
      describe: true,
    });
    for (const frame of this.frames) device.push(frame);
    await device.flush();
    if (!windows.length) throw new RangeError("The recording holds no whole window of the model's sensors.");
    for (const window of windows) {
      if (stages[stages.length - 1].full) stages.push(new Stage(recognizer.manifest));
      stages[stages.length - 1].add(this.label, window);
    }
    return stages;
  }

  /**
   * The project's long table.
   * @param {string} subject
   * @param {string} name The recording's.
   */
  toCsv(subject, name) {
    const source = [subject, name, this.view].map(asText);
    const rows = this.frames.flatMap(({ timeS, readings }) =>
      Object.entries(readings).map(([sensor, xyz]) => [
        ...source,
        sensor,
        String(Math.round(timeS * 1e6)),
        ...xyz.map((value) => String(Number(value.toFixed(6)))),
        asText(this.label),
      ]),
    );
    const header = ["subject", "recording", "view", "sensor", "time_us", "x", "y", "z", "label"];
    return `${csvFormatRows([header, ...rows])}\n`;
  }

  /**
   * The first recording in the project's long table.
   * @param {string} text
   * @param {string} view Which device to take, if the table has it. Otherwise the first.
   */
  static fromCsv(text, view) {
    const rows = readTable(text);
    const viewOf = (/** @type {Row} */ row) => row.view?.toLowerCase();
    const first = rows.find((row) => viewOf(row) === view) ?? rows[0];
    const own = rows.filter(
      (row) => row.subject === first.subject && row.recording === first.recording && row.view === first.view,
    );
    const time = Object.keys(TICKS_A_SECOND).find((column) => column in first) ?? "";
    const frames = own.map((row) => ({
      timeS: numberIn(row[time]) / TICKS_A_SECOND[time],
      readings: { [String(row.sensor).toLowerCase()]: [row.x, row.y, row.z].map(numberIn) },
    }));
    const timed = frames.filter(({ timeS }) => Number.isFinite(timeS)).sort((a, b) => a.timeS - b.timeS);
    return new Recording({ label: first.label ?? "", view, frames: timed });
  }
}

/** @typedef {Record<string, string | undefined>} Row Cells by their column's name, in lower case. */

/** @param {string | undefined} cell With a decimal point or comma. */
function numberIn(cell) {
  return cell ? Number(cell.replace(",", ".")) : Number.NaN;
}

/**
 * The rows below the header, which may have a title above it.
 * @param {string} text
 * @returns {Row[]} At least one.
 */
function readTable(text) {
  const headerLine = /^(?=.*\bsensor\b)(?=.*\btime_[mun]?s\b).*$/im.exec(text);
  const separator = /[,;\t|]/.exec(headerLine?.[0] ?? "")?.[0];
  const [header = [], ...lines] = separator
    ? dsvFormat(separator).parseRows(text.slice(headerLine?.index))
    : [];
  const columns = header.map((name) => name.trim().toLowerCase());
  const rows = lines.map((cells) => Object.fromEntries(columns.map((name, at) => [name, cells[at]?.trim()])));
  const readings = rows.filter((row) => row.sensor && row.x && row.y && row.z);
  if (!readings.length) {
    throw new RangeError(
      "This is not the project's long table, which has rows of sensor, time_ms (or _s, _us, _ns), x, y and z. " +
        "For other files, use `edge-mtmvis predict`.",
    );
  }
  return readings;
}
